"""Fit the plans that come with irkit. A stopped run goes on; delete a plan to fit it anew."""

from argparse import ArgumentParser
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from random import Random

from benchmarks.common import PRIORS
from irkit import load_prior
from irkit.fast import Plan
from irkit.io.files import ASSETS
from irkit.operators import Blur, Identity, Mask, kernels, masks
from irkit.tasks import Task, find_task
from irkit.training.plans import tune

MAIN = ["sr4", "inpaint-text", "blur-gaussian", "cs25"]
MAIN += [f"{name}@0.05" for name in MAIN]
WIDTHS = (1.2, 2), (0.7, 1.2), (2, 3.5)
SPARSE = Task("inpaint-80%", lambda size, seed: Mask(masks.random(size, size, 0.8)), {})
SPOT = Task("inpaint-spot", lambda size, seed: Mask(masks.circle(size, size, 0.12)), {})


def gaussians(low: float, high: float, noise: float) -> Task:
    """Gaussian blurs whose widths lie between two."""

    def build(size: int, seed: int) -> Blur:
        width = Random(seed).uniform(low, high) if seed else (low + high) / 2
        return Blur(kernels.gaussian(width), "circular")

    return Task(f"blur-{low}-to-{high}@{noise}", build, {}, noise, per_image=True)


OTHERS: list[str | Task] = [
    *("sr2", "sr8", "sr4@0.01", "sr2@0.02", "sr4@0.2", "blur-motion@0.015", SPARSE, SPOT),
    *(f"{name}@{noise}" for name in ("inpaint-text", "cs25") for noise in (0.015, 0.2)),
    *(gaussians(low, high, noise) for low, high in WIDTHS for noise in (0.012, 0.04)),
    *("sr2@0.06", "sr8@0.03", "blur-motion@0.05", gaussians(1, 2, 0.15)),
    *(replace(task, name=f"{task.name}@0.04", noise=0.04) for task in (SPARSE, SPOT)),
    *("cs50@0.05", Task("denoise@0.12", lambda size, seed: Identity(), {}, 0.12)),
]
WIDE = ["inpaint-square", "colorize", "hadamard25"]
WIDE += ["inpaint-square@0.05", "old-photo", "colorize@0.05"]
# This has PSNR to spare, and needs more weight on LPIPS.
PERCEPTUAL = {("tiny", "sr4", 4): 8}
# Tasks, network calls and iterations. Each fit starts from the nearest of the earlier ones.
RECIPES: dict[str, list[tuple[Sequence[str | Task], int, int]]] = {
    "tiny": [(MAIN, 4, 300), (OTHERS, 4, 120), (WIDE, 8, 160), (MAIN, 2, 100), (MAIN, 8, 80)],
    "cifar": [([*MAIN, "inpaint-square"], 4, 80), (["colorize"], 8, 30)],
}

if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the tuning photos")
    parser.add_argument("prior", choices=RECIPES)
    args = parser.parse_args()
    prior, path = load_prior(PRIORS[args.prior]), ASSETS / f"plan-{args.prior}.safetensors"
    plan = Plan.load(path) if path.exists() else Plan(prior.identity())
    fit = partial(tune, args.folder, prior=prior)
    for tasks, steps, iterations in RECIPES[args.prior]:
        for task in map(find_task, tasks):
            if (task.name, steps) in [(done.task, done.steps) for done in plan.fits]:
                continue
            start = plan if args.prior == "tiny" else Plan.load(ASSETS / "plan-tiny.safetensors")
            weight = PERCEPTUAL.get((args.prior, task.name, steps), 3)
            new = fit(task, perceptual=weight, steps=steps, iterations=iterations, start=start)
            plan = Plan(plan.prior, plan.fits + new.fits)
            plan.save(path, overwrite=True)
            print(task.name, steps, flush=True)
