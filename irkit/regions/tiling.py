"""Restoring a large photo region by region, so that time follows the damage and memory the tile.

This works for operators that are local: each measured value depends on nearby pixels alone.

References:
    Cao et al. (2024), DeqIR, supplement, section C.7.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import cast

from torch import Tensor

from irkit.inputs.checking import Input
from irkit.operators import Mask
from irkit.operators.matrix import TOLERANCE
from irkit.regions.holes import boxes_around, surroundings
from irkit.result import Result
from irkit.utils.progress import with_progress
from irkit.utils.tiles import Box, blend, cover, feather, least_side

TILE = 768
RAMP = 32  # Pixels over which one tile gives way to the next.
STRIDE = 2**32  # Between the seeds of regions, so that they are no other image's.
LABEL = "Restoring in pieces"
Solve = Callable[[Input, Sequence[float], Sequence[int]], Result]  # With noise levels and seeds.


def is_large(given: Input, tile: int) -> bool:
    """Whether the images of ``given`` are restored in regions."""
    # Around holes, regions save time long before they are needed to save memory.
    longest = min(tile, 512) if isinstance(given.A, Mask) else tile * 4 // 3
    return given.A.reach is not None and max(given.size) > longest


def around_holes(
    solve: Solve, given: Input, seed: int, tile: int, min_side: int, progress: bool
) -> Result:
    """Fill one image's holes box by box. Each box knows what the last filled, so no seam shows.

    No region has a side below ``min_side``.
    """
    known = cast(Mask, given.A).keep.view(given.size).to(given.y.device, copy=True)
    image, results = given.y.where(known, 0), list[Result]()
    for number, box in enumerate(with_progress(LABEL, _from_the_rim(known, tile), shown=progress)):
        view = surroundings(box, given.size, min_side)
        region = replace(given.cropped(view), y=view.of(image), A=Mask(view.of(known)))
        result = solve(region, [0.0], [seed + number * STRIDE])
        box.of(image).copy_(box.within(view).of(result.image).where(~box.of(known), box.of(image)))
        box.of(known).fill_(True)
        results.append(replace(result, image=image))
    return replace(Result.from_parts(results, image), noise=[0.0])


def in_tiles(
    solve: Solve, given: Input, level: float, seed: int, tile: int, project: bool, progress: bool
) -> Result:
    """Restore overlapping tiles of one image, each by itself, and blend them."""
    image, results = given.y.new_zeros(1, *given.space.shape), []
    boxes = tiles(given, tile)

    def pieces() -> Iterator[tuple[Box, Tensor]]:
        for number, box in enumerate(with_progress(LABEL, boxes, shown=progress)):
            result = solve(given.cropped(box), [level], [seed + number * STRIDE])
            results.append(replace(result, image=image))  # Only its costs are kept.
            yield box, result.image

    blend(pieces(), image, RAMP, _halo(given))
    if project and level == 0 and not _project(given, boxes, image):
        results[0] = replace(results[0], converged=False)
    return replace(Result.from_parts(results, image), noise=[level])


def tiles(given: Input, tile: int) -> list[Box]:
    """Overlapping boxes of about this side that cover the image."""
    step, overlap = math.lcm(given.A.scale, 8), 2 * _halo(given) + RAMP
    most = max(tile, 3 * overlap) // step * step + step
    height, width = (least_side(length, most, overlap, step) for length in given.size)
    return cover(given.size, (height, width), overlap, step)


def _halo(given: Input) -> int:
    """Near its inner edges, a tile wrongly takes the photo for mirrored. This much is dropped."""
    return 8 + 2 * (given.A.reach or 0)


def _from_the_rim(known: Tensor, tile: int) -> list[Box]:
    """The boxes around the holes. In a very large hole, a box waits until it has known pixels."""
    known, waiting, order = known.clone(), boxes_around(~known, tile), []
    size = known.shape[0], known.shape[1]
    while waiting:
        order.append(next(box for box in waiting if surroundings(box, size).of(known).any()))
        waiting.remove(order[-1])
        order[-1].of(known).fill_(True)
    return order


def _project(given: Input, boxes: list[Box], image: Tensor, passes: int = 8) -> bool:
    """Remove what blending has put between ``image`` and ``y``. True if that succeeds.

    A tile's pseudo-inverse is right for a residual that stays away from its edges. Each tile takes
    that part of the residual, and what spills over shrinks at every pass.
    """
    worst, scale = 0.0, given.A.scale
    size = Box(0, 0, *given.size).shrunk(scale).size
    for box in boxes:
        region, x = given.cropped(box), box.of(image).to(given.space.device)
        inner = feather(box.shrunk(scale), size, 1, (_halo(given) + RAMP // 2) // scale - 1) > 0
        A = region.A.matrix(region.space)
        residual = inner.to(x) * (region.visible() - A(x))
        worst = max(worst, float(residual.abs().max()))
        if residual.abs().max() > TOLERANCE / 2:
            box.of(image).add_(A.pinv(residual, TOLERANCE / 4).to(image))
    return worst <= TOLERANCE / 2 or (passes > 1 and _project(given, boxes, image, passes - 1))
