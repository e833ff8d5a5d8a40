"""Covering an image with overlapping tiles, and weights that hide their seams."""

import math
from collections.abc import Callable, Iterable
from itertools import product
from typing import NamedTuple

import torch
from torch import Tensor


class Box(NamedTuple):
    """Rows from ``top`` up to ``bottom``, and columns from ``left`` up to ``right``."""

    top: int
    left: int
    bottom: int
    right: int

    @property
    def size(self) -> tuple[int, int]:
        return self.bottom - self.top, self.right - self.left

    def of(self, x: Tensor) -> Tensor:
        """A view of this part of ``x``."""
        return x[..., self.top : self.bottom, self.left : self.right]

    def shrunk(self, factor: int) -> "Box":
        """The same place in an image that is ``factor`` times smaller."""
        return Box(*(math.ceil(edge / factor) for edge in self))

    def within(self, outer: "Box") -> "Box":
        """This box, counted from the corner of ``outer``."""
        return Box(*(a - b for a, b in zip(self, outer[:2] * 2, strict=True)))

    def grown(self, margin: int, size: tuple[int, int]) -> "Box":
        """This box with a ``margin``, as far as an image of ``size`` reaches."""
        top, left = (max(0, edge - margin) for edge in self[:2])
        return Box(top, left, min(size[0], self.bottom + margin), min(size[1], self.right + margin))


def partition(size: tuple[int, int], side: int) -> list[Box]:
    """Squares that do not overlap, cut short at the far edges of an image of ``size``."""
    corners = product(*(range(0, length, side) for length in size))
    return [Box(top, left, top + side, left + side).grown(0, size) for top, left in corners]


def blend(pieces: Iterable[tuple[Box, Tensor]], zeros: Tensor, ramp: int, dead: int = 0) -> Tensor:
    """Fill ``zeros`` with the weighted mean of overlapping pieces. See :func:`feather`."""
    size = zeros.shape[-2], zeros.shape[-1]
    weights = zeros.new_zeros(size)
    for box, piece in pieces:
        weight = feather(box, size, ramp, dead).to(zeros, non_blocking=True)
        box.of(zeros).addcmul_(weight, piece.to(zeros))
        box.of(weights).add_(weight)
    return zeros.div_(weights)


def map_tiles(
    function: Callable[[Tensor], Tensor], x: Tensor, boxes: Iterable[Box], halo: int
) -> Tensor:
    """``function(x)`` box by box, for a function that looks no farther than ``halo`` pixels."""
    views = (box.grown(halo, (x.shape[-2], x.shape[-1])) for box in boxes)
    return blend(((view, function(view.of(x))) for view in views), torch.zeros_like(x), 1, halo)


def cover(size: tuple[int, int], tile: tuple[int, int], overlap: int, step: int = 1) -> list[Box]:
    """The fewest tiles that cover ``size`` and share at least ``overlap`` with each neighbour.

    They start at multiples of ``step``, so the last of a row may be larger by less than that.
    """
    rows, columns = (_spans(*axis, overlap, step) for axis in zip(size, tile, strict=True))
    return [Box(t, left, b, right) for (t, b), (left, right) in product(rows, columns)]


def least_side(length: int, most: int, overlap: int, step: int) -> int:
    """The shortest tile that covers ``length`` with no more tiles than the ``most`` long one."""
    count = len(_spans(length, most, overlap, step))
    return min(most, math.ceil(((length - overlap) / count + overlap) / step + 1) * step)


def feather(box: Box, size: tuple[int, int], ramp: int, dead: int = 0) -> Tensor:
    """A tile's weight: 0 for ``dead`` pixels from each inner edge, then rising over ``ramp``."""
    axes = []
    for start, end, length in zip(box[:2], box[2:], size, strict=True):
        at = torch.arange(start, end) + 0.5
        inside = torch.minimum(at - start + 1e9 * (start == 0), end - at + 1e9 * (end == length))
        axes.append(((inside - dead) / ramp).clamp(0, 1))
    return torch.outer(*axes)


def _spans(length: int, tile: int, overlap: int, step: int) -> list[tuple[int, int]]:
    slack = (length - tile) // step  # In steps, from the first tile's start to the last one's.
    if slack <= 0:
        return [(0, length)]
    gaps = math.ceil(slack / max(1, (tile - overlap) // step))
    starts = [slack * i // gaps * step for i in range(gaps + 1)]
    return [(start, start + tile) for start in starts[:-1]] + [(starts[-1], length)]
