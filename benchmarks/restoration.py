"""The quality of restoration on Kodak-256, beside the measurement itself."""

from collections.abc import Iterator
from pathlib import Path

import torch.nn.functional as F

import irkit
from benchmarks.common import central_squares, kodak_parser, write_table
from irkit.metrics import psnr
from irkit.operators import Blur, Downsample, Mask, kernels, masks


def rows(folder: Path) -> Iterator[dict[str, object]]:
    x = central_squares(folder, size=256)
    seeds = range(len(x))
    tasks = {
        "4× bicubic SR": (Downsample(4), 0.0),
        "text inpainting": (Mask(masks.text(256, 256)), 0.0),
        "Gaussian blur of 2 px, noise 0.05": (Blur(kernels.gaussian(2)), 0.05),
    }
    for name, (A, noise) in tasks.items():
        y = irkit.degrade(x, A, noise=noise, seed=seeds)
        before = F.interpolate(y, 256, mode="bicubic")  # The identity, unless y is smaller.
        after = irkit.restore(y, A, noise=noise, seed=seeds, progress=False).image
        scores = psnr(before, x), psnr(after, x)
        slopes = [image.clamp(0, 1).diff().square().mean().sqrt() for image in (before, after, x)]
        yield {
            "task": name,
            "input (dB)": f"{scores[0].mean():.2f}",
            "restored (dB)": f"{scores[1].mean():.2f}",
            "photos improved": f"{int((scores[1] > scores[0]).sum())} of {len(x)}",
            "input's sharpness": f"{slopes[0] / slopes[2]:.2f}",
            "result's sharpness": f"{slopes[1] / slopes[2]:.2f}",
        }


if __name__ == "__main__":
    write_table("restoration", rows(kodak_parser(__doc__).parse_args().folder))
