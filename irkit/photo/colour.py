"""Colours for a grey photo: from the prior, from a few strokes, or from another photo.

The eye sees little detail in colour. So it is found on a small copy, which also lets the whole
photo agree on it, and then enlarged along the edges of the grey values.
"""

import inspect
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from irkit.inversion import invert
from irkit.operators import Grayscale
from irkit.restoration import restore
from irkit.result import Result
from irkit.tensors import check_image_shape
from irkit.value_range import check_image

SIDE = 256  # Of the small copy.
REFERENCE_SIDE = 96  # Inversion solves the chain many times, so its copy is smaller still.
EDGE = 0.03  # A step in grey that colour hesitates to cross.


def colorize(
    y: Tensor, *, strokes: Tensor | None = None, reference: Tensor | None = None, **settings: Any
) -> Result:
    """Colour the photo ``y``, ``(C, H, W)``, and keep its grey values: the mean of its channels.

    Args:
        strokes: Colours to spread, at the photo's shape or in proportion to it. RGBA, where
            opaque pixels count; or RGB, where all pixels count that are not grey.
        reference: A photo, of any scene and size, whose range of colours is wanted.
        settings: Those of :func:`irkit.restore` but ``noise``. With no hint, the prior chooses.
            Strokes use none of them, and a reference only the seed, the prior and the device.
    """
    check_hints(y, strokes, reference)
    inspect.signature(restore).bind_partial(**settings)  # A hint may leave a misspelt one unused.
    grey = grey_of(y)
    small = _at_most(grey, SIDE if reference is None else REFERENCE_SIDE)
    if strokes is not None:
        result = Result(small + spread_strokes(small, strokes.to(small)), 0, 0, True, 0.0)
    elif reference is not None:
        shared = {k: settings[k] for k in ("seed", "prior", "device", "progress") if k in settings}
        result = invert(small, Grayscale(), reference, loss="swd", **shared)
    else:
        result = restore(small, Grayscale(), noise=0.0, **settings)
    chroma = result.image - result.image.mean(0)
    if small.shape != grey.shape:
        chroma = enlarge_colour(chroma, small, grey)
    costs = result.network_calls, result.rounds, result.converged
    return Result(_in_gamut(grey, chroma), *costs, 0.0)


def grey_of(y: Tensor) -> Tensor:
    """The mean of the channels. Equal channels give their own value exactly."""
    return y.double().mean(0, keepdim=True).to(y.dtype)


def check_hints(y: Tensor, strokes: Tensor | None, reference: Tensor | None) -> None:
    """Refuse a photo or hints that :func:`colorize` cannot use."""
    for name, image in ("y", y), ("strokes", strokes), ("reference", reference):
        if image is not None:
            check_image(name, image)
            check_image_shape(name, image.shape)
            if image.ndim != 3:
                raise ValueError(
                    f"{name} has shape {tuple(image.shape)}. Give one image, (C, H, W)."
                )
    if strokes is not None and reference is not None:
        raise ValueError("Got both strokes and a reference. Give one of them.")
    if strokes is not None:
        _painted(strokes)


def spread_strokes(grey: Tensor, strokes: Tensor) -> Tensor:
    """The colour differences that follow ``strokes``, and vary little except where ``grey`` does.

    This is a Gaussian model too, and its posterior mean is one sparse linear system.

    References:
        After Levin, Lischinski and Weiss (2004), Colorization using optimization.
    """
    from scipy import sparse  # It takes a while to load.
    from scipy.sparse.linalg import spsolve

    chroma, painted = _painted(strokes)
    known, wanted = (
        F.adaptive_avg_pool2d(x, (grey.shape[1], grey.shape[2]))
        for x in (1.0 * painted, painted * chroma)
    )

    values = grey[0].cpu().double().numpy()
    index = np.arange(values.size).reshape(values.shape)
    a = np.concatenate([index[:, 1:].ravel(), index[1:].ravel()])
    b = np.concatenate([index[:, :-1].ravel(), index[:-1].ravel()])
    bond = np.exp(-(((values.flat[a] - values.flat[b]) / EDGE) ** 2)) + 1e-3
    W = sparse.coo_array((bond, (a, b)), shape=(values.size,) * 2)
    pull = 100 * known.flatten().cpu().double().numpy()
    system = sparse.diags_array((W + W.T).sum(1) + pull) - W - W.T
    solution = spsolve(system.tocsc(), 100 * wanted.flatten(1).T.cpu().double().numpy())
    return torch.from_numpy(solution.T.reshape(3, *values.shape)).to(grey)


def enlarge_colour(chroma: Tensor, small: Tensor, grey: Tensor) -> Tensor:
    """Enlarge ``chroma`` as a locally linear function of the grey values, so edges stay sharp.

    References:
        He, Sun and Tang (2010), Guided image filtering.
    """

    def local(x: Tensor) -> Tensor:
        return F.avg_pool2d(x, 3, 1, 1, count_include_pad=False)

    def enlarged(x: Tensor) -> Tensor:
        return F.interpolate(x[None], grey.shape[1:], mode="bilinear")[0]

    variance = local(small**2) - local(small) ** 2
    slope = (local(small * chroma) - local(small) * local(chroma)) / (variance + EDGE**2)
    return enlarged(local(chroma) - slope * local(small)).addcmul_(enlarged(slope), grey)


def _painted(strokes: Tensor) -> tuple[Tensor, Tensor]:
    """The strokes' colour differences, and where they count."""
    if len(strokes) not in (3, 4):
        raise ValueError(f"The strokes have {len(strokes)} channel(s). Give RGB or RGBA.")
    chroma = strokes[:3] - strokes[:3].mean(0)
    painted = strokes[3:] > 0.5 if len(strokes) == 4 else chroma.abs().amax(0, True) > 0.05
    if not painted.any():
        raise ValueError("The strokes hold no colour. Paint some onto the photo, or onto a layer.")
    return chroma, painted


def _in_gamut(grey: Tensor, chroma: Tensor) -> Tensor:
    """Weaken colours that would not fit in [0, 1]: clipping them would change the grey value."""
    up = (1 - grey) / chroma.amax(0, True).clamp(min=1e-9)
    down = grey / (-chroma.amin(0, True)).clamp(min=1e-9)
    return chroma.mul_(torch.minimum(up, down).clamp_(0, 1)).add_(grey)


def _at_most(image: Tensor, side: int) -> Tensor:
    if (longest := max(image.shape[1:])) <= side:
        return image
    size = [max(1, round(length * side / longest)) for length in image.shape[1:]]
    return F.interpolate(image[None], size, mode="area")[0]
