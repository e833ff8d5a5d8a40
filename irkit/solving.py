"""From a checked problem to its result."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from irkit.method import Method
from irkit.posing import Posed
from irkit.priors import Prior
from irkit.result import Result
from irkit.solvers import Solver


@dataclass(frozen=True)
class Restorer:
    """A method, its solver and a prior."""

    method: Method
    solver: Solver
    prior: Prior
    precision: str = "auto"

    def __call__(self, posed: Posed, seeds: Sequence[int], *, progress: bool = False) -> Result:
        """Restore a batch. Images that need different chains are restored apart."""
        image = posed.problem.y.new_empty(len(seeds), *posed.shape[-3:])
        calls = rounds = 0
        converged = True
        for rows, part in self._parts(posed):
            ready = part.prepare(self.prior, self.solver.precision(self.precision))
            problem = part.problem.from_unit_range()
            chain = self.method.chain(ready, problem, [seeds[row] for row in rows])
            solved = self.solver.solve(chain, progress=progress)
            image[rows], met = part.finish(solved.x_0, project=self.method.projects)
            calls, rounds = (
                max(calls, chain.calls * solved.network_calls),
                max(rounds, solved.rounds),
            )
            converged = converged and solved.converged and met
        return Result(posed.as_given(image), calls, rounds, converged, posed.noise)

    def check(self, posed: Posed) -> None:
        """Refuse what ``self(posed)`` would, with no network call."""
        ready = posed.prepare(self.prior, self.solver.precision(self.precision))
        self.solver.check(self.method.chain(ready, posed.problem.from_unit_range()))

    def _parts(self, posed: Posed) -> Iterator[tuple[list[int], Posed]]:
        groups: dict[tuple[object, ...], list[int]] = {}
        levels = posed.problem.sigma_y.flatten().tolist()
        for row, (level, grey) in enumerate(zip(levels, posed.grey, strict=True)):
            own = (level, row if posed.A.per_image else None) if self.method.adaptive else ()
            groups.setdefault((grey, *own), []).append(row)
        for rows in groups.values():
            yield rows, posed.select(rows)
