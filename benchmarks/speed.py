"""Time and memory of each operator, method, metric and interface. Run it on an idle machine."""

import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Self

import torch
import torch.nn.functional as F
from jupyter_client.manager import start_new_kernel
from torch import Tensor

import irkit
from benchmarks.common import Row, command, seconds, write_table
from irkit import metrics, operators as ops
from irkit.api.registry import METHODS
from irkit.priors.wrappers import Wrapper
from irkit.utils.space import Space

SIDES = (61, 256, 509)  # The first and the last are prime.
OPERATORS: dict[str, Callable[[int], ops.Operator]] = {
    "4× bicubic SR": lambda side: ops.Downsample(4),
    "4× average SR": lambda side: ops.Downsample(4, "average"),
    "text mask": lambda side: ops.Mask(ops.masks.text(side, side)),
    "greyscale": lambda side: ops.Grayscale(),
    "block CS": lambda side: ops.BlockCS(0.25),
    "Walsh-Hadamard CS": lambda side: ops.WalshHadamard(0.25),
    "Gaussian blur": lambda side: ops.Blur(ops.kernels.gaussian(2)),
    "motion blur, circular": lambda side: ops.Blur(ops.kernels.motion(31), "circular"),
    "motion blur, mirrored": lambda side: ops.Blur(ops.kernels.motion(31), "reflect"),
}


class Timed(Wrapper):
    """The bundled prior, which adds up the time spent in its denoiser."""

    def __init__(self) -> None:
        super().__init__(irkit.load_prior())
        self.seconds = 0.0

    def to(self, space: Space, precision: str) -> Self:
        self.prior = self.prior.to(space, precision)
        return self

    def denoise(self, x: Tensor, sigma: Tensor) -> Tensor:
        start = time.perf_counter()
        estimate = self.prior.denoise(x, sigma)
        self.seconds += time.perf_counter() - start
        return estimate


def photo(side: int) -> Tensor:
    return F.interpolate(irkit.sample_photo("rocket")[None], side, mode="bilinear")[0]


def restoring(x: Tensor, A: ops.Operator, noise: float) -> Callable[..., irkit.Result]:
    y = irkit.degrade(x, A, noise=noise)
    return partial(irkit.restore, y, A, noise=noise, shape=x.shape, progress=False)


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
    for name, build in OPERATORS.items():
        row: Row = {"operator": name}
        for method in ("ddnm", "fast"):
            for noise in (0.0, 0.05):
                work, prior = restoring(photo(256), build(256), noise), Timed()
                total = seconds(partial(work, method=method, prior=prior))
                label = method + ", noisy" * (noise > 0)
                row[label] = f"{total:.2f} ({1 - prior.seconds / total:.0%})"
        yield row


def size_rows() -> Iterator[Row]:
    def row(name: str, work: Callable[[Tensor], Callable[[], object]]) -> Row:
        work(photo(SIDES[0] + 2))()  # Imports and downloads are no part of it.
        return {"what": name} | {f"{n}×{n}": f"{seconds(work(photo(n))):.2f}" for n in SIDES}

    def operator(name: str, x: Tensor) -> Callable[[], object]:
        return restoring(x, OPERATORS[name](x.shape[-1]), 0.02)

    def method(name: str, x: Tensor) -> Callable[[], object]:
        return partial(restoring(x, ops.Downsample(4), 0.0), method=name, steps=5)

    def metric(name: str, x: Tensor) -> Callable[[], object]:
        return partial(getattr(metrics, name), *([x] if name == "features" else [x, x.flip(-1)]))

    yield from (row(name, partial(operator, name)) for name in OPERATORS)
    yield from (row(name, partial(method, name)) for name in [*METHODS, "equs+"])
    yield from (row(name, partial(metric, name)) for name in ("psnr", "ssim", "lpips", "features"))


def interface_rows(folder: Path) -> Iterator[Row]:
    for side in (16, 64, 251):
        y = irkit.sample_photo("rocket")[:, :side, :side]
        irkit.save_image(y, folder / "y.png")
        call = partial(irkit.restore, y, ops.Downsample(4), progress=False)
        files = [folder / "y.png", "-o", folder / "x.png"]
        process, megabytes = command(["restore", *files, "--task", "sr", "--scale", 4, "-q"])
        first, again = in_notebook(folder)
        yield {
            "result": f"{4 * side}×{4 * side}",
            "Python (s)": f"{seconds(call):.2f}",
            "notebook, first (s)": f"{first:.2f}",
            "notebook, again (s)": f"{again:.2f}",
            "command line (s)": f"{process:.1f}",
            "peak memory (MB)": megabytes,
        }


def in_notebook(folder: Path) -> tuple[float, float]:
    """The seconds of a cell that restores and shows the result, in a kernel that has imported."""
    manager, kernel = start_new_kernel(cwd=str(folder))

    def run(cell: str) -> None:
        reply = kernel.execute_interactive(cell, output_hook=lambda _: None)
        assert reply["content"]["status"] == "ok", reply["content"]

    try:
        run("from irkit import *; from irkit.operators import *; y = load_image('y.png')")
        cell = partial(run, "restore(y, Downsample(4))")
        return seconds(cell), seconds(cell)
    finally:
        kernel.stop_channels()
        manager.shutdown_kernel()


if __name__ == "__main__":
    write_table("speed-network", network_rows())
    write_table("speed-operators", operator_rows())
    write_table("speed-sizes", size_rows())
    with tempfile.TemporaryDirectory() as scratch:
        write_table("speed-interfaces", interface_rows(Path(scratch)))
