"""Time and memory of the bundled prior and of each interface. Run it on an idle machine."""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import torch
from jupyter_client.manager import start_new_kernel
from torch import Tensor

import irkit
from benchmarks.common import write_table
from irkit import operators as ops
from irkit.operators.matrix import Space
from irkit.priors import Prior

Row = dict[str, object]


class Timed(Prior):
    """Adds up the time spent in ``prior``'s denoiser."""

    def __init__(self, prior: Prior) -> None:
        self.prior, self.seconds = prior, 0.0

    def prepared(self, space: Space, precision: str = "auto") -> Prior:
        self.prior = self.prior.prepared(space, precision)
        return self

    def denoise(self, x: Tensor, sigma: Tensor) -> Tensor:
        start = time.perf_counter()
        estimate = self.prior.denoise(x, sigma)
        self.seconds += time.perf_counter() - start
        return estimate


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The median time that ``work`` takes."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


@torch.no_grad()
def network_rows() -> Iterator[Row]:
    x, sigma, cores = torch.randn(1, 3, 256, 256), torch.tensor(0.3), torch.get_num_threads()
    for threads in (1, cores):
        torch.set_num_threads(threads)
        row: Row = {"cores": threads}
        for precision in ("bfloat16", "float32"):
            prior = irkit.load_prior().prepared(Space((3, 256, 256)), precision)
            row[f"{precision} (ms)"] = f"{1000 * seconds(partial(prior.denoise, x, sigma), 31):.0f}"
        yield row


def operator_rows() -> Iterator[Row]:
    x = irkit.sample_photo("rocket")
    operators = {
        "4× bicubic SR": ops.Downsample(4),
        "4× average SR": ops.Downsample(4, "average"),
        "text mask": ops.Mask(ops.masks.text(256, 256)),
        "greyscale": ops.Grayscale(),
        "block CS": ops.BlockCS(0.25),
        "Walsh-Hadamard CS": ops.WalshHadamard(0.25),
        "Gaussian blur": ops.Blur(ops.kernels.gaussian(2)),
        "motion blur, circular": ops.Blur(ops.kernels.motion(), "circular"),
        "motion blur, mirrored": ops.Blur(ops.kernels.motion()),
    }
    for name, A in operators.items():
        row: Row = {"operator": name}
        for label, noise in (("no noise", 0.0), ("noise 0.05", 0.05)):
            y, prior = irkit.degrade(x, A, noise=noise), Timed(irkit.load_prior())
            total = seconds(partial(irkit.restore, y, A, noise=noise, prior=prior, progress=False))
            row[f"{label} (s)"] = f"{total:.1f}"
            row[f"{label}, outside the network"] = f"{1 - prior.seconds / total:.0%}"
        yield row


def interface_rows(folder: Path) -> Iterator[Row]:
    for side, steps in ((64, 10), (64, 100), (16, 100), (251, 100)):
        y = irkit.sample_photo("rocket")[:, :side, :side]
        irkit.save_image(y, folder / "y.png")
        call = partial(irkit.restore, y, ops.Downsample(4), steps=steps, progress=False)
        command = f"restore y.png -o x.png --task sr --scale 4 --steps {steps} -q"
        process, megabytes = in_process(command.split(), folder)
        yield {
            "result": f"{4 * side}×{4 * side}",
            "steps": steps,
            "Python (s)": f"{seconds(call):.1f}",
            "notebook (s)": f"{in_notebook(steps, folder):.1f}",
            "command line (s)": f"{process:.1f}",
            "peak memory (MB)": megabytes,
        }


def in_process(arguments: list[str], folder: Path) -> tuple[float, int]:
    """The seconds and peak megabytes of one command, start-up included (Linux only)."""
    # VmHWM starts afresh in a new program; getrusage's peak is inherited from this one.
    script = "import sys, irkit.cli; assert not irkit.cli.main(sys.argv[1:]); "
    script += "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    start = time.perf_counter()
    peak = subprocess.check_output([sys.executable, "-c", script, *arguments], cwd=folder)
    return time.perf_counter() - start, int(peak) // 1024


def in_notebook(steps: int, folder: Path) -> float:
    """The seconds of a cell that restores and shows the result, in a kernel that has imported."""
    manager, kernel = start_new_kernel(cwd=str(folder))

    def run(cell: str) -> None:
        reply = kernel.execute_interactive(cell, output_hook=lambda _: None)
        assert reply["content"]["status"] == "ok", reply["content"]

    try:
        run("from irkit import *; from irkit.operators import *; y = load_image('y.png')")
        return seconds(partial(run, f"restore(y, Downsample(4), steps={steps})"))
    finally:
        kernel.stop_channels()
        manager.shutdown_kernel()


if __name__ == "__main__":
    write_table("speed-network", network_rows())
    write_table("speed-operators", operator_rows())
    with tempfile.TemporaryDirectory() as scratch:
        write_table("speed-interfaces", interface_rows(Path(scratch)))
