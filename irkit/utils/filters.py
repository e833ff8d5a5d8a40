"""Smoothing images, and filling their gaps smoothly."""

import torch.nn.functional as F
from torch import Tensor


def local_mean(x: Tensor, side: int) -> Tensor:
    """The mean over a square of odd ``side`` around each pixel of ``x``, ``(..., H, W)``."""
    sums = _padded(x, side // 2)
    for dim in -2, -1:
        first, *others = (sums.narrow(dim, start, x.shape[dim]) for start in range(side))
        sums = first.clone()
        for other in others:
            sums += other
    return sums.div_(side**2)


def fine_detail(x: Tensor) -> Tensor:
    """What a 3 × 3 binomial filter removes from ``x``, ``(..., H, W)``."""
    sums = _padded(x, 1)
    for _ in range(2):
        sums = sums[..., 1:, :] + sums[..., :-1, :]
        sums = sums[..., 1:] + sums[..., :-1]
    return x.sub(sums, alpha=1 / 16)


def squares(x: Tensor, side: int) -> Tensor:
    """The whole squares of ``side`` pixels that the batch ``x`` can be cut into, as a batch."""
    return x.unfold(2, side, side).unfold(3, side, side).permute(0, 2, 3, 1, 4, 5).flatten(0, 2)


def pull_push(weighted: Tensor, weights: Tensor, sweeps: int = 6) -> Tensor:
    """Interpolate between the known pixels of a batch, with no value beyond their range.

    Gaps take their values from a copy of half the size, which is filled in the same way.

    Args:
        weighted: The pixels times their ``weights``, ``(B, C, H, W)``.
        weights: From 0 for a pixel that is unknown to 1.
        sweeps: Of smoothing at each size. More come closer to a membrane over each gap.

    References:
        Gortler et al. (1996), The Lumigraph.
    """
    known = weighted / weights.clamp(min=1e-12)
    if max(known.shape[-2:]) == 1:
        return known
    half, half_weights = (F.avg_pool2d(x, 2, ceil_mode=True) for x in (weighted, weights))
    x = F.interpolate(pull_push(half, half_weights, sweeps), known.shape[-2:], mode="bilinear")
    trust = (4 * weights).clamp(max=1)
    for _ in range(sweeps):
        x = (x - fine_detail(x)).lerp_(known, trust)
    return x.lerp_(known, trust)


def fill_hidden(colour: Tensor, opacity: Tensor | None) -> Tensor:
    """Replace the colours of wholly transparent pixels by a smooth continuation of the others.

    Args:
        colour: ``(C, H, W)``. It is returned itself if nothing is hidden.
        opacity: ``(1, H, W)``, the weight of each pixel in the filling.
    """
    if opacity is None or opacity.min() > 0:
        return colour
    filled = pull_push((colour * opacity)[None], opacity[None], sweeps=2)[0]
    return colour.where(opacity > 0, filled)


def _padded(x: Tensor, margin: int) -> Tensor:
    """``x`` with its edges repeated."""
    padded = F.pad(x.reshape(-1, *x.shape[-2:]), (margin,) * 4, mode="replicate")
    return padded.view(*x.shape[:-2], *padded.shape[-2:])
