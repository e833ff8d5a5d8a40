"""Denoising, the one task that needs no chain."""

from dataclasses import dataclass, replace

from torch import Tensor

from irkit.chain import Chain
from irkit.ddnm import DDNM
from irkit.priors import Prior
from irkit.problem import Problem
from irkit.schedule import Level
from irkit.step import Rule, Step
from irkit.utils.streams import Seed


@dataclass(frozen=True)
class Denoise(DDNM):
    """Denoising is the prior's own task, so one call gives the posterior mean."""

    steps: int = 1

    def chain(self, prior: Prior, problem: Problem, seed: Seed = 0) -> Chain:
        def toward_the_mean(x_t: Tensor, level: Level) -> Tensor:
            mean = prior.denoise(problem.y, problem.sigma_y.clamp(min=1e-4))
            return (x_t - level.a * mean) / level.b

        return replace(super().chain(prior, problem, seed), step=Step(toward_the_mean, Rule()))
