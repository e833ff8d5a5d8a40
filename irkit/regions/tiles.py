"""Restoring a large photo piece by piece, so that time follows the damage and memory the piece.

This works for operators that are local: each measured value depends on nearby pixels alone.

References:
    Cao et al. (2024), DeqIR, supplement, section C.7.
"""

import math
import statistics
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import cast

import torch
from torch import Tensor

from irkit.inputs.checking import TOLERANCE, Posed, pose
from irkit.operators import Mask, Operator
from irkit.operators.matrix import Shape
from irkit.regions.holes import boxes_around, surroundings
from irkit.result import Result
from irkit.utils.tensors import check_finite
from irkit.utils.tiles import Box, cover, feather, least_side

RAMP = 32  # Pixels over which one tile gives way to the next.
Solve = Callable[[Posed, int], Result]  # The number tells the pieces apart, for their seeds.
Shown = Callable[[list[Box]], Iterable[Box]]  # Reports progress.


@dataclass(frozen=True)
class Photo:
    """The measurement of one image of ``shape``, to be restored in pieces of side ``tile``."""

    y: Tensor
    A: Operator
    shape: Shape
    tile: int
    device: torch.device

    @property
    def size(self) -> tuple[int, int]:
        return self.shape[1], self.shape[2]

    @property
    def dead(self) -> int:
        """Near its inner edges, a tile wrongly takes the photo for mirrored. This much is lost."""
        return 8 + 2 * (self.A.reach or 0)

    def tiles(self) -> list[Box]:
        step = math.lcm(self.A.scale, 8)
        overlap = 2 * self.dead + RAMP
        most = max(self.tile, 3 * overlap) // step * step + step
        height, width = (least_side(length, most, overlap, step) for length in self.size)
        return cover(self.size, (height, width), overlap, step)

    def posed(self, box: Box, noise: float | None) -> Posed:
        y, A = box.shrunk(self.A.scale).of(self.y), self.A.cropped(box)
        return pose(y, A, noise, (self.shape[0], *box.size), self.device)

    def noise(self, given: float | None) -> float:
        """Check every piece, and return one level for all of them."""
        if isinstance(self.A, Mask) and not given:
            check_finite("y", self.y.where(self.A.keep.to(self.y.device), 0))
            return 0.0
        levels = [cast(float, self.posed(box, given).noise) for box in self.tiles()]
        return statistics.median(levels) if given is None else given


def in_tiles(photo: Photo, noise: float, solve: Solve, shown: Shown, *, project: bool) -> Result:
    """Restore overlapping tiles, each by itself, and blend them."""
    image, weights = photo.y.new_zeros(photo.shape), photo.y.new_zeros(photo.size)
    costs, boxes = [], photo.tiles()
    for number, box in enumerate(shown(boxes)):
        result = solve(photo.posed(box, noise), number)
        weight = feather(box, photo.size, RAMP, photo.dead).to(image)
        box.of(image).addcmul_(weight, result.image)
        box.of(weights).add_(weight)
        costs.append((result.network_calls, result.rounds, result.converged))
    image /= weights
    if project and noise == 0:
        costs.append((0, 0, any(_project(photo, image) for _ in range(8))))
    return _joined(image, costs, noise)


def around_holes(photo: Photo, keep: Tensor, solve: Solve, shown: Shown, least: int) -> Result:
    """Fill the holes box by box. What one box has filled is known to the next, so no seam shows."""
    known = keep.to(photo.y.device, copy=True)
    image, costs = photo.y.where(known, 0), []
    waiting = boxes_around(~known, photo.tile)
    for number, _ in enumerate(shown(list(waiting))):
        # Inside a very large hole, a box must wait until its neighbours give it something to go on.
        box = next(b for b in waiting if surroundings(b, photo.size).of(known).any())
        waiting.remove(box)
        view = surroundings(box, photo.size, least)
        result = solve(pose(view.of(image), Mask(view.of(known)), 0, None, photo.device), number)
        box.of(image).copy_(box.within(view).of(result.image).where(~box.of(known), box.of(image)))
        box.of(known).fill_(True)
        costs.append((result.network_calls, result.rounds, result.converged))
    return _joined(image, costs or [(0, 0, True)], 0.0)


def _project(photo: Photo, image: Tensor) -> bool:
    """Remove what blending has put between ``image`` and ``y``. True if there was nothing to.

    A tile's pseudo-inverse is right for a residual that stays away from its edges. Each tile takes
    its own share of the residual, and what spills over shrinks at every pass.
    """
    worst = 0.0
    for box, share in _shares(photo):
        problem = photo.posed(box, 0.0).problem
        x = box.of(image)[None].to(photo.device)
        miss = share.to(x) * (problem.y - problem.A(x))
        worst = max(worst, float(miss.abs().max()))
        if miss.abs().max() > TOLERANCE / 2:
            box.of(image).add_(problem.A.pinv(miss, TOLERANCE / 4)[0].to(image))
    return worst <= TOLERANCE / 2


def _shares(photo: Photo) -> Iterator[tuple[Box, Tensor]]:
    """Each tile, and which of its measured values it sees rightly."""
    for box in photo.tiles():
        small, scale = box.shrunk(photo.A.scale), photo.A.scale
        size = Box(0, 0, *photo.size).shrunk(scale).size
        yield box, feather(small, size, 1, (photo.dead + RAMP // 2) // scale - 1) > 0


def _joined(image: Tensor, costs: list[tuple[int, int, bool]], noise: float) -> Result:
    """Each pixel went through the network as often as its own piece did."""
    calls, rounds, converged = zip(*costs, strict=True)
    return Result(image, max(calls), max(rounds), all(converged), noise)
