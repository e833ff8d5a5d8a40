"""irkit beside deepinv's DDRM, with the same weights and photos. Run it on an idle machine."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple, TypeVar

import deepinv
import matplotlib.pyplot as plt
import numpy as np
import torch
from matplotlib.ticker import LogLocator
from torch import Tensor

import irkit
from benchmarks.common import DATA, PRIORS, Row, central_squares, kodak_parser, seconds, write_table
from irkit.book.figures import COLOURS
from irkit.metrics import lpips, psnr
from irkit.operators import Blur, Mask, Operator, kernels
from irkit.priors.loading import BUNDLED
from irkit.priors.weights import load_network
from irkit.tasks import find_task
from irkit.utils.hardware import choose_device, exact_arithmetic

Restore = Callable[[Tensor], Tensor]
K = TypeVar("K")


class Score(NamedTuple):
    """Means over the photos, and how many times as fast as the race's first runner this one is."""

    time: float
    speed: float
    psnr: float
    lpips: float


@dataclass(frozen=True)
class Case:
    """A task that deepinv's DDRM can run, with its best settings on the tuning photos.

    Attributes:
        top, power: deepinv's noise levels are ``top * linspace(1, 0) ** power``.
        eta: deepinv's.
    """

    A: Operator
    noise: float
    top: float
    power: float
    eta: float


def cases(side: int) -> dict[str, Case]:
    text, square = (find_task(f"inpaint-{name}").operator(side) for name in ("text", "square"))
    blur = Blur(kernels.gaussian(10, size=5), "circular")
    return {
        "text inpainting": Case(text, 0, 2.5, 3, 1.0),
        "square hole": Case(square, 0, 5, 2, 0.85),
        "noisy blur": Case(blur, 0.05, 2.5, 2, 0.85),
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

    def theirs(self, case: Case, steps: int, precision: str = "default") -> Restore:
        """By default PyTorch runs float32, which on a GPU it rounds to TF32 in convolutions."""
        shape = self.x.shape[1:]
        if isinstance(case.A, Mask):
            keep = case.A.keep.float().repeat(1, 3, 1, 1)
            physics = deepinv.physics.Inpainting(shape, keep, device=self.device)
        else:
            kernel = case.A.settings["kernel"].float()[None, None]
            physics = deepinv.physics.BlurFFT(shape, kernel, device=self.device)
        physics.set_noise_model(deepinv.physics.GaussianNoise(case.noise))

        def denoise(x: Tensor, sigma: float) -> Tensor:
            exactly = exact_arithmetic() if precision == "float32" else nullcontext()
            with exactly, torch.autocast(self.device.type, torch.bfloat16, precision == "bfloat16"):
                return self.denoiser(x, float(sigma)).float()

        sigmas = case.top * np.linspace(1, 0, steps) ** case.power
        ddrm = deepinv.sampling.DDRM(denoise, sigmas, case.eta)
        return lambda y: ddrm(y.clone(), physics)  # It overwrites y.

    def ours(
        self, case: Case, method: str, steps: int | None = None, precision: str = "auto"
    ) -> Restore:
        restore = partial(irkit.restore, prior=self.prior, device=self.device, progress=False)
        restore = partial(restore, method=method, steps=steps, precision=precision)
        return lambda y: restore(y, case.A, noise=case.noise).image

    def run(
        self, case: Case, runners: Mapping[K, Restore], count: int, batch: int
    ) -> dict[K, Score]:
        """They take turns on each batch, so a drift of the machine's speed falls on all alike."""
        x = self.x[:count]
        parts = irkit.degrade(x, case.A, noise=case.noise, seed=range(len(x))).split(batch)
        if x.is_cuda:  # Kernels load at their first use, which can take longer than the run.
            for restore in runners.values():
                restore(parts[0])
        torch.manual_seed(0)
        times, images = dict.fromkeys(runners, 0.0), {name: list[Tensor]() for name in runners}

        def turn(y: Tensor, name: K) -> None:
            images[name].append(runners[name](y))

        for y, name in product(parts, runners):
            times[name] += seconds(partial(turn, y, name)) / len(x)
        baseline, scores = next(iter(times.values())), {}
        for name, time in times.items():
            image = torch.cat(images[name])
            quality = float(psnr(image, x).mean()), float(lpips(image, x).mean())
            scores[name] = Score(time, baseline / time, *quality)
        return scores


def headline_rows(race: Race, batch: int) -> Iterator[Row]:
    for task, case in cases(race.x.shape[-1]).items():
        runners = {"deepinv DDRM, 100 steps": race.theirs(case, 100)}
        runners["irkit, default"] = race.ours(case, "fast")
        for name, score in race.run(case, runners, len(race.x), batch).items():
            yield {
                "task": task,
                "method": name,
                "time (s)": f"{score.time:#.3g}",
                "PSNR": f"{score.psnr:.2f}",
                "LPIPS": f"{score.lpips:.4f}",
                "speed": f"{score.speed:.1f}×",
            }


def equal_step_rows(race: Race, case: Case) -> Iterator[Row]:
    on_gpu, precisions = race.x.is_cuda, ("float32", "bfloat16")
    builders = {"deepinv, TF32": partial(race.theirs, case)} if on_gpu else {}
    builders |= {f"deepinv, {p}": partial(race.theirs, case, precision=p) for p in precisions}
    builders |= {f"irkit, {p}": partial(race.ours, case, "ddrm", precision=p) for p in precisions}
    for batch in (1, 8):
        for build in builders.values():
            build(2)(race.x[:batch])  # Warms it up.
        runners = {name: build(20) for name, build in builders.items()}
        for name, score in race.run(case, runners, 24 if on_gpu else 8, batch).items():
            yield {
                "batch": batch,
                "library": name,
                "time (s)": f"{score.time:#.3g}",
                "speed": f"{score.speed:.2f}×",
                "PSNR": f"{score.psnr:.3f}",
            }


def plot(race: Race, case: Case, batch: int, path: Path) -> None:
    curves: dict[str, dict[int, Restore]] = {
        "irkit fast": {n: race.ours(case, "fast", n) for n in (1, 2, 4, 8)},
        "deepinv DDRM": {n: race.theirs(case, n) for n in (10, 30, 100)},
        "deepinv DDRM, bfloat16": {n: race.theirs(case, n, "bfloat16") for n in (10, 30, 100)},
    }
    figure, axes = plt.subplots(1, 2, figsize=(8, 3.3), layout="constrained")
    for (label, runs), colour, marker in zip(curves.items(), COLOURS.values(), "os^", strict=False):
        times, _, *scores = np.array(list(race.run(case, runs, 4, batch).values())).T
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
    if name == "peers-tiny":
        plot(race, text, batch, DATA / f"{name}.png")
