"""What it takes to solve a chain, and the plainest way."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from torch import Tensor

from irkit.chain import Chain


class Solved(NamedTuple):
    """The last state of a chain, and what it cost. See :class:`irkit.Result` for the counts."""

    x_0: Tensor
    network_calls: int
    rounds: int
    converged: bool


class Solver(ABC):
    """A way to reach the end of a chain.

    Attributes:
        iterative: It watches a residual, under which bfloat16's rounding would put a floor.
    """

    iterative = True

    @abstractmethod
    def solve(self, chain: Chain, *, progress: bool = False) -> Solved: ...


class Sequential(Solver):
    """One step after another."""

    iterative = False

    def solve(self, chain: Chain, *, progress: bool = False) -> Solved:
        return Solved(chain.run(progress=progress), len(chain.levels), len(chain.levels), True)
