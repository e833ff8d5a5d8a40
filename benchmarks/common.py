"""What the benchmarks share: the test photos, and writing a table."""

import csv
from argparse import ArgumentParser
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from irkit.images import find_images

DATA = Path(__file__).parent.parent / "data"


def kodak_parser(description: str | None) -> ArgumentParser:
    parser = ArgumentParser(description=description)
    parser.add_argument("folder", type=Path, help="folder of the 24 Kodak photos")
    return parser


def central_squares(
    folder: Path, *, crop: int | None = None, size: int | None = None, count: int | None = None
) -> Tensor:
    """Each photo's central square: ``crop`` pixels of it or all, resized to ``size`` if given."""
    squares = []
    for path in find_images(folder)[:count]:
        photo = Image.open(path).convert("RGB")
        side = crop or min(photo.size)
        left, top = (photo.width - side) // 2, (photo.height - side) // 2
        square = photo.crop((left, top, left + side, top + side))
        square = square.resize((size or side,) * 2, Image.Resampling.BICUBIC)
        squares.append(torch.from_numpy(np.array(square)).permute(2, 0, 1) / 255)
    return torch.stack(squares)


def megabytes(field: str) -> int:
    """This process's memory: ``"VmRSS"`` now, or ``"VmHWM"`` at its peak (Linux only)."""
    return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0]) // 1024


def write_table(name: str, rows: Iterable[Mapping[str, object]]) -> None:
    """Print the rows as they come, then write them to ``data/name.csv``."""
    table = []
    for row in rows:
        print(*row.values(), sep=" | ", flush=True)
        table.append(row)
    with (DATA / f"{name}.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(table[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(table)
