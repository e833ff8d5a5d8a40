"""Enlarging a picture that was downsampled without an antialiasing filter."""

import torch.nn.functional as F
from torch import Tensor

from irkit.utils.tiles import map_tiles, partition


def antialiased(y: Tensor, aliasing: float) -> Tensor:
    """Roughly what an antialiasing filter would have made of ``y``, ``(C, H, W)``.

    Enlarging undoes that filter, and so would exaggerate the false detail of a picture that never
    met it. The best that can be done with point samples is to interpolate them, and filter that.
    """
    # The reading is a mean over what might have happened, and too little costs more than too much.
    # Past 1 it also softens the half-pixel shift that nearest-neighbour reduction leaves.
    weight = min(5 * aliasing - 0.1, 1.15)
    if weight <= 0:
        return y

    def filtered(tile: Tensor) -> Tensor:
        large = F.interpolate(tile[None], scale_factor=3, mode="bicubic", antialias=True)
        return tile.lerp(
            F.interpolate(large, tile.shape[1:], mode="bicubic", antialias=True)[0], weight
        )

    return map_tiles(filtered, y, partition((y.shape[1], y.shape[2]), 512), halo=8)
