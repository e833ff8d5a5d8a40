"""Restoring pictures whose noise is not given, and is seldom white.

The noise is removed first, at the picture's own size. What is left is a problem with a little
white noise, which any method can solve.
"""

import math
from dataclasses import replace
from typing import cast

from torch import Tensor

from irkit.api.aliasing import antialiased
from irkit.api.denoising import denoise_in_tiles
from irkit.api.plausibility import IMPLAUSIBLE
from irkit.api.restorer import Restorer
from irkit.fast import Fast
from irkit.inputs.checking import Input
from irkit.inputs.noise_model import NEGLIGIBLE, NoiseModel
from irkit.inputs.stopband import least_level
from irkit.operators import Blur, Downsample, Identity, Operator
from irkit.operators.photographic import known_pixels
from irkit.result import Result
from irkit.utils.colour import is_grey
from irkit.utils.filters import fill_hidden

# The white noise to allow for after denoising: a floor, and a fraction of the level before it.
AFTER_BLUR = 0.01, 0.5  # No real blur is quite the kernel that is given, which this floor covers.
AFTER_DOWNSAMPLING = 0.001, 0.15
AFTER_ALIASING = 0.5  # Smoothing leaves some false detail: this fraction of what it removes.
STRONG_NOISE = 0.035
TOO_SHARP = 0.15  # Detail that takes this much noise to explain would be removed as noise.
WIDE_BLUR, NO_BLUR = 0.25, 0.98  # By a kernel's highest weight.
RETRIES = 3  # Of an implausible result, each at 2.5 times the level.


def restore_noisy(restorer: Restorer, given: Input, noise: NoiseModel | float, seed: int) -> Result:
    """Restore one image under its estimated ``noise``, in a range that suits the prior."""
    if not isinstance(noise, NoiseModel):
        return _until_plausible(restorer, given, noise, seed)
    y = given.y
    if (keep := known_pixels(given.A)) is not None:
        y = fill_hidden(y[0].where(keep := keep.to(y.device), 0), keep[None].to(y))[None]
    if is_grey(y):
        y = y[:, :1]
    low, span = _working_range(y, noise)
    tone = noise.tone if y.shape[1] == 3 else None
    scaled = replace(noise, grey=y.shape[1] == 1 or tone is not None, tone=tone).rescaled(low, span)

    result = _in_two_stages(restorer, given.with_y((y - low).div_(span)), scaled, seed)
    image = result.image.mul_(span).add_(low)
    image = image.repeat(1, 3, 1, 1) if image.shape[1] < given.space.shape[0] else image
    level = span * max(scaled.level, *cast(list[float], result.noise))
    return replace(result, image=image, noise=[level], noise_model=[noise])


def _in_two_stages(restorer: Restorer, given: Input, noise: NoiseModel, seed: int) -> Result:
    """Denoise, and then solve what is left. Either stage is skipped where it is not needed."""
    y, A, method = given.y[0], given.A, restorer.method
    if method and (restorer.solver.iterative or not isinstance(method, Fast)):
        restorer.check(given, [noise.level + 1e-3])  # These may refuse, and should now.
    # The fraction of a pixel's light that a blur leaves in place.
    peak = float(A.kernel.max()) if isinstance(A, Blur) else math.nan
    if peak < WIDE_BLUR:
        # Such a blur leaves no fine texture, and the picture's softness is no camera's doing.
        noise = replace(noise, confidence=1.0, camera=0.0)
    solves = method is not None and not peak > NO_BLUR
    # A method that was asked to denoise does so itself. White noise suits any method, but under
    # a mask alone it is quicker to denoise once, and then to work only around the holes.
    handles_white = A.scale > 1 or isinstance(A, Blur)
    keeps_noise = solves and (isinstance(A, Identity) or (noise.white and handles_white))

    calls = 1 if noise.level > NEGLIGIBLE and not keeps_noise else 0
    if calls:
        # This y is a copy already, and a large photo should not be held once more.
        y.copy_(denoise_in_tiles(restorer, y, noise, given.space.device))
    if not solves:
        return Result(y[None], calls, calls, True, [0.0])
    level = _noise_left(y, A, noise.level)
    if A.blurs and level > max(TOO_SHARP, 3 * noise.level):
        raise ValueError(
            "The photo holds finer detail than this blur could have left, so undoing it would only "
            "smear the photo. Give a narrower blur, or the kernel of this very photo."
        )
    if keeps_noise:  # Its level is known, so what the spectrum shows needs no margin.
        level = max(noise.level, level / 2)
    if isinstance(A, Downsample) and A.kernel == "bicubic":
        aliased, y = y, antialiased(y, noise.aliasing)
        level = math.hypot(level, AFTER_ALIASING * float(y.dist(aliased)) / y.numel() ** 0.5)
    result = _until_plausible(restorer, given.with_y(y[None]), min(level, 1), seed)
    return replace(result, network_calls=result.network_calls + calls, rounds=result.rounds + calls)


def _until_plausible(restorer: Restorer, given: Input, level: float, seed: int) -> Result:
    """Restore under white noise, at a higher level if the result is implausible."""
    calls = rounds = 0
    for _ in range(1 + RETRIES):
        result = restorer.restore(given, [level], [seed])
        calls, rounds = calls + result.network_calls, rounds + result.rounds
        if result.plausible:
            return replace(result, network_calls=calls, rounds=rounds)
        level = min(2.5 * max(level, 0.01), 1)
    raise ValueError(
        f"{IMPLAUSIBLE} Allowing for more noise did not help, so the damage is probably not as "
        "described. Try a narrower blur."
    )


def _working_range(y: Tensor, noise: NoiseModel) -> tuple[float, float]:
    """The start and the length of the range of values that is to become [0, 1].

    The prior knows pictures that fill that, which a dark or a 12-bit one does not. But a flat
    picture is not stretched so far that its noise becomes strong.
    """
    low, high = map(float, y.aminmax())
    used = max(high - low, 1e-6)
    span = max(used, min(noise.level / STRONG_NOISE, 2.5 * used, 1))
    return low - (span - used) / 2, span


def _noise_left(y: Tensor, A: Operator, level: float) -> float:
    """The white noise to allow for in ``y``, from which noise of this ``level`` was removed."""
    if not A.blurs and A.scale == 1:
        return 0.0  # Holes and colours are filled in around the denoised pixels.
    floor, fraction = AFTER_BLUR if A.blurs else AFTER_DOWNSAMPLING
    seen = least_level(y, A.kernel, level) if isinstance(A, Blur) else 0.0
    return max(math.hypot(floor, fraction * level), seen)
