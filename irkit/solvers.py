"""What it takes to solve a chain, and the plainest way."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from torch import Tensor

from irkit.chain import Chain
from irkit.unrolled import check_parallel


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

    def precision(self, asked: str) -> str:
        """What the network runs in, if the user ``asked`` for this."""
        return "float32" if asked == "auto" and self.iterative else asked

    def check(self, chain: Chain) -> None:
        """Refuse a chain that this solver cannot solve."""
        if self.iterative:
            check_parallel(chain)

    @abstractmethod
    def solve(self, chain: Chain, *, progress: bool = False) -> Solved: ...


class Sequential(Solver):
    """One step after another."""

    iterative = False

    def solve(self, chain: Chain, *, progress: bool = False) -> Solved:
        return Solved(chain.run(progress=progress), len(chain.levels), len(chain.levels), True)
