"""Plain statistics that settle what the estimator's network cannot tell from a few patches."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from irkit.utils.filters import fine_detail


def is_drawn(patches: Tensor) -> bool:
    """Whether most pixels equal their neighbours, as in a screenshot. Noise would not let them."""
    busy = patches[(patches != patches[..., :1, :1]).flatten(1).any(1)]
    if len(busy) == 0 or min(busy.shape[2:]) < 2:
        return True
    equal = sum((busy.diff(dim=dim) == 0).all(1).float().mean((1, 2)) for dim in (2, 3)) / 2
    return float(torch.as_tensor(equal).median()) > 0.45


def find_tone(patches: Tensor) -> Tensor | None:
    """In a toned print, whose grain has the print's colour, how each channel follows the grey."""
    if patches.shape[1] != 3 or (patches == patches[:, :1]).all():
        return None
    for x in patches - patches.mean((0, 2, 3), keepdim=True), fine_detail(patches):
        grey = x.mean(1, keepdim=True)
        tone = (x * grey).sum((0, 2, 3), keepdim=True) / (grey.square().sum() + 1e-20)
        if not (x - tone * grey).norm() < 0.13 * 3**0.5 * grey.norm():
            return None
    return tone[0]


def sharpest_edges(y: Tensor, width: float, keep: Tensor | None = None) -> float:
    """The blur of the sharpest strong edges of ``y``, ``(C, H, W)``, up to about ``width``.

    A step of height h under a Gaussian blur of width w has the slope h / (w √(2π)).
    """
    grey = y.mean(0, keepdim=True)
    for _ in range(2):  # Against noise. With the differences, this adds a variance of 4 / 3.
        grey = grey - fine_detail(grey)
    slope = torch.hypot(*torch.gradient(grey[0]))
    side = 2 * math.ceil(2 * width + 2) + 1

    def highest(x: Tensor) -> Tensor:
        rows = F.max_pool2d(x, (1, side), 1, (0, side // 2))
        return F.max_pool2d(rows, (side, 1), 1, (side // 2, 0))[0]

    height = highest(grey) + highest(-grey)
    if keep is not None:
        height = height * (highest(1.0 - keep[None].to(grey)) == 0)
    strong = height > 0.25 * height.max()
    widths = (height / (math.sqrt(2 * math.pi) * slope))[strong]
    if len(widths) == 0:
        return 0.0
    return math.sqrt(max(float(widths.kthvalue(min(len(widths), 40)).values) ** 2 - 4 / 3, 0))
