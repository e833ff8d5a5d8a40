"""Old photos: scratched, small, noisy and perhaps grey, all at once."""

from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from irkit.api.restoration import restore
from irkit.inputs.estimation import estimate_noise
from irkit.inputs.noise_model import NoiseModel
from irkit.operators import Downsample, Identity, Mask, Operator
from irkit.operators.photographic import known_pixels
from irkit.photo import colour
from irkit.priors import load_prior
from irkit.result import Result
from irkit.utils.space import Space

LEAST_GRAIN = 0.022  # Of a print's range of brightness.
LEAST_TUNING = 0.3  # The estimator is wary of texture, and would leave a print's grain as mottling.


def restore_old_photo(
    y: Tensor,
    *,
    keep: Tensor | None = None,
    scale: int | None = None,
    kernel: str = "average",
    noise: float | NoiseModel | None = None,
    colorize: bool = False,
    strokes: Tensor | None = None,
    reference: Tensor | None = None,
    **settings: Any,
) -> Result:
    """Fill the scratches of ``y``, ``(C, H, W)``, clean it and enlarge it.

    It keeps its tone or its colours, unless ``colorize``, ``strokes`` or ``reference`` is given.

    Args:
        keep: ``(H, W)``, false on the scratches.
        scale: The factor to enlarge by, undoing the ``kernel`` of :class:`Downsample`.
        noise: By default it is estimated away from the scratches.
        colorize: Then colour it as :func:`irkit.colorize` does, which refuses a colour photo.
        strokes: As for :func:`irkit.colorize`, and so is ``reference``.
        settings: Those of :func:`irkit.restore`.

    Returns:
        A :class:`~irkit.Result`. Its ``image`` is the mended photo.
    """
    colour.check_hints(y, strokes, reference)
    mask: Operator = Identity() if keep is None else Mask(keep)
    mask.measurement_shape(Space(tuple(y.shape)))  # This refuses a mask of another size.
    colorize = colorize or strokes is not None or reference is not None
    if colorize:
        y = colour.grey_to_colour(y, known_pixels(mask))
    settings["prior"] = load_prior(settings.get("prior", "tiny"))
    A = mask if scale is None else mask @ Downsample(scale, kernel)
    noise = estimate_noise(y, known_pixels(mask)) if noise is None else noise
    if isinstance(noise, NoiseModel):
        clean = replace(restore(y, A, noise=_with_grain(noise), **settings), noise_model=noise)
    else:
        clean = restore(y, A, noise=noise, **settings)
    if not colorize:
        return clean
    grey = clean.image.clamp(0, 1)
    coloured = colour.colorize(grey, strokes=strokes, reference=reference, **settings)
    return replace(
        clean,
        image=coloured.image,
        network_calls=clean.network_calls + coloured.network_calls,
        rounds=clean.rounds + coloured.rounds,
        converged=clean.converged and coloured.converged,
    )


def _with_grain(noise: NoiseModel) -> NoiseModel:
    """Every print has some grain and dust, though in a small scan they can pass for texture."""
    least = LEAST_GRAIN * (noise.brightness[1] - noise.brightness[0])
    if noise.level * noise.confidence >= least:
        return replace(
            noise, tuning=torch.cat([noise.tuning[:1].clamp(min=LEAST_TUNING), noise.tuning[1:]])
        )
    white = torch.full_like(noise.spectrum, least * (3**0.5 if noise.grey else 1))
    tuning = torch.zeros_like(noise.tuning)
    return replace(noise, spectrum=white, grain=float(white[0, 0]), tuning=tuning, confidence=1.0)
