"""Restoration methods by name, and the default one."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from irkit.checks import choice
from irkit.ddnm import DDNM
from irkit.problem import Problem
from irkit.schedule import Level
from irkit.step import Rule

METHODS = {"ddnm": DDNM()}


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


def find_method(method: str | DDNM | None, steps: int | None = None) -> DDNM:
    """The settings that ``method`` stands for, with ``steps`` in place of its own."""
    if method is None:
        method = Default()
    elif not isinstance(method, DDNM):
        method = METHODS[choice("method", method, METHODS)]
    return method if steps is None else replace(method, steps=steps)
