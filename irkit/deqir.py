"""DeqIR as published: the unrolled form, solved by Anderson acceleration (its Algorithm 1)."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import torch
from torch import Tensor

from irkit.anderson import Anderson
from irkit.chain import Chain, Solver
from irkit.ddnm import DDNM
from irkit.inputs.value_range import images_like
from irkit.priors.base import Prior
from irkit.problem import Problem
from irkit.result import Result
from irkit.schedule import Level
from irkit.step import Rule
from irkit.unrolled import Unrolled
from irkit.utils.checks import number, whole_number
from irkit.utils.progress import progress_bar
from irkit.utils.seeding import Seed

MAX_VALUES = 2**26  # In all the states together. Anderson holds some thirty copies of them.


@dataclass(frozen=True)
class UnrolledAnderson(Solver):
    """The paper's solver: Anderson acceleration on the unrolled map of any chain.

    It returns its last iterate whether or not that has converged. :class:`DeqIR` describes the
    attributes.
    """

    rounds: int
    tolerance: float
    anderson: Anderson

    def check(self, chain: Chain) -> None:
        super().check(chain)
        values = len(chain.levels) * len(chain.noise.keys) * math.prod(chain.noise.space.shape)
        if values > MAX_VALUES:
            raise ValueError(
                f"DeqIR would hold {values / 1e6:.0f} million values in its states, past the limit "
                f"of {MAX_VALUES / 1e6:.0f}. Use solver='parallel', which has a window."
            )

    @torch.no_grad()
    def solve(self, chain: Chain, *, progress: bool = False) -> Result:
        self.check(chain)
        F = Unrolled(chain, chain.first_state())
        with progress_bar("Solving", self.rounds, shown=progress) as bar:

            def counted(X: Tensor) -> Tensor:
                bar.update()
                return F(X)

            solution = self.anderson.solve(
                counted, F.start(), tolerance=self.tolerance, calls=self.rounds, relative=True
            )
        rounds = len(solution.residuals)
        image = (chain.step.image_of(solution.value[-1]) + 1) / 2
        return Result(image, rounds * len(chain.levels), rounds, solution.converged)


@dataclass(frozen=True)
class DeqIR(DDNM):
    """DDNM's chain with the released code's settings, solved by :class:`UnrolledAnderson`.

    The fixed point is sequential DDNM on the same grid and noise, and DDNM+ if ``y`` is noisy.

    Attributes:
        rounds: The most rounds. Each costs ``steps`` network calls.
        tolerance: Of the residual over all the states, relative to their norm.
        anderson: The mixing. Each state of each image has its own weights.
        estimate: A restoration by another method, on [0, 1], or a function that makes one from
            the batch ``y``, on the solver's device. It replaces the prior's estimate at one step.
            The paper does not say how it injects one, so this rule is irkit's own.
        inject_at: That step is the one nearest to this time.
        weight: The fraction of the prior's estimate that is replaced.

    References:
        Cao et al. (2024), Deep equilibrium diffusion restoration with parallel sampling.
    """

    eta: float = 0.0
    steps: int = 25
    rounds: int = 15
    tolerance: float = 1e-3
    anderson: Anderson = field(default=Anderson(memory=5, ridge=1e-3, separate=2))
    estimate: Tensor | Callable[[Tensor], Tensor] | None = field(default=None, repr=False)
    inject_at: int = 80
    weight: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        whole_number("rounds", self.rounds, 1)
        number("tolerance", self.tolerance, 0, 1)
        whole_number("inject_at", self.inject_at, 0)
        number("weight", self.weight, 0, 1)
        if not isinstance(self.anderson, Anderson):
            raise ValueError(f"anderson is {self.anderson!r}. Give an irkit.anderson.Anderson.")

    @property
    def solver(self) -> Solver:
        return UnrolledAnderson(self.rounds, self.tolerance, self.anderson)

    def chain(self, prior: Prior, problem: Problem, seed: Seed = 0) -> Chain:
        chain = super().chain(prior, problem, seed)
        if self.estimate is None:
            return chain
        if callable(given := self.estimate):
            if problem.y_given is None:
                raise ValueError("This estimate needs y on [0, 1]. Use Problem.from_unit_range.")
            given = given(problem.y_given)
        g = 2 * images_like("The estimate", given, problem.space, len(problem.y)) - 1
        index = int((chain.levels.t - self.inject_at).abs().argmin())
        rule = Injected(chain.step.rule, g, index, self.weight)
        return replace(chain, step=replace(chain.step, rule=rule))


@dataclass(frozen=True)
class Injected(Rule):
    """``rule``, with the image ``g`` mixed into the estimate at the step ``index``."""

    rule: Rule
    g: Tensor
    index: int
    weight: float

    def guide(self, x0: Tensor, level: Level) -> Tensor:
        w = self.weight * (level.index == self.index).to(x0.dtype)
        return self.rule.guide((1 - w) * x0 + w * self.g, level)

    def renoise(self, eps: Tensor, z: Tensor, level: Level) -> Tensor:
        return self.rule.renoise(eps, z, level)
