"""Cut-outs: a transparent pixel has a colour too, but an arbitrary one that must not count."""

import torch
import torch.nn.functional as F
from torch import Tensor


def fill_hidden(colour: Tensor, opacity: Tensor | None) -> Tensor:
    """Replace the colours of wholly transparent pixels by a smooth continuation of the others.

    Each takes its colour from a copy of half the size, which is filled in the same way.

    Args:
        colour: ``(C, H, W)``. It is returned itself if nothing is hidden.
        opacity: ``(1, H, W)``, the weight of each pixel in the smaller copy.

    References:
        The pull-push algorithm of Gortler et al. (1996), The Lumigraph.
    """
    if opacity is None or opacity.min() > 0:
        return colour
    if not opacity.any():
        return torch.zeros_like(colour)
    weight = F.avg_pool2d(opacity, 2, ceil_mode=True)
    half = F.avg_pool2d(colour * opacity, 2, ceil_mode=True) / weight.where(weight > 0, 1)
    filled = F.interpolate(fill_hidden(half, weight)[None], colour.shape[1:], mode="bilinear")[0]
    return torch.where(opacity > 0, colour, filled, out=filled)
