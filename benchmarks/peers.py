"""irkit beside deepinv's DDRM, with the same weights and photos. Run it on an idle machine."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import deepinv
import matplotlib.pyplot as plt
import numpy as np
import torch
from matplotlib.ticker import LogLocator
from torch import Tensor

import irkit
from benchmarks.common import DATA, PRIORS, Row, central_squares, kodak_parser, seconds, write_table
from irkit.book.figures import COLOURS
from irkit.hardware import choose_device
from irkit.metrics import lpips, psnr
from irkit.operators import Blur, Mask, Operator, kernels
from irkit.priors.loading import BUNDLED
from irkit.priors.weights import load_network
from irkit.tasks import find_task

Restore = Callable[[Tensor], Tensor]


@dataclass(frozen=True)
class Case:
    """A task that deepinv's DDRM can run, with each side's best settings on the tuning photos.

    Attributes:
        top, power: deepinv's noise levels are ``top * linspace(1, 0) ** power``.
        method: irkit's.
    """

    A: Operator
    noise: float
    top: float
    power: float
    method: str


def cases(side: int) -> dict[str, Case]:
    text, square = (find_task(f"inpaint-{name}").operator(side) for name in ("text", "square"))
    blur = Blur(kernels.gaussian(10, size=5), "circular")
    cold = "fast:steps=16,first=8,temperature=0.75,share=0.7"
    return {
        "text inpainting": Case(text, 0, 1, 2, "fast:steps=16"),
        "square hole": Case(square, 0, 20, 3, cold),
        "noisy blur": Case(blur, 0.05, 1, 2, "fast:steps=16,share=1.025"),
    }


class Race:
    """Both libraries, set up with one prior on one device."""

    def __init__(self, name: str, folder: Path, device: torch.device) -> None:
        self.prior, self.device = irkit.load_prior(PRIORS[name]), device
        self.x = central_squares(folder, (self.prior.size or (256,))[0]).to(device)
        self.denoiser: Callable[[Tensor, float], Tensor]
        if name == "tiny":
            network = load_network(BUNDLED).to(device)
            self.denoiser = lambda x, s: (
                (network(2 * x - 1, x.new_full((), max(2 * s, 1e-4))) + 1) / 2
            )
        else:
            self.denoiser = deepinv.models.DiffusersDenoiserWrapper(PRIORS[name], device=device)

    def theirs(self, case: Case, steps: int, precision: str = "float32") -> Restore:
        shape = self.x.shape[1:]
        if isinstance(case.A, Mask):
            keep = case.A.keep.float().repeat(1, 3, 1, 1)
            physics = deepinv.physics.Inpainting(shape, keep, device=self.device)
        else:
            kernel = case.A.settings["kernel"].float()[None, None]
            physics = deepinv.physics.BlurFFT(shape, kernel, device=self.device)
        physics.set_noise_model(deepinv.physics.GaussianNoise(case.noise))

        def denoise(x: Tensor, sigma: float) -> Tensor:
            with torch.autocast(self.device.type, torch.bfloat16, precision == "bfloat16"):
                return self.denoiser(x, float(sigma)).float()

        ddrm = deepinv.sampling.DDRM(denoise, case.top * np.linspace(1, 0, steps) ** case.power)
        return lambda y: ddrm(y.clone(), physics)  # It overwrites y.

    def ours(
        self, case: Case, method: str, steps: int | None = None, precision: str = "auto"
    ) -> Restore:
        restore = partial(irkit.restore, prior=self.prior, device=self.device, progress=False)
        restore = partial(restore, method=method, steps=steps, precision=precision)
        return lambda y: restore(y, case.A, noise=case.noise).image

    def run(self, case: Case, restore: Restore, count: int, batch: int) -> tuple[float, ...]:
        """The seconds for each photo, and the mean PSNR and LPIPS."""
        x, results = self.x[:count], list[Tensor]()
        y = irkit.degrade(x, case.A, noise=case.noise, seed=range(len(x)))
        if x.is_cuda:  # Kernels load at their first use, which can take longer than the run.
            restore(y[:batch])
        torch.manual_seed(0)
        total = seconds(lambda: results.extend(map(restore, y.split(batch))))
        image = torch.cat(results)
        return total / len(x), float(psnr(image, x).mean()), float(lpips(image, x).mean())


def shown(time: float, decibels: float, distance: float) -> Row:
    return {"time (s)": f"{time:.3f}", "PSNR": f"{decibels:.2f}", "LPIPS": f"{distance:.4f}"}


def headline_rows(race: Race, batch: int) -> Iterator[Row]:
    for task, case in cases(race.x.shape[-1]).items():
        theirs = race.run(case, race.theirs(case, 100), len(race.x), batch)
        runs = {"deepinv DDRM, 100 steps": theirs}
        for method in case.method, "fast":
            runs[f"irkit {method}"] = race.run(case, race.ours(case, method), len(race.x), batch)
        for name, found in runs.items():
            speed = f"{theirs[0] / found[0]:.1f}×"
            yield {"task": task, "method": name, **shown(*found), "speed": speed}


def equal_step_rows(race: Race, case: Case) -> Iterator[Row]:
    for batch in (1, 8):
        baseline = 0.0
        for library, build in (
            ("deepinv", race.theirs),
            ("irkit", partial(race.ours, method="ddrm")),
        ):
            for precision in ("float32", "bfloat16"):
                build(case, steps=2, precision=precision)(race.x[:batch])  # Warms it up.
                restore = build(case, steps=20, precision=precision)
                time, decibels, _ = race.run(case, restore, max(batch, 4), batch)
                baseline = baseline or time
                yield {
                    "batch": batch,
                    "library": f"{library}, {precision}",
                    "time (s)": f"{time:.3f}",
                    "speed": f"{baseline / time:.2f}×",
                    "PSNR": f"{decibels:.3f}",
                }


def plot(race: Race, case: Case, batch: int, path: Path) -> None:
    curves: dict[str, dict[int, Restore]] = {
        "irkit fast": {n: race.ours(case, "fast", n) for n in (4, 10, 16, 40)},
        "deepinv DDRM": {n: race.theirs(case, n) for n in (10, 30, 100)},
        "deepinv DDRM, bfloat16": {n: race.theirs(case, n, "bfloat16") for n in (10, 30, 100)},
    }
    figure, axes = plt.subplots(1, 2, figsize=(8, 3.3), layout="constrained")
    for (label, runs), colour, marker in zip(curves.items(), COLOURS.values(), "os^", strict=False):
        times, *scores = np.array([race.run(case, run, 4, batch) for run in runs.values()]).T
        for ax, score in zip(axes, scores, strict=True):
            ax.semilogx(times, score, color=colour, marker=marker, label=label)
            for steps, *point in zip(runs, times, score, strict=True):
                ax.annotate(str(steps), point, (4, 4), textcoords="offset points", fontsize=7)
    axes[0].set(xlabel="seconds for each photo", ylabel="PSNR (dB), higher is better")
    axes[1].set(xlabel="seconds for each photo", ylabel="LPIPS, lower is better")
    for ax in axes:
        ax.margins(0.1)
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        ax.xaxis.set_major_formatter("{x:g}")
        ax.xaxis.set_minor_formatter("")
    figure.legend(handles=axes[0].lines, loc="outside lower center", ncols=3, frameon=False)
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    parser = kodak_parser(__doc__)
    parser.add_argument("prior", choices=PRIORS)
    parser.add_argument("--device")
    args = parser.parse_args()
    race = Race(args.prior, args.folder, choose_device(args.device))
    name = f"peers-{args.prior}" + "-gpu" * (race.device.type == "cuda")
    text = cases(race.x.shape[-1])["text inpainting"]
    batch = 1 if name == "peers-tiny" else 8  # Whichever is faster for deepinv.
    write_table(f"{name}-steps", equal_step_rows(race, text))
    write_table(name, headline_rows(race, batch))
    if args.prior == "tiny":
        plot(race, text, batch, DATA / f"{name}.png")
