"""The fast method's plan: where to start, how many steps, and how much noise to put back."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import torch
from torch import Tensor

from irkit.chain import Chain
from irkit.ddnm import projection_for
from irkit.ddnm_plus import DampedRule
from irkit.equivariant import Equivariance, find_equivariance
from irkit.fast.rule import SpreadRule
from irkit.fast.wiener import Wiener
from irkit.method import Method
from irkit.operators.matrix import Diagonalised
from irkit.priors.base import Prior
from irkit.problem import Problem
from irkit.schedule import Level, Schedule
from irkit.step import Step
from irkit.utils.checks import number, whole_number
from irkit.utils.seeding import Seed

WIDE = 0.9  # A blind spot past this leaves whole shapes to invent, not only detail.
SHAPES = 1.2  # Above this noise level a step decides shapes, and below it texture.
DAMPING = 1.0  # With fewer steps than DDNM, each has to correct more.


class Plan(NamedTuple):
    """The settings that depend on the problem. All were tuned on the tuning photos."""

    eta: float
    steps: int
    first: float
    temperature: float
    share: float
    last: float = 0.03
    shapes: float = SHAPES


@dataclass(frozen=True)
class Fast(Method):
    """Start from the Gaussian model's estimate, and spend the network on what that cannot know.

    It is tuned to come close to the original and to look right, and is no posterior sampler: its
    results vary less from seed to seed than the truth might. Whatever is ``None`` is chosen from
    the operator and the noise level, never from the image.

    Attributes:
        eta: DDNM's, once shapes are settled: 0.65 for a wide gap, and otherwise 1.
        steps: 10, or 20 for a wide gap or noise above 0.025.
        first: The noise level ``b / a`` to start from: enough to hide the estimate's errors.
        last: The level of the last call.
        temperature: Scales the fresh noise. Less is smoother and closer to the original on average.
        share: Scales the noise in the directions that ``y`` sees.
        iterations: Of conjugate gradients in a step. 0 corrects the range alone, as DDNM does.
        wiener: Start from the Gaussian model's estimate, or else from the pseudo-inverse.
        shapes: The noise level above which a step decides shapes. It is lower in a grey hole.
    """

    adaptive = True

    eta: float | None = None  # type: ignore[assignment]
    steps: int | None = None  # type: ignore[assignment]
    first: float | None = None
    last: float | None = None
    temperature: float | None = None
    share: float | None = None
    iterations: int = 2
    wiener: bool = True
    shapes: float | None = None
    equivariance: str | Equivariance | None = field(default="flip", kw_only=True)

    def __post_init__(self) -> None:
        highest = {
            "eta": 1,
            "first": 100,
            "last": 100,
            "shapes": 100,
            "temperature": 1.2,
            "share": 1.2,
        }
        for name, high in highest.items():
            if (value := getattr(self, name)) is not None:
                number(name, value, 0, high, above=name in ("first", "last"))
        if self.steps is not None:
            whole_number("steps", self.steps, 1, 1000)
        whole_number("iterations", self.iterations, 0)
        find_equivariance(self.equivariance)
        if self.grid != "uniform":
            raise ValueError("The fast method makes its own grid. Set first, last and steps.")

    @property
    def projects(self) -> bool:
        return True

    def chain(self, prior: Prior, problem: Problem, seed: Seed = 0) -> Chain:
        self.accept(prior, problem)
        return Method.chain(self.planned(prior, problem), prior, problem, seed)

    def planned(self, prior: Prior, problem: Problem) -> "Fast":
        """These settings, with all that was left open chosen for ``problem``."""
        if all(getattr(self, name) is not None for name in Plan._fields if name != "shapes"):
            return self
        blind, sigma_y = Wiener(problem).blind_spot(), float(problem.sigma_y.max())
        thumbnails = prior.size is not None and max(prior.size) <= 64
        if blind > WIDE:
            plan = Plan(eta=0.65, steps=20, first=min(3 * blind, 4), temperature=1.03, share=0.98)
            if problem.space.shape[0] == 1:
                # One channel's noise hides as much as √3 times that in three, where it averages
                # out. At colour's levels, the extra texture would grow into gravel.
                levels = ("first", "last", "shapes")
                plan = plan._replace(**{name: getattr(plan, name) / 3**0.5 for name in levels})
        elif sigma_y > 0.05:
            plan = Plan(1, 20, 1.5, 1.14 if thumbnails else 1.06, 1.005, last=0.015)
        elif sigma_y > 1e-4:
            plan = Plan(1, 10, 1.5, 0.95, 1.0)
        elif problem.y.shape[-1] >= problem.space.shape[-1]:
            plan = Plan(1, 10, max(0.6, 1.5 * blind), 0.85, 0.5)
        # Enlarging has to invent all fine detail, and long steps lose texture. A little extra
        # noise gives it back; a prior of thumbnails, which are all detail, takes more.
        elif thumbnails:
            plan = Plan(1, 10, 1.0, 1.16, 0.0)
        else:
            plan = Plan(1, 10, max(0.6, 1.5 * blind), 1.085, 0.5)
        if not isinstance(problem.A, Diagonalised):  # It cannot keep the extra out of the range.
            plan = plan._replace(temperature=min(plan.temperature, 1))
        if self.steps and self.steps > 20:  # The noise of y comes back in each step, and piles up.
            plan = plan._replace(share=plan.share * (20 / self.steps) ** 0.1)
        chosen: dict[str, Any] = plan._asdict()
        return replace(self, **{k: v for k, v in chosen.items() if getattr(self, k) is None})

    def levels(self, schedule: Schedule) -> Level:
        if (
            not (self.steps and self.first and self.last)
            or self.eta is None
            or self.temperature is None
        ):
            raise ValueError("These settings depend on the problem. Call planned() first.")
        # Even steps in a root of the noise level. A higher start needs a higher root, or the
        # low levels, where detail appears, would get too few.
        root = 2 + max(self.first - 0.6, 0) ** 0.9
        ends = self.first ** (1 / root), min(self.first, self.last) ** (1 / root)
        level = schedule.levels(schedule.times_of(torch.linspace(*ends, self.steps) ** root))
        # A small prior invents odd shapes, so while they are decided it keeps close to its mean.
        shaping = level.sigma_low > (SHAPES if self.shapes is None else self.shapes)
        level = level.with_fresh(torch.where(shaping, 1, self.eta) * level.b_next)
        return replace(level, fresh=torch.where(shaping, 0.8, 1) * self.temperature * level.fresh)

    def step(self, prior: Prior, problem: Problem) -> Step:
        if isinstance(problem.A, Diagonalised):
            share = 1.0 if self.share is None else self.share
            return Step(prior, SpreadRule(Wiener(problem), problem.A, self.iterations, share))
        return Step(prior, projection_for(problem) or DampedRule(problem, DAMPING))

    def start(self, problem: Problem, level: Level, z: Tensor) -> Tensor:
        if self.wiener:
            return level.a * Wiener(problem).estimate(problem.y, problem.sigma_y) + level.b * z
        return level.a * problem.A.solve(problem.y, problem.sigma_y**2) + level.b * z
