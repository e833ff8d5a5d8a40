"""Time and memory of the command line on large photos. Run it on an idle machine (Linux only)."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from benchmarks.common import Row, command, kodak_parser, write_table
from irkit.io.reading import find_images


def mosaic(folder: Path) -> Image.Image:
    """The wide Kodak photos side by side, to 4000×3000 pixels."""
    wide = [np.array(p) for p in map(Image.open, find_images(folder)) if p.width > p.height]
    rows = [np.hstack([wide[(6 * i + j) % len(wide)] for j in range(6)]) for i in range(6)]
    return Image.fromarray(np.vstack(rows)[:3000, :4000])


def rows(folder: Path, scratch: Path) -> Iterator[Row]:
    whole, mask = mosaic(folder), Image.new("L", (4000, 3000))
    ImageDraw.Draw(mask).line([(1500, 1200), (1900, 1500)], fill=255, width=5)
    mask.save(scratch / "mask.png")
    cases: list[tuple[str, tuple[int, int], list[object]]] = [
        ("inpainting, text all over", (1265, 949), ["inpaint", "--mask", "text"]),
        ("inpainting, text all over", (4000, 3000), ["inpaint", "--mask", "text"]),
        ("inpainting, one scratch", (4000, 3000), ["inpaint", "--mask", scratch / "mask.png"]),
        ("4× SR", (316, 237), ["sr", "--scale", 4]),
        ("4× SR", (1000, 750), ["sr", "--scale", 4]),
        ("denoising", (4000, 3000), ["denoise"]),
        ("deblurring", (1265, 949), ["deblur", "--blur", 2]),
        ("deblurring", (4000, 3000), ["deblur", "--blur", 2]),
    ]
    for name, (width, height), task in cases:
        photo = whole.crop((0, 0, width, height))
        photo = photo.filter(ImageFilter.GaussianBlur(2)) if "deblur" in task else photo
        photo.save(scratch / "in.jpg", quality=90)
        files = [scratch / "in.jpg", "-o", scratch / "out.png"]
        time, peak = command(["restore", *files, "-q", "--task", *task])
        yield {
            "task": name,
            "input": f"{width}×{height}",
            "time (s)": f"{time:.0f}",
            "peak memory (MB)": peak,
        }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as place:
        write_table("large", rows(kodak_parser(__doc__).parse_args().folder, Path(place)))
