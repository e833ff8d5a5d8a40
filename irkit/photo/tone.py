"""A photo's grey values, and whether it has colours beside them or only a tone."""

import torch
import torch.nn.functional as F
from torch import Tensor

from irkit.utils.colour import luma

SIDE = 512  # Of the copy that is judged.
STRAY = 0.06  # How far a print's stains take its chroma from its tone.
VIVID = 0.5  # More chroma than any toner gives. A cyanotype has about 0.35.


def with_luma(image: Tensor, grey: Tensor) -> Tensor:
    """The colours of the RGB ``image`` at the luma ``grey``.

    Colours that would not fit in [0, 1] are weakened, since clipping them would change the luma.
    """
    chroma = image - luma(image)
    up = (1 - grey) / chroma.amax(0, True).clamp(min=1e-9)
    down = grey / (-chroma.amin(0, True)).clamp(min=1e-9)
    return chroma.mul_(torch.minimum(up, down).clamp_(0, 1)).add_(grey)


def has_colours(photo: Tensor, keep: Tensor | None = None) -> bool:
    """Whether ``photo`` has colours of its own, where ``keep`` is true.

    In a toned print, such as a sepia one, chroma is a smooth function of luma. So a polynomial
    is fitted by least squares, and colour is what the fit leaves over.
    """
    if len(photo) == 1:
        return False
    known = torch.ones_like(photo[:1]) if keep is None else keep[None].to(photo)
    small, known = (at_most(x, SIDE).cpu().double() for x in (photo * known, known))
    small /= known.clamp(min=1e-9)
    grey = luma(small)
    layers = torch.cat([small - grey, *(grey**n for n in range(5))])
    # Means over blocks hold no grain or JPEG artefacts, and obey the same linear model.
    block = min(8, 1 + max(small.shape) // 24)
    weight, sums = (F.avg_pool2d(x, block, ceil_mode=True) for x in (known, layers * known))
    means = (sums / weight)[:, weight[0] > 0].T
    if len(means) == 0:
        return False
    chroma, terms = means[:, :3], means[:, 3:]
    tone = terms @ torch.linalg.lstsq(terms, chroma, driver="gelsd").solution
    stray = (chroma - tone).norm(dim=1)
    return bool(stray.quantile(0.99) > STRAY or chroma.norm(dim=1).quantile(0.998) > VIVID)


def at_most(image: Tensor, side: int) -> Tensor:
    """``image``, shrunk by averaging if it is longer than ``side``."""
    if (longest := max(image.shape[1:])) <= side:
        return image
    size = [max(1, round(length * side / longest)) for length in image.shape[1:]]
    return F.interpolate(image[None], size, mode="area")[0]
