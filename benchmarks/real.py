"""Default settings on photos that other software has damaged, and saved as JPEG."""

import io
from collections.abc import Callable, Iterator
from pathlib import Path

import torch
from PIL import Image, ImageFilter
from torch import Tensor

import irkit
from benchmarks.common import Row, kodak_parser, write_table
from irkit.images import decode, find_images
from irkit.metrics import psnr
from irkit.operators import Blur, Downsample, Operator, kernels

LANCZOS, BICUBIC = Image.Resampling.LANCZOS, Image.Resampling.BICUBIC
DAMAGE: dict[str, tuple[Callable[[Image.Image], Image.Image], Operator]] = {
    "Lanczos reduction by 2": (lambda photo: photo.resize((192, 192), LANCZOS), Downsample(2)),
    "Lanczos reduction by 4": (lambda photo: photo.resize((96, 96), LANCZOS), Downsample(4)),
    "Gaussian blur of 2 px": (
        lambda photo: photo.filter(ImageFilter.GaussianBlur(2)),
        Blur(kernels.gaussian(2)),
    ),
}


def saved(photo: Image.Image, kind: str) -> io.BytesIO:
    file = io.BytesIO()
    photo.save(file, kind, quality=85)
    return file


def loaded(file: io.BytesIO) -> Tensor:
    return decode(file.getvalue(), "the photo").colour


def rows(folder: Path) -> Iterator[Row]:
    photos = [Image.open(path).crop((64, 64, 448, 448)) for path in find_images(folder)]
    for name, (damage, A) in DAMAGE.items():
        scores = []
        for photo in photos:
            jpeg, x = saved(damage(photo), "JPEG"), loaded(saved(photo, "PNG"))
            enlarged = loaded(saved(Image.open(jpeg).resize(photo.size, BICUBIC), "PNG"))
            restored = irkit.restore(loaded(jpeg), A, progress=False).image
            scores.append([psnr(enlarged, x), psnr(restored, x)])
        before, after = torch.tensor(scores).T
        yield {
            "damage": name,
            "input (dB)": f"{before.mean():.2f}",
            "restored (dB)": f"{after.mean():.2f}",
            "photos improved": f"{int((after > before).sum())} of {len(photos)}",
            "least gain (dB)": f"{(after - before).min():+.2f}",
        }


if __name__ == "__main__":
    write_table("real", rows(kodak_parser(__doc__).parse_args().folder))
