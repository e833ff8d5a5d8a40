"""Colours for a grey photo: from the prior, from a few strokes, or from another photo.

The eye sees little detail in colour. So it is found on a smaller copy, which also lets the whole
photo agree on it, and then enlarged along the edges of the grey values.
"""

import inspect
from typing import Any

import torch.nn.functional as F
from torch import Tensor

from irkit.api.restoration import restore
from irkit.inputs.value_range import check_image
from irkit.inversion import invert
from irkit.operators import Grayscale
from irkit.photo.tone import at_most, has_colours, with_luma
from irkit.result import Result
from irkit.utils.colour import luma
from irkit.utils.tensors import check_image_shape

SIDE = 256  # Of the small copy.
REFERENCE_SIDE = 96  # Inversion solves the chain many times, so its copy is smaller still.
STROKES_SIDE = 2048  # Strokes need no network, so their copy can keep thin lines.
EDGE = 0.03  # A step in grey that colour hesitates to cross.


def colorize(
    y: Tensor, *, strokes: Tensor | None = None, reference: Tensor | None = None, **settings: Any
) -> Result:
    """Colour the photo ``y``, ``(C, H, W)``, and keep its grey values, which are its luma.

    A tone such as sepia is replaced. A photo that has colours of its own is refused.

    Args:
        strokes: Colours to spread, at the photo's shape or in proportion to it. RGBA, where
            opaque pixels count; or RGB, where all pixels count that are not grey.
        reference: A photo, of any scene and size, whose range of colours is wanted.
        settings: Those of :func:`irkit.restore` but ``noise``. With no hint, the prior chooses.
            Strokes use none of them, and a reference only the seed, the prior and the device.

    Returns:
        A :class:`~irkit.Result`, whose ``image`` has three channels.
    """
    check_hints(y, strokes, reference)
    inspect.signature(restore).bind_partial(**settings)  # A hint may leave a misspelt one unused.
    grey = grey_to_colour(y)
    if strokes is not None:
        from irkit.photo.strokes import spread_strokes  # SciPy takes a while to load.

        small = at_most(grey, STROKES_SIDE)
        result = Result(spread_strokes(small, *_painted(strokes)), 0, 0, True, 0.0)
    elif reference is not None:
        small = at_most(grey, REFERENCE_SIDE)
        shared = {k: settings[k] for k in ("seed", "prior", "device", "progress") if k in settings}
        result = invert(small, Grayscale(), reference, loss="swd", **shared)
    else:
        small = at_most(grey, SIDE)
        result = restore(small, Grayscale(), noise=0.0, **settings)
    chroma = result.image - luma(result.image)
    if small.shape != grey.shape:
        chroma = enlarge_colour(chroma, small, grey)
    costs = result.network_calls, result.rounds, result.converged
    return Result(with_luma(chroma, grey), *costs, 0.0)


def grey_to_colour(y: Tensor, keep: Tensor | None = None) -> Tensor:
    """The luma of a photo that is to be coloured, unless it has colours where ``keep`` is true."""
    if has_colours(y, keep):
        raise ValueError(
            "The photo has colours, and colouring it would discard them. To mend it and keep them, "
            "use old-photo with no strokes, reference or colorize. To replace them, make it grey "
            "first: irkit degrade IN -o grey.png --task colorize, or Grayscale()(y) in Python."
        )
    return luma(y)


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
    """The strokes' chroma, and where they count."""
    if len(strokes) not in (3, 4):
        raise ValueError(f"The strokes have {len(strokes)} channel(s). Give RGB or RGBA.")
    chroma = strokes[:3] - luma(strokes[:3])
    painted = (
        strokes[3:] > 0.5
        if len(strokes) == 4
        else (chroma - chroma.mean(0)).abs().amax(0, True) > 0.05
    )
    if not painted.any():
        raise ValueError("The strokes hold no colour. Paint some onto the photo, or onto a layer.")
    return chroma, painted
