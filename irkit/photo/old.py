"""Old photos: scratched, small, noisy and grey, all at once."""

from dataclasses import replace
from typing import Any

from torch import Tensor

from irkit.noise_level import estimate_noise, with_allowance
from irkit.operators import Downsample, Identity, Mask, Operator
from irkit.photo.colour import check_hints, colorize, grey_of
from irkit.priors import load_prior
from irkit.restoration import restore
from irkit.result import Result


def restore_old_photo(
    y: Tensor,
    *,
    keep: Tensor | None = None,
    scale: int | None = None,
    kernel: str = "average",
    noise: float | None = None,
    strokes: Tensor | None = None,
    reference: Tensor | None = None,
    **settings: Any,
) -> Result:
    """Fill the scratches of ``y``, ``(C, H, W)``, clean it, enlarge it, and then colour it.

    Args:
        keep: ``(H, W)``, false on the scratches.
        scale: The factor to enlarge by, undoing the ``kernel`` of :class:`Downsample`.
        noise: By default it is estimated away from the scratches.
        strokes: As for :func:`irkit.colorize`, and so is ``reference``.
        settings: Those of :func:`irkit.restore`.
    """
    check_hints(y, strokes, reference)
    settings["prior"] = load_prior(settings.get("prior", "tiny"))
    grey = grey_of(y)  # A sepia tone is part of the fading.
    mask: Operator = Identity() if keep is None else Mask(keep)
    if noise is None:
        white = mask(grey.new_ones(1, *grey.shape))
        noise = float(with_allowance(estimate_noise(grey[None], white)))
    A = mask if scale is None else mask @ Downsample(scale, kernel)
    clean = restore(grey, A, noise=noise, **settings)
    coloured = colorize(clean.image.clamp(0, 1), strokes=strokes, reference=reference, **settings)
    return replace(
        clean,
        image=coloured.image,
        network_calls=clean.network_calls + coloured.network_calls,
        rounds=clean.rounds + coloured.rounds,
        converged=clean.converged and coloured.converged,
    )
