"""From a checked problem to its result."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from irkit.api.surround import on_canvas
from irkit.chain import Chain
from irkit.inputs.checking import Posed
from irkit.method import Method
from irkit.operators import Blur
from irkit.priors import Prior
from irkit.priors.counted import Counted
from irkit.priors.fitting import fitted
from irkit.problem import Problem
from irkit.result import Result
from irkit.solvers import Solver
from irkit.utils.tiles import Box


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
            prior, problem = self._prepared(part)
            chain = self.method.chain(prior, problem, [seeds[row] for row in rows])
            solved = self.solver.solve(chain, progress=progress)
            x_0 = Box(0, 0, *image.shape[-2:]).of(solved.x_0)  # Without a canvas's margin.
            image[rows], met = part.finish(x_0, project=self.method.projects)
            projected = self.method.projects and not problem.sigma_y.any()
            met = met and (projected or problem.is_explained_by(solved.x_0))
            calls, rounds = max(calls, prior.calls(len(rows))), max(rounds, solved.rounds)
            converged = converged and solved.converged and met
        return Result(posed.as_given(image), calls, rounds, converged, posed.noise)

    def check(self, posed: Posed) -> None:
        """Refuse what ``self(posed)`` would, with no network call."""
        self.solver.check(self.chain(posed))

    def chain(self, posed: Posed) -> Chain:
        """The chain that restores ``posed``."""
        return self.method.chain(*self._prepared(posed))

    def _prepared(self, posed: Posed) -> tuple[Counted, Problem]:
        A, problem = posed.A, posed.problem
        # With no noise, y is exactly what the operator gives, and that mirrors the image.
        extensible = problem.sigma_y.all() and self.prior.takes_any_size
        if isinstance(A, Blur) and A.boundary == "unknown" and not A.cutoff and extensible:
            canvas = on_canvas(problem.y, A.kernel, problem.sigma_y)
            problem = Problem.of(canvas, A.circular, problem.sigma_y.flatten())
        ready = fitted(self.prior, problem.space, self.solver.precision(self.precision))
        return Counted(ready), problem.from_unit_range()

    def _parts(self, posed: Posed) -> Iterator[tuple[list[int], Posed]]:
        groups: dict[tuple[object, ...], list[int]] = {}
        levels = posed.problem.sigma_y.flatten().tolist()
        for row, (level, grey) in enumerate(zip(levels, posed.grey, strict=True)):
            own = (level, row if posed.A.per_image else None) if self.method.adaptive else ()
            own = (level, row) if self.method.sensitive else own
            groups.setdefault((grey, level > 0 and isinstance(posed.A, Blur), *own), []).append(row)
        for rows in groups.values():
            yield rows, posed.select(rows)
