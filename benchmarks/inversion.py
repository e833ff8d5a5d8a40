"""The preconditioned solver's 25 iterations against the phantom gradient's 500."""

import time
from collections.abc import Iterator
from pathlib import Path

import irkit
from benchmarks.common import central_squares, kodak_parser, write_table
from irkit.operators import Downsample, Grayscale, Operator

RATES = (0.04, 0.08, 0.16, 0.32)


def rows(folder: Path) -> Iterator[dict[str, object]]:
    photos = central_squares(folder, size=64)[::12]
    cases: list[tuple[str, str, Operator, int]] = [
        ("ℓ2, 4× SR", "l2", Downsample(4), 2),
        ("LPIPS, colorization", "lpips", Grayscale(), 1),
    ]
    for name, loss, A, count in cases:
        y = A(photos[:count])
        method = irkit.DDNM(0, 10)
        guide = irkit.restore(y, A, method=method, noise=0, seed=1, precision="float32").image
        plan: list[tuple[str, float | None, int]] = [("phantom", rate, 500) for rate in RATES]
        plan += [("preconditioned", None, 25), ("preconditioned", None, 50), ("implicit", None, 25)]
        for optimiser, rate, iterations in plan:
            start = time.perf_counter()
            found = irkit.invert(
                y,
                A,
                guide,
                loss=loss,
                optimiser=optimiser,
                rate=rate,
                iterations=iterations,
                progress=False,
            )
            yield {
                "loss": name,
                "optimiser": optimiser + (f", rate {rate}" if rate else ""),
                "iterations": iterations,
                "calls": found.network_calls,
                "time (s)": f"{(time.perf_counter() - start) / count:.1f}",
                "first loss": f"{found.losses[0]:.1e}",
                "lowest loss": f"{min(found.losses):.1e}",
            }


if __name__ == "__main__":
    write_table("inversion", rows(kodak_parser(__doc__).parse_args().folder))
