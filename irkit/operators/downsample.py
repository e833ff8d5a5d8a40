"""Shrinking an image, which super-resolution undoes."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from irkit.operators.base import Operator
from irkit.operators.matrix import Matrix, OrthogonalRows
from irkit.operators.separable import axis_matrix, separable
from irkit.utils.checks import choice, whole_number
from irkit.utils.space import Shape, Space


class Downsample(Operator):
    """Shrink each side by a whole ``factor`` from 2 to 16.

    ``kernel="bicubic"`` is the antialiased Keys cubic, with the image mirrored at its edges.
    ``kernel="average"`` is the mean of each cell. Nothing is cropped: a side that ``factor`` does
    not divide is rounded up, and going back to it needs ``shape=``.
    """

    def __init__(self, factor: int, kernel: str = "bicubic") -> None:
        self.factor = whole_number("The scale factor", factor, 2, 16)
        self.kernel = choice("kernel", kernel, ("bicubic", "average"))
        self.scale, self.reach = self.factor, 2 * self.factor * (kernel == "bicubic")
        super().__init__(factor=self.factor, kernel=kernel)

    def measurement_shape(self, space: Space) -> Shape:
        return space.shape[0], *(math.ceil(side / self.factor) for side in space.shape[1:])

    def image_shape(self, measurement: Shape) -> Shape:
        channels, height, width = super().image_shape(measurement)
        return channels, height * self.factor, width * self.factor

    def _build(self, space: Space) -> Matrix:
        if self.kernel == "average":
            return _average(self.factor, space)
        A_v, A_h = (_bicubic(self.factor, side) for side in space.shape[1:])
        return separable(A_v, A_h, space)


def _average(r: int, space: Space) -> Matrix:
    height, width = space.shape[1:]

    def cell_sums(x: Tensor) -> Tensor:
        sums = F.avg_pool2d(x.reshape(-1, 1, height, width), r, ceil_mode=True, divisor_override=1)
        return sums.view(*x.shape[:-2], *sums.shape[-2:])

    def spread(y: Tensor) -> Tensor:
        return y.repeat_interleave(r, -1).repeat_interleave(r, -2)[..., :height, :width]

    count = cell_sums(space.ones()[0])  # Cells at the far edges may be cut short.
    return OrthogonalRows(
        lambda x: cell_sums(x) / count, lambda y: spread(y / count), count.rsqrt(), disjoint=True
    )


def _bicubic(r: int, size: int) -> Tensor:
    offsets = torch.arange(-2 * r, 3 * r)
    d = (offsets.double() - (r - 1) / 2).abs() / r  # Distance from the cell's centre, in cells.
    near, far = (1.5 * d - 2.5) * d**2 + 1, ((2.5 - 0.5 * d) * d - 4) * d + 2
    weights = torch.where(d < 1, near, far) * (d < 2)
    positions = torch.arange(0, size, r)[:, None] + offsets
    return axis_matrix(positions, weights / weights.sum(), size, "reflect")
