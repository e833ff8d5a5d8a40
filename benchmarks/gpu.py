"""The GPU path: what precision, graphs, batching, compiling and parallel solving give.

Times do not depend on the weights, so ``adm-random`` needs no download. Rounds do, so there each
parallel solve is timed for the five rounds that trained priors take at 25 steps.
"""

from argparse import ArgumentParser
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from unittest.mock import patch

import torch
import torch.nn.functional as F
from torch import Tensor

import irkit
from benchmarks.common import Row, seconds, write_table
from irkit.chain import Chain
from irkit.operators import Downsample
from irkit.priors import DiffusionModel, Prior, adm, graphs
from irkit.problem import Problem
from irkit.utils.hardware import choose_device, exact_arithmetic
from irkit.utils.space import Space

STEPS, ROUNDS = 25, 5
A = Downsample(4)


def random_adm(device: torch.device) -> Prior:
    with device:
        network = adm.architecture()
    for weight in network.parameters():
        if not weight.any():  # A GPU multiplies zeros faster.
            weight.detach().normal_(0, 0.01)
    return DiffusionModel(network, size=256, copy=False, graphs=True)


def measured(batch: int, side: int, device: torch.device) -> Tensor:
    """The astronaut at this side, reduced four times."""
    photo = irkit.sample_photo("astronaut")[None].to(device)
    return A(F.interpolate(photo, (side, side), mode="area")).repeat(batch, 1, 1, 1)


def call_rows(prior: Prior, space: Space, *, compiling: bool) -> Iterator[Row]:
    ways = {
        "float32, no graph": (prior, "float32", 0),
        "bfloat16, no graph": (prior, "bfloat16", 0),
        "bfloat16 (the default)": (prior, "bfloat16", graphs.PIXELS),
    }
    if compiling:
        ways["bfloat16, compiled"] = prior.compiled(), "bfloat16", graphs.PIXELS
    for name, (source, precision, pixels) in ways.items():
        ready, row = source.prepared(space, precision), dict[str, object](network=name)
        for batch in (1, 8):
            x = space.ones().repeat(batch, 1, 1, 1).normal_()
            call = partial(ready.denoise, x, space.adopt(torch.tensor(0.3)))
            with patch.object(graphs, "PIXELS", pixels):
                start = sum(seconds(call) for _ in range(graphs.WARM_UP + 1))
                row[f"batch {batch} (ms an image)"] = f"{1000 * seconds(call, 7) / batch:.2f}"
            row[f"batch {batch}, first four calls (s)"] = f"{start:.2f}"
        yield row


def restoration_rows(prior: Prior, device: torch.device) -> Iterator[Row]:
    side = (prior.size or (256,))[0]
    for batch, size in [(1, side), (8, side)] + [(1, 3456)] * (prior.size is None):
        y = measured(batch, size, device)
        restore = partial(irkit.restore, y, A, noise=0, prior=prior, device=device, progress=False)
        restore()
        torch.cuda.reset_peak_memory_stats(device)
        yield {
            "images": f"{batch} of {size}×{size}",
            "fast (s)": f"{seconds(restore, 3):.3f}",
            "DDNM, 100 steps (s)": f"{seconds(partial(restore, method='ddnm')):.3f}",
            "GPU memory (GB)": f"{torch.cuda.max_memory_reserved(device) / 2**30:.1f}",
        }


def solver_rows(prior: Prior, device: torch.device, *, trained: bool) -> Iterator[Row]:
    def in_parallel(chain: Chain) -> int:
        rounds = irkit.Parallel(window=STEPS).rounds(chain)
        return sum(1 for _ in islice(rounds, None if trained else ROUNDS))

    for side in prior.size[:1] if prior.size else (32, 64, 128, 256):
        problem = Problem.of(measured(1, side, device), A).from_unit_range()
        chain = irkit.DDNM(steps=STEPS).chain(prior.prepared(problem.space, "float32"), problem)
        rounds, _ = in_parallel(chain), chain.run()  # These also warm both solvers up.
        repeats = 3 if trained else 1
        row = {"image": f"{side}×{side}", "sequential (s)": f"{seconds(chain.run, repeats):.3f}"}
        with patch.object(graphs, "PIXELS", 0):
            row["sequential, no graph (s)"] = f"{seconds(chain.run, repeats):.3f}"
        parallel = seconds(partial(in_parallel, chain), repeats)
        yield {**row, "parallel (s)": f"{parallel:.3f}", "rounds": rounds}


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("prior", help="what load_prior takes, or adm-random")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--no-compile", action="store_true")
    args = parser.parse_args()
    device, trained = choose_device(args.device), args.prior != "adm-random"
    prior = irkit.load_prior(args.prior) if trained else random_adm(device)
    name = f"gpu-{Path(args.prior).stem}"
    space = Space((3, *(prior.size or (256, 256))), device=device)
    with torch.no_grad(), exact_arithmetic():
        write_table(f"{name}-restorations", restoration_rows(prior, device))
        write_table(f"{name}-solvers", solver_rows(prior, device, trained=trained))
        write_table(f"{name}-calls", call_rows(prior, space, compiling=not args.no_compile))
