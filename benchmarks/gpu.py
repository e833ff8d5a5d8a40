"""The GPU path: what precision, batching and compiling give, and where parallel solving wins.

Times do not depend on the weights, so ``--prior adm-random`` needs no download. Rounds do, so there
each parallel solve is timed for the five rounds that trained priors take at 25 steps.
"""

from argparse import ArgumentParser
from collections.abc import Iterator
from functools import partial
from itertools import islice

import torch

import irkit
from benchmarks.common import Row, seconds, write_table
from irkit.chain import Chain
from irkit.hardware import choose_device, exact_arithmetic
from irkit.operators import Downsample
from irkit.operators.matrix import Space
from irkit.priors import DiffusionModel, Prior, adm
from irkit.problem import Problem

STEPS, ROUNDS = 25, 5


def call_rows(prior: Prior, space: Space, *, compiling: bool) -> Iterator[Row]:
    ways = {"float32": (prior, "float32"), "bfloat16": (prior, "bfloat16")}
    ways |= {"bfloat16, compiled": (prior.compiled(), "bfloat16")} if compiling else {}
    for name, (source, precision) in ways.items():
        ready, row = source.prepared(space, precision), dict[str, object](network=name)
        for batch in (1, 8):
            x = space.ones().repeat(batch, 1, 1, 1).normal_()
            call = partial(ready.denoise, x, space.adopt(torch.tensor(0.3)))
            row[f"batch {batch}, first call (s)"] = f"{seconds(call):.2f}"
            row[f"batch {batch} (ms an image)"] = f"{1000 * seconds(call, 11) / batch:.2f}"
        yield row


def solver_rows(
    prior: Prior, sides: list[int], device: torch.device, *, trained: bool
) -> Iterator[Row]:
    def in_parallel(chain: Chain) -> int:
        rounds = irkit.Parallel(window=STEPS).rounds(chain)
        return sum(1 for _ in islice(rounds, None if trained else ROUNDS))

    for side in sides:
        ramp = torch.linspace(-1, 1, side, device=device).expand(1, 3, side, side)
        problem = Problem.of(Downsample(4)(ramp), Downsample(4))
        chain = irkit.DDNM(steps=STEPS).chain(prior.prepared(problem.space, "float32"), problem)
        rounds, _ = in_parallel(chain), chain.run()  # These also warm both solvers up.
        sequential, parallel = seconds(chain.run, 3), seconds(partial(in_parallel, chain), 3)
        yield {
            "image": f"{side}×{side}",
            "sequential (s)": f"{sequential:.3f}",
            "parallel (s)": f"{parallel:.3f}",
            "rounds": rounds,
            "faster": "parallel" if parallel < sequential else "sequential",
        }


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--prior", default="tiny", help="what load_prior takes, or adm-random")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--sides", type=int, nargs="+", default=[32, 64, 128, 256])
    parser.add_argument("--no-compile", action="store_true")
    args = parser.parse_args()
    device, trained = choose_device(args.device), args.prior != "adm-random"
    prior = irkit.load_prior(args.prior) if trained else DiffusionModel(adm.architecture())
    sides = [prior.size[0]] if prior.size else args.sides
    with torch.no_grad(), exact_arithmetic():
        space = Space((3, sides[-1], sides[-1]), device=device)
        write_table(f"{device.type}-calls", call_rows(prior, space, compiling=not args.no_compile))
        write_table(f"{device.type}-solvers", solver_rows(prior, sides, device, trained=trained))
