"""Restoring a measurement whose noise is white: whole, or in pieces if it is large."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor

from irkit.api.plausibility import is_plausible
from irkit.api.solving import Restorer
from irkit.inputs.checking import Posed, check_size, image_space, pose
from irkit.inputs.noise_level import NoiseLevel, noise_levels
from irkit.io.reading import MAX_FILE_PIXELS
from irkit.operators import Mask, Operator
from irkit.regions.tiles import Photo, around_holes, in_tiles
from irkit.result import Result
from irkit.utils.checks import whole_number
from irkit.utils.hardware import choose_device
from irkit.utils.progress import with_progress
from irkit.utils.streams import Seed, seeds_for


class WhiteNoise:
    """A checked measurement. The arguments are those of :func:`irkit.restore`.

    Attributes:
        whole: The problem, unless it is too large to restore at once.
        photos: If it is, each image with its noise level.
    """

    def __init__(
        self,
        y: Tensor,
        A: Operator,
        noise: NoiseLevel | None,
        shape: Sequence[int] | None,
        device: str | torch.device | None,
        tile: int,
    ) -> None:
        self.y, self.A = y, A
        self.whole: Posed | None = None
        self.photos: list[tuple[Photo, float]] = []
        if not needs_pieces(y, A, shape, tile):
            self.whole = pose(y, A, noise, shape, device)
            return
        batch, final = y.detach().reshape(-1, *y.shape[-3:]), image_space(y, A, shape).shape
        levels = [None] * len(batch) if noise is None else noise_levels(noise, len(batch)).tolist()
        for row, (one, level) in enumerate(zip(batch, levels, strict=True)):
            photo = Photo(one, A.for_rows([row]), final, tile, choose_device(device))
            self.photos.append((photo, photo.noise(level)))

    def check(self, restorer: Restorer) -> None:
        """Refuse a method, solver or prior that does not suit it, with no network call."""
        for photo, level in self.photos[:1]:
            restorer.check(photo.posed(photo.tiles()[0], level))
        if self.whole:
            restorer.check(self.whole)

    def restore(self, restorer: Restorer, seed: Seed, *, progress: bool) -> Result:
        if self.whole:
            result = restorer(self.whole, seeds_for(seed, len(self.whole.grey)), progress=progress)
        else:
            seeded = zip(self.photos, seeds_for(seed, len(self.photos)), strict=True)
            each = [_in_pieces(restorer, *photo, own, progress=progress) for photo, own in seeded]
            result = each[0] if self.y.ndim == 3 else Result.stacked(each)
        return replace(result, plausible=is_plausible(result.image, self.y, self.A))


def needs_pieces(y: Tensor, A: Operator, shape: Sequence[int] | None, tile: int) -> bool:
    """Whether the images behind ``y`` are restored in pieces. Too large ones are refused."""
    space, tile = image_space(y, A, shape), whole_number("tile", tile, 128)
    if space.shape[1] * space.shape[2] > MAX_FILE_PIXELS:
        raise ValueError(
            f"The restored image would be {space.shape[1]}×{space.shape[2]}, past the limit of "
            f"{MAX_FILE_PIXELS // 10**6} megapixels. Restore a crop, or use a smaller scale."
        )
    count = len(y) if y.ndim == 4 else 1
    for part in A.parts():
        if isinstance(part, Mask) and part.per_image and len(part.keep) != count:
            raise ValueError(
                f"Got {len(part.keep)} masks for {count} image(s). Give one for each, or one."
            )
    if A.reach is None:
        check_size(space)
        return False
    # Around holes, pieces save time long before they are needed to save memory.
    return max(space.shape[1:]) > (min(tile, 512) if isinstance(A, Mask) else tile * 4 // 3)


def _in_pieces(
    restorer: Restorer, photo: Photo, noise: float, seed: int, *, progress: bool
) -> Result:
    def solve(posed: Posed, number: int) -> Result:
        return restorer(posed, [seed + (number << 32)])

    shown = partial(with_progress, "Restoring in pieces", shown=progress)
    if isinstance(photo.A, Mask) and noise == 0:
        least = max(restorer.prior.size or (0,))
        return around_holes(photo, photo.A.keep.view(photo.size), solve, shown, least)
    return in_tiles(photo, noise, solve, shown, project=restorer.method.projects)
