"""A sampler is a chain of steps, and a solver takes them: in order, or all at once."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from irkit.result import Result
from irkit.schedule import Level
from irkit.step import Step, StepWithMemory
from irkit.utils.progress import progress_bar
from irkit.utils.seeding import START, Noise


@dataclass
class Chain:
    """A step, the levels that it is taken at, and its noise. All images are on [-1, 1].

    Attributes:
        start: Makes the first state from the first level and pure noise.
    """

    step: Step
    levels: Level
    noise: Noise
    start: Callable[[Level, Tensor], Tensor] | None = None

    def __post_init__(self) -> None:
        self.levels = self.levels.to(self.noise.space.device, self.noise.space.dtype)

    def first_state(self, x_T: Tensor | None = None) -> Tensor:
        """The state of ``x_T``, which by default is pure noise, or the method's better start."""
        if x_T is None:
            z = self.noise(START)
            x_T = z if self.start is None else self.start(self.levels[0], z)
        return self.step.state_of(x_T)

    def states(self, x_T: Tensor | None = None) -> Iterator[Tensor]:
        """Yield every ``x_t``, from ``x_T`` (by default the chain's own) to the clean image."""
        state = self.first_state(x_T)
        yield self.step.image_of(state)
        for k, level in enumerate(self.levels):
            state = self.step(state, level, self.noise(k))
            yield self.step.image_of(state)

    @torch.no_grad()
    def run(self, x_T: Tensor | None = None, *, progress: bool = False) -> Tensor:
        """Return the last state, holding none of the others and no autograd graph."""
        states = self.states(x_T)
        x_t = next(states)
        with progress_bar("Sampling", len(self.levels), shown=progress) as bar:
            for x_t in states:  # noqa: B007
                bar.update()
        return x_t

    def levels_of(self, steps: range) -> Level:
        """The levels of consecutive ``steps``."""
        return Level(*(column[steps.start : steps.stop] for column in vars(self.levels).values()))

    def ask(
        self, X: Tensor, first: int = 0, z: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Level]:
        """Ask the network about the states ``X``, ``(K, B, C, H, W)``, in one batch.

        Returns ``eps``, ``z`` and the level of each step from ``first`` on, shaped to meet ``X``.
        A caller that has kept these steps' noise may give it as ``z``.
        """
        steps, X = range(first, first + len(X)), self.step.image_of(X)
        levels = of_image = self.levels_of(steps)
        if X.shape[1] > 1:  # The network wants a row for each image.
            of_image = levels[torch.arange(len(X), device=X.device).repeat_interleave(X.shape[1])]
        eps = self.step.prior(X.flatten(0, 1), of_image)
        z = torch.stack([self.noise(k) for k in steps]) if z is None else z
        return eps.view_as(X), z, levels.stacked()

    def step_all(self, X: Tensor, first: int = 0, z: Tensor | None = None) -> Tensor:
        """Take one step from each of the states ``X``, with one network batch."""
        eps, z, level = self.ask(X, first, z)
        return self.step.given(eps)(X, level, z)


class Solver(ABC):
    """A way to reach the end of a chain.

    Attributes:
        iterative: It watches a residual, under which bfloat16's rounding would put a floor.
    """

    iterative = True

    def precision(self, asked: str) -> str:
        """What the network runs in, if the user ``asked`` for this."""
        return "float32" if asked == "auto" and self.iterative else asked

    def check(self, chain: Chain) -> None:
        """Refuse a chain that this solver cannot solve."""
        if self.iterative:
            check_parallel(chain)

    @abstractmethod
    def solve(self, chain: Chain, *, progress: bool = False) -> Result: ...


class Sequential(Solver):
    """One step after another."""

    iterative = False

    def solve(self, chain: Chain, *, progress: bool = False) -> Result:
        steps = len(chain.levels)
        return Result((chain.run(progress=progress) + 1) / 2, steps, steps, True)


def check_parallel(chain: Chain) -> None:
    """Refuse a chain whose step needs more of the network than its output."""
    if type(chain.step) not in (Step, StepWithMemory):
        raise ValueError(
            "This method has a step of its own, such as one that differentiates the network, so "
            "its steps cannot share one network batch. Use solver='sequential'."
        )
