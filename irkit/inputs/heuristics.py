"""Plain statistics that settle what the estimator's network cannot tell from a few patches."""

import torch
from torch import Tensor

from irkit.inputs.jpeg import BLOCK
from irkit.utils.colour import is_grey
from irkit.utils.filters import fine_detail, squares


def is_drawn(patches: Tensor) -> bool:
    """Whether most pixels equal their neighbours, as in a screenshot. Noise would not let them."""
    # In squares of this size, JPEG leaves either nothing or ringing all over.
    side = min(BLOCK, *patches.shape[2:])
    blocks = squares(patches, side)
    busy = blocks[(blocks != blocks[..., :1, :1]).flatten(1).any(1)]
    if len(busy) == 0 or side < 2:
        return True
    equal = sum((busy.diff(dim=dim) == 0).all(1).float().mean((1, 2)) for dim in (2, 3)) / 2
    return float(torch.as_tensor(equal).median()) > 0.45


def find_tone(patches: Tensor) -> Tensor | None:
    """In a toned print, whose grain has the print's colour, how each channel follows the grey."""
    if patches.shape[1] != 3 or is_grey(patches):
        return None
    for x in patches - patches.mean((0, 2, 3), keepdim=True), fine_detail(patches):
        grey = x.mean(1, keepdim=True)
        tone = (x * grey).sum((0, 2, 3), keepdim=True) / (grey.square().sum() + 1e-20)
        if not (x - tone * grey).norm() < 0.13 * 3**0.5 * grey.norm():
            return None
    return tone[0]
