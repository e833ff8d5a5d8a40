"""Telling a mask or a painted copy from the pictures that are easily given in their place."""

from torch import Tensor
from torch.fft import irfft2, rfft2

from irkit.photo.tone import at_most
from irkit.utils.filters import fine_detail, local_mean

SIDE = 1024  # Of the part that is compared.


def is_copy(drawn: Tensor, photo: Tensor) -> bool:
    """Whether most of the photo's mid-tones are there in ``drawn``. A mask has none."""
    every = 1 + max(photo.shape) // 512
    ours, theirs = drawn[:, ::every, ::every], photo[:, ::every, ::every]
    white = max(float(theirs.flatten().quantile(0.999)), 0.05)  # The photo may be dark.
    lit, same = theirs.amax(0) > 0.15 * white, (ours - theirs).abs().amax(0) < 0.08 * white + 0.005
    middle = lit & (theirs.amin(0) < 0.85 * white)
    if middle.sum() > 0.02 * lit.sum():
        return bool(same[middle].float().mean() > 0.5)
    # Black and white alone. A mask is not mostly white, and has no second colour.
    coloured = (ours.amax(0) - ours.amin(0) > 0.3).any()
    return bool(same[lit].float().mean() > 0.5 and (lit.float().mean() > 0.5 or coloured))


def is_aligned(copy: Tensor, photo: Tensor) -> bool:
    """Whether the details of ``copy`` lie where those of ``photo`` do.

    Their cross-correlation then peaks at no shift. For another photo it has no real peak.
    """
    top, left = (max(0, (length - SIDE) // 2) for length in photo.shape[1:])
    greys = (x[:, top : top + SIDE, left : left + SIDE].mean(0) for x in (copy, photo))
    # Clipped, so that the edges of the paint count for no more than the photo's own.
    ours, theirs = ((x - local_mean(x, 5)).clamp(-0.03, 0.03) for x in greys)
    if min(theirs.shape) < 16 or theirs.abs().mean() < 0.001:  # A plain photo fits anywhere.
        return True
    correlation = irfft2(rfft2(ours) * rfft2(theirs).conj(), ours.shape)
    in_place = correlation[0, 0]
    return bool(in_place >= max(0.98 * correlation.max(), 0.1 * ours.norm() * theirs.norm()))


def has_texture(brightness: Tensor) -> bool:
    """Whether there is detail away from the edges of the marks, as in a photo and in no mask."""
    small, marks = (at_most(x[None], 256)[0] for x in (brightness, (brightness > 0.5).float()))
    # JPEG's ringing reaches 16 pixels from an edge.
    side = 2 * max(3, round(16 * len(small) / len(brightness))) + 1
    away = (local_mean(marks, side) == 0) | (local_mean(1 - marks, side) == 0)
    textured = int((away & (fine_detail(small).abs() > 0.004)).sum())
    return textured > max(0.05 * int(away.sum()), 0.005 * away.numel())


def edge_strength(keep: Tensor, photo: Tensor) -> float:
    """The fine detail of ``photo`` under a mask, over that elsewhere. Scratches have much of it."""
    damage = at_most((~keep)[None].float(), SIDE)[0] > 0
    detail = fine_detail(at_most(photo.mean(0, keepdim=True), SIDE)[0]).abs()
    return float(detail[damage].mean() / (detail.mean() + 1e-9))
