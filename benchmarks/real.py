"""Default settings on real noise, and on photos that other software has damaged."""

from argparse import ArgumentParser
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor

import irkit
from benchmarks import damage
from benchmarks.common import Row, write_table
from benchmarks.damage import Array, as_tensor, framed, gaussian_blur, resized, saved
from irkit.io.reading import find_images
from irkit.metrics import psnr
from irkit.operators import Blur, Downsample, Identity, Operator, kernels

SIDE = 256
Resampling = Image.Resampling
TASKS: dict[str, tuple[Callable[[Array], Array], Operator]] = {
    "denoising": (framed, Identity()),
    "Gaussian blur": (partial(gaussian_blur, width=1.5), Blur(kernels.gaussian(1.5))),
    "streak": (damage.streak_blur, Blur(torch.from_numpy(damage.STREAK))),
    "2×": (lambda scene: resized(framed(scene), 1 / 2), Downsample(2)),
    "4×": (lambda scene: resized(framed(scene), 1 / 4), Downsample(4)),
}
REDUCTIONS = Resampling.LANCZOS, Resampling.BOX, Resampling.BILINEAR, Resampling.NEAREST
# From the table of Jiang, Zhang and Timofte (2021): ARCNN and DnCNN, trained for the job.
PUBLISHED = {10: (29.03, 29.40), 30: (32.51, 32.91)}


def scores(y: Array, x: Array, A: Operator) -> tuple[float, float]:
    """The PSNR of the input, enlarged bicubically, and that of the result, rounded to 8 bits."""
    restored = irkit.restore(as_tensor(y), A, progress=False).image.clamp(0, 1)
    before, after = as_tensor(resized(y, A.scale)), (restored * 255).round() / 255
    return float(psnr(before, as_tensor(x))), float(psnr(after, as_tensor(x)))


def summary(pairs: Iterable[tuple[float, float]]) -> Row:
    before, after = torch.tensor(list(pairs)).T
    gains: Tensor = after - before
    return {
        "input (dB)": f"{before.mean():.2f}",
        "restored (dB)": f"{after.mean():.2f}",
        "mean gain": f"{gains.mean():+.2f}",
        "least gain": f"{gains.min():+.2f}",
    }


def read(path: Path, mode: str = "RGB") -> Array:
    return np.array(Image.open(path).convert(mode)) / 255


def scenes(folder: Path) -> list[Array]:
    """The middle of each photo at its own resolution, with a margin beyond the frame."""
    side, crops = SIDE + 2 * damage.MARGIN, []
    for photo in (Image.open(path).convert("RGB") for path in find_images(folder)):
        left, top = ((length - side) // 2 for length in photo.size)
        crops.append(np.array(photo.crop((left, top, left + side, top + side))) / 255)
    return crops


def camera(folder: Path) -> Iterator[Row]:
    shots = [path for path in find_images(folder) if path.stem.endswith("_real")]
    means = [path.with_stem(path.stem.replace("_real", "_mean")) for path in shots]
    pairs = (scores(read(y), read(x), Identity()) for y, x in zip(shots, means, strict=True))
    yield {"photos": len(shots)} | summary(pairs)


def jpeg(folder: Path) -> Iterator[Row]:
    photos = [read(path, "L") for path in find_images(folder)]
    for quality, (arcnn, dncnn) in PUBLISHED.items():
        row = {"quality": quality} | summary(
            scores(saved(x, quality), x, Identity()) for x in photos
        )
        yield row | {"ARCNN (published)": f"{arcnn:.2f}", "DnCNN (published)": f"{dncnn:.2f}"}


def clean(folder: Path) -> Iterator[Row]:
    after = np.array([scores(x, x, Identity())[1] for x in map(read, find_images(folder))])
    yield {
        "photos": len(after),
        "unchanged": np.isinf(after).sum(),
        "worst (dB)": f"{after.min():.1f}",
    }


def grid(folder: Path) -> Iterator[Row]:
    photos = scenes(folder)
    for task, noise, kind in product(TASKS, damage.NOISES, damage.FORMATS):
        if (task, noise, kind) == ("denoising", "clean", "PNG"):
            continue  # Nothing is damaged.
        (degrade, A), pairs = TASKS[task], []
        for seed, scene in enumerate(photos):
            y = damage.NOISES[noise](degrade(scene), np.random.default_rng(seed))
            pairs.append(scores(saved(y, damage.FORMATS[kind]), framed(scene), A))
        yield {"task": task, "noise": noise, "file": kind} | summary(pairs)


def reductions(folder: Path) -> Iterator[Row]:
    photos = [framed(scene) for scene in scenes(folder)]
    for factor, kernel in product((2, 4), REDUCTIONS):
        pairs = (scores(resized(x, 1 / factor, kernel), x, Downsample(factor)) for x in photos)
        yield {"scale": factor, "reduced by": kernel.name.lower()} | summary(pairs)


def blind(folder: Path) -> Iterator[Row]:
    photos = scenes(folder)
    for width in 0, 1, 1.5, 2, 3:
        found, told, untold = [], [], []
        for scene in photos:
            y, x = saved(gaussian_blur(scene, width), 90), framed(scene)
            found.append(irkit.estimate_blur(as_tensor(y)))
            untold.append(scores(y, x, Blur(kernels.gaussian(found[-1]))))
            told.append(scores(y, x, Blur(kernels.gaussian(width)) if width else Identity()))
        estimates = f"{np.median(found):.2f} ({min(found):.2f} to {max(found):.2f})"
        row: Row = {"blur (px)": width, "estimate": estimates} | summary(untold)
        yield row | {"mean gain if told": summary(told)["mean gain"]}


TABLES = {table.__name__: table for table in (camera, jpeg, clean, grid, reductions, blind)}

if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder", type=Path, help="PolyU's pairs for camera, Classic5 for jpeg, else Kodak"
    )
    parser.add_argument("tables", nargs="+", choices=TABLES)
    args = parser.parse_args()
    for name in args.tables:
        write_table(f"real-{name}", TABLES[name](args.folder))
