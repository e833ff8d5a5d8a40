"""The method that a table of weights describes."""

from dataclasses import dataclass, field

from torch import Tensor

from irkit.chain import Chain
from irkit.equivariant import Equivariance
from irkit.fast.conditions import Conditions, grey_gain
from irkit.fast.rule import SpreadRule
from irkit.fast.weights import Weights
from irkit.fast.wiener import Wiener
from irkit.method import Sampler, assemble
from irkit.priors.base import Prior
from irkit.problem import Problem
from irkit.schedule import Level
from irkit.step import StepWithMemory
from irkit.utils.seeding import Seed


@dataclass(frozen=True, eq=False)
class Planned(Sampler):
    """The fast method with all its weights chosen. Its result can be differentiated by them.

    Attributes:
        table: The :class:`~irkit.fast.weights.Weights`, with a row for each network call.
        conditions: Those that the table is for.
    """

    table: Tensor = field(repr=False)
    conditions: Conditions
    equivariance: str | Equivariance | None = "flip"

    @property
    def projects(self) -> bool:
        return True

    @property
    def steps(self) -> int:
        return len(self.table)

    @property
    def weights(self) -> Weights:
        return Weights.of(self.table)

    def chain(self, prior: Prior, problem: Problem, seed: Seed = 0) -> Chain:
        self.accept(prior, problem)
        wiener = Wiener(problem)
        estimate = wiener.estimate(problem.y, problem.sigma_y)
        rule = SpreadRule(wiener, problem.space.adopt(self.table), spreads=self.conditions.spreads)
        levels = prior.schedule.levels_at(self.weights.log_sigma.exp() / grey_gain(problem))

        def start(level: Level, z: Tensor) -> Tensor:
            noise = rule.noise(0 * z, z, level.index, level.b / level.a)
            return level.a * estimate + level.b * noise

        step = StepWithMemory(prior, rule, rule.extrapolate, memory=estimate)
        return assemble(step, levels, start, self.equivariance, problem, seed)
