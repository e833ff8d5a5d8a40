"""Restoration methods and solvers by name, and the default method."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from irkit.chain import Chain
from irkit.checks import choice
from irkit.ddnm import DDNM
from irkit.deqir import DeqIR
from irkit.noise import Seed
from irkit.parallel import Parallel
from irkit.priors import Prior
from irkit.problem import Problem
from irkit.schedule import Level
from irkit.solvers import Sequential, Solver
from irkit.step import Rule, Step

METHODS = {"ddnm": DDNM(), "deqir": DeqIR()}
SOLVERS = {"sequential": Sequential(), "parallel": Parallel()}


@dataclass(frozen=True)
class Default(DDNM):
    """DDNM with the ``eta`` that scores best: 1 for an exact measurement, 0.85 for a noisy one."""

    def _rule(self, problem: Problem) -> Rule:
        return _AllFresh(super()._rule(problem), problem.sigma_y == 0)


@dataclass(frozen=True)
class _AllFresh(Rule):
    """``rule``, but with ``eta = 1`` for the ``chosen`` images of the batch."""

    rule: Rule
    chosen: Tensor

    def guide(self, x0: Tensor, level: Level) -> Tensor:
        return self.rule.guide(x0, level)

    def renoise(self, eps: Tensor, z: Tensor, level: Level) -> Tensor:
        return torch.where(self.chosen, level.b_next * z, self.rule.renoise(eps, z, level))


@dataclass(frozen=True)
class Denoise(DDNM):
    """Denoising is the prior's own task, so one call gives the posterior mean."""

    steps: int = 1

    def chain(self, prior: Prior, problem: Problem, seed: Seed = 0) -> Chain:
        def toward_the_mean(x_t: Tensor, level: Level) -> Tensor:
            mean = prior.denoise(problem.y, problem.sigma_y.clamp(min=1e-4))
            return (x_t - level.a * mean) / level.b

        return replace(super().chain(prior, problem, seed), step=Step(toward_the_mean, Rule()))


def find_method(
    method: str | DDNM | None, steps: int | None = None, *, denoising: bool = False
) -> DDNM:
    """The settings that ``method`` stands for, with ``steps`` in place of its own."""
    if method is None:
        method = Denoise() if denoising and steps is None else Default()
    elif not isinstance(method, DDNM):
        method = METHODS[choice("method", method, METHODS)]
    return method if steps is None else replace(method, steps=steps)


def find_solver(solver: str | Solver | None, method: DDNM) -> Solver:
    """The solver that ``solver`` stands for; by default the method's own."""
    if solver is None:
        return method if isinstance(method, Solver) else SOLVERS["sequential"]
    return solver if isinstance(solver, Solver) else SOLVERS[choice("solver", solver, SOLVERS)]
