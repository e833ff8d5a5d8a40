"""Time, memory and PSNR against the number of steps, like DeqIR's Table B6 (Linux only)."""

import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import irkit
from benchmarks.common import central_squares, kodak_parser, megabytes, write_table
from irkit.chain import Solver
from irkit.metrics import psnr
from irkit.operators import Blur, kernels

SOLVERS: dict[str, str | Solver | None] = {
    "sequential": "sequential",
    "DeqIR": None,
    "parallel": irkit.Parallel(window=100),
    "parallel, window 10": irkit.Parallel(window=10),
}


def measure(folder: Path, name: str, T: int) -> dict[str, object]:
    x, A = central_squares(folder, size=128, count=1)[0], Blur(kernels.anisotropic(), "zero", 0.03)
    y, prior = A(x), irkit.load_prior()
    Path("/proc/self/clear_refs").write_text("5")  # The peak starts again from here.
    before, start = megabytes("VmRSS"), time.perf_counter()
    result = irkit.restore(
        y,
        A,
        method=irkit.DeqIR(steps=T),
        solver=SOLVERS[name],
        noise=0,
        prior=prior,
        precision="float32",
        progress=False,
    )
    return {
        "solver": name,
        "T": T,
        "rounds": result.rounds,
        "calls": result.network_calls,
        "time (s)": f"{time.perf_counter() - start:.1f}",
        "memory (MB)": megabytes("VmHWM") - before,
        "PSNR (dB)": f"{psnr(result.image, x):.2f}",
        "converged": "yes" if result.converged else "no",
    }


def rows(folder: Path) -> Iterator[dict[str, object]]:
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:  # A new process for each peak.
        for name in SOLVERS:
            for T in (10, 20) if name == "DeqIR" else (10, 20, 100):
                yield pool.submit(measure, folder, name, T).result()


if __name__ == "__main__":
    write_table("scaling", rows(kodak_parser(__doc__).parse_args().folder))
