"""How many rounds each solver needs to come within 50 dB of the sequential result."""

from collections.abc import Iterator
from itertools import islice, product
from statistics import median
from typing import NamedTuple

import torch
from torch import Tensor

import irkit
from benchmarks.common import PRIORS, central_squares, kodak_parser, write_table
from irkit import operators as ops
from irkit.chain import Chain
from irkit.deqir import DeqIR
from irkit.metrics import agreement
from irkit.parallel import Parallel
from irkit.priors import Prior
from irkit.problem import Problem
from irkit.unrolled import Unrolled
from irkit.utils.seeding import START
from irkit.utils.space import Space

TASKS = [
    ops.Downsample(4),
    ops.Mask(ops.masks.text(32, 32)),
    ops.Blur(ops.kernels.uniform(), "zero", cutoff=0.03),
    ops.BlockCS(0.25),
]
ETAS = (0.0, 0.15, 0.85)
BUDGET = 15  # The rounds that the released code allows, and so the baselines get.


class Run(NamedTuple):
    """One solve: its ``eta``, and the dB from the sequential result after each round."""

    eta: float
    decibels: list[float]

    @property
    def needed(self) -> float:
        """The round from which it stays within 50 dB."""
        short = [n for n, score in enumerate(self.decibels, 1) if not score >= 50]
        return float("inf") if len(self.decibels) in short else max(short, default=0) + 1


def results(solver: str, chain: Chain) -> Iterator[Tensor]:
    """The solver's result after each round."""
    if solver == "parallel":
        return (r.states[-1] for r in Parallel(window=len(chain.levels)).rounds(chain))
    if solver == "paper's Anderson":
        F = Unrolled(chain, chain.noise(START))
        # The freshest iterate, F(X), is the kindest to it.
        return islice((FX[-1] for _, FX in DeqIR().anderson.iterates(F, F.start())), BUDGET)
    carry = {"plain iteration": "fixed", "Jacobi": "none"}[solver]
    rounds = Parallel(len(chain.levels), tolerance=0, memory=1, carry=carry).rounds(chain)
    return islice((r.states[-1] for r in rounds), BUDGET)


def runs(solver: str, T: int, prior: Prior, photos: Tensor, each: int) -> Iterator[Run]:
    """Every task at every ``eta``, on ``each`` photos. The settings take the photos in turn."""
    for (i, (A, eta)), n in product(enumerate(product(TASKS, ETAS)), range(each)):
        index = (2 * i + n) % len(photos)
        problem = Problem.of(A(photos[index, None]), A).from_unit_range()
        chain = irkit.DDNM(eta, T).chain(prior, problem, seed=index)
        truth = chain.run()
        run = Run(eta, [float(agreement(x_0, truth)) for x_0 in results(solver, chain)])
        print(solver, T, A, eta, index, [round(score) for score in run.decibels], flush=True)
        yield run


def spread(counts: list[float]) -> str:
    middle, worst = (f"{n:g}".replace("inf", f">{BUDGET}") for n in (median(counts), max(counts)))
    return f"{middle} ({worst})"


@torch.no_grad()
def rows(prior: Prior, photos: Tensor, each: int) -> Iterator[dict[str, object]]:
    plan = [("parallel", 25, 3), ("parallel", 100, each)]
    plan += [(name, 25, each) for name in ("paper's Anderson", "plain iteration", "Jacobi")]
    for solver, T, count in plan:
        done = list(runs(solver, T, prior, photos, count))
        last = [run.decibels[-1] for run in done]
        yield {
            "solver": solver,
            "T": T,
            "runs": len(done),
            **{f"η = {eta:g}": spread([r.needed for r in done if r.eta == eta]) for eta in ETAS},
            "all": spread([run.needed for run in done]),
            "stops after": spread([len(run.decibels) for run in done]),
            "dB then": f"{median(last):.0f} ({min(last):.0f})",
        }


if __name__ == "__main__":
    parser = kodak_parser(__doc__)
    parser.add_argument("prior", choices=PRIORS)
    args = parser.parse_args()
    prior = irkit.load_prior(PRIORS[args.prior]).prepared(Space((3, 32, 32)), "float32")
    each = 3 if args.prior == "tiny" else 1  # A call of the CIFAR prior takes fifty times as long.
    write_table(
        f"convergence-{args.prior}", rows(prior, central_squares(args.folder, size=32), each)
    )
