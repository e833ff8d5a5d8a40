"""Finding the boxes that are worth restoring when only part of a photo is missing."""

import math
from collections.abc import Iterator

import numpy as np
import torch.nn.functional as F
from torch import Tensor

from irkit.utils.tiles import Box

CELL = 16  # Holes are located to this many pixels.
MARGIN = 32  # Of known pixels around them, which is all that the result visibly depends on.
OVERHEAD = 128**2  # What one more box costs, in pixels.
ROUND = 64  # Sides are multiples of this: any U-Net takes them, and few sizes need setting up.


def boxes_around(hole: Tensor, tile: int) -> list[Box]:
    """Boxes that hold all of ``hole``, at about the least total area once they have margins.

    A box is halved wherever its halves, each drawn tight again, cost less. So a long scratch
    becomes a chain of small boxes, while a solid hole stays whole if it fits in a ``tile``.
    """
    cells = F.max_pool2d(hole.cpu()[None].byte(), CELL, ceil_mode=True)[0].numpy()
    size = hole.shape[0], hole.shape[1]

    def best(box: Box) -> tuple[float, list[Box]]:
        part = cells[box.top : box.bottom, box.left : box.right]
        if not part.any():
            return 0, []
        rows, columns = np.flatnonzero(part.any(1)), np.flatnonzero(part.any(0))
        top, left = box.top + int(rows[0]), box.left + int(columns[0])
        box = Box(top, left, box.top + int(rows[-1]) + 1, box.left + int(columns[-1]) + 1)
        pixels = Box(*(CELL * edge for edge in box)).grown(0, size)
        sides = surroundings(pixels, size).size
        cost = math.prod(sides) + OVERHEAD if max(sides) <= tile else math.inf
        if max(box.size) <= 4:
            return math.prod(sides) + OVERHEAD, [pixels]
        (a, first), (b, second) = map(best, _halves(box))
        return (cost, [pixels]) if cost <= a + b else (a + b, first + second)

    return best(Box(0, 0, *cells.shape))[1]


def surroundings(box: Box, size: tuple[int, int], min_side: int = 0) -> Box:
    """``box`` with its margin, and sides of at least ``min_side``, moved inside the image."""
    starts, ends = [], []
    for start, end, length in zip(box[:2], box[2:], size, strict=True):
        side = min(length, max(min_side, math.ceil((end - start + 2 * MARGIN) / ROUND) * ROUND))
        starts.append(min(max(0, (start + end - side) // 2), length - side))
        ends.append(starts[-1] + side)
    return Box(*starts, *ends)


def _halves(box: Box) -> Iterator[Box]:
    height, width = box.size
    if height >= width:
        yield box._replace(bottom=box.top + height // 2)
        yield box._replace(top=box.top + height // 2)
    else:
        yield box._replace(right=box.left + width // 2)
        yield box._replace(left=box.left + width // 2)
