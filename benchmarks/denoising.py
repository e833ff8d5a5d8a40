"""The bundled prior as a denoiser, under FFDNet's protocol."""

from collections.abc import Iterator
from pathlib import Path

import torch
from torchvision.transforms.functional import center_crop

import irkit
from benchmarks.common import kodak_parser, write_table
from irkit.io.reading import find_images
from irkit.metrics import psnr
from irkit.operators import Identity
from irkit.utils.space import Space

# From the result table in FFDNet's repository (Zhang, Zuo and Zhang 2018).
PUBLISHED = {25: (31.68, 32.13), 50: (28.46, 28.98)}


@torch.no_grad()
def rows(folder: Path) -> Iterator[dict[str, object]]:
    x = torch.stack([center_crop(irkit.load_image(path), 500) for path in find_images(folder)])
    for sigma, (cbm3d, ffdnet) in PUBLISHED.items():
        y = irkit.degrade(x, Identity(), noise=sigma / 255, seed=range(len(x)))
        row: dict[str, object] = {"noise (of 255)": sigma}
        for precision in ("float32", "bfloat16"):
            prior = irkit.load_prior("tiny").prepared(Space((3, 500, 500)), precision)
            estimate = (prior.denoise(2 * y - 1, torch.tensor(2 * sigma / 255)) + 1) / 2
            row[f"tiny, {precision}"] = f"{psnr((estimate * 255).round() / 255, x).mean():.2f}"
        yield row | {"FFDNet (published)": ffdnet, "CBM3D (published)": cbm3d}


if __name__ == "__main__":
    write_table("denoising", rows(kodak_parser(__doc__).parse_args().folder))
