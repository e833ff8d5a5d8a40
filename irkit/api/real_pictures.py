"""Restoring pictures whose noise is not given, and is seldom white.

The noise is removed first, at the picture's own size. What is left is a problem with a little
white noise, which any method can solve.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from irkit.api.aliasing import antialiased
from irkit.api.denoise import Denoise
from irkit.api.denoising import denoise_in_tiles
from irkit.api.plausibility import IMPLAUSIBLE
from irkit.api.solving import Restorer
from irkit.api.white_noise import WhiteNoise, needs_pieces
from irkit.fast import Fast
from irkit.inputs.checking import image_space
from irkit.inputs.estimation import estimate_noise, sample_patches
from irkit.inputs.noise_model import NEGLIGIBLE, NoiseModel
from irkit.inputs.stopband import least_level
from irkit.inputs.value_range import check_picture_range
from irkit.operators import Blur, Downsample, Grayscale, Identity, Mask, Operator
from irkit.result import Result
from irkit.utils.filters import pull_push
from irkit.utils.hardware import choose_device
from irkit.utils.streams import Seed, seeds_for
from irkit.utils.tensors import check_finite

# The white noise to allow for after denoising: a floor, and a fraction of the level before it.
AFTER_BLUR = 0.01, 0.4  # No real blur is quite the kernel that is given, which this floor covers.
AFTER_DOWNSAMPLING = 0.001, 0.1
STRONG_NOISE = 0.035
RETRIES = 3  # Of an implausible result, each at 2.5 times the level.


class RealPictures:
    """Checked pictures. The arguments are those of :func:`irkit.restore`."""

    def __init__(
        self,
        y: Tensor,
        A: Operator,
        noise: NoiseModel | None,
        shape: Sequence[int] | None,
        device: str | torch.device | None,
        tile: int,
    ) -> None:
        needs_pieces(y, A, shape, tile)  # Refuses a wrong shape, and too large a result.
        self.A, self.noise, self.tile, self.device = A, noise, tile, choose_device(device)
        self.size, self.batched = image_space(y, A, shape).shape[1:], y.ndim == 4
        self.pictures = y.detach().reshape(-1, *y.shape[-3:])
        self.photographic = _is_photographic(A) and y.shape[-3] in (1, 3)
        if not self.photographic:
            if noise is not None:
                raise ValueError(
                    f"A noise model describes a photo, but {A} gives none. Give a level."
                )
            WhiteNoise(y, A, None, shape, device, tile)
            return
        for row, picture in enumerate(self.pictures):
            keep = known_pixels(A.for_rows([row]))
            picture = picture if keep is None else picture.where(keep.to(picture.device), 0)
            check_finite("y", picture)
            known = torch.ones(()).expand(picture.shape[1:]) if keep is None else keep
            patches, white = (
                torch.cat(list(sample_patches(v)), 1)[None] for v in (picture, known[None])
            )
            check_picture_range(patches, white, torch.zeros(1))

    def restore(self, restorer: Restorer, seed: Seed, *, progress: bool) -> Result:
        results = []
        for row, own in enumerate(seeds_for(seed, len(self.pictures))):
            y, A = self.pictures[row], self.A.for_rows([row])
            # At its own size, a prior knows one kind of image, which a stretched one is not.
            general = restorer.prior.takes_any_size and restorer.prior.size != self.size
            if self.photographic and general:
                results.append(self._photo(y, A, restorer, own, progress=progress))
            else:
                level = self.noise.level if self.noise else None
                results.append(self._guarded(y, A, level, restorer, own, progress=progress))
        return Result.stacked(results) if self.batched else results[0]

    def _photo(
        self, y: Tensor, A: Operator, restorer: Restorer, seed: int, *, progress: bool
    ) -> Result:
        """Measure the noise of ``y``, and restore it in a range of values that suits the prior."""
        channels = len(y)
        if (keep := known_pixels(A)) is not None:
            keep = keep.to(y.device)
            y = pull_push(y.where(keep, 0)[None], keep[None, None].to(y), sweeps=2)[0]
        if all(channel.equal(y[0]) for channel in y[1:]):
            y = y[:1]
        found = self.noise or estimate_noise(y, keep)
        low, span = _working_range(y, found)
        tone = found.tone if len(y) == 3 else None
        noise = replace(found, grey=len(y) == 1 or tone is not None, tone=tone).rescaled(low, span)

        result = self._in_two_stages(
            (y - low).div_(span), A, noise, restorer, seed, progress=progress
        )
        assert isinstance(result.noise, float)
        image = result.image.mul_(span).add_(low)
        image = image.repeat(channels, 1, 1) if len(image) < channels else image
        level = span * max(noise.level, result.noise)
        return replace(result, image=image, noise=level, noise_model=found)

    def _in_two_stages(
        self,
        y: Tensor,
        A: Operator,
        noise: NoiseModel,
        restorer: Restorer,
        seed: int,
        *,
        progress: bool,
    ) -> Result:
        """Denoise, and then solve what is left. Either stage is skipped where it is not needed."""
        method, peak = restorer.method, float(A.kernel.max()) if isinstance(A, Blur) else None
        if not isinstance(method, Fast | Denoise) or restorer.solver.iterative:
            self._white(y, A, 0.1).check(restorer)  # These may refuse, and must do so now.
        if peak and peak < 0.25:
            # Such a blur leaves no fine texture, and the picture's softness is no camera's doing.
            noise = replace(noise, confidence=1.0, camera=0.0)
        # A blur that moves next to no light leaves nothing to do but to denoise.
        solves = not (isinstance(method, Denoise) or (peak and peak > 0.98))
        # A method that was asked to denoise does so itself. White noise suits any method, but under
        # a mask alone it is quicker to denoise once, and then to work only around the holes.
        keeps_noise = solves and (
            isinstance(A, Identity) or (noise.white and (A.scale > 1 or peak))
        )

        calls = int(noise.level > NEGLIGIBLE and not keeps_noise)
        if calls:
            y = denoise_in_tiles(y, noise, restorer, self.device, self.tile, progress=progress)
        if not solves:
            return Result(y, calls, calls, True, 0.0)
        level = _noise_left(y, A, noise.level)
        if keeps_noise:  # Its level is known, so what the spectrum shows needs no margin.
            level = max(noise.level, level / 2)
        if isinstance(A, Downsample) and A.kernel == "bicubic":
            y = antialiased(y, noise.aliasing)
        result = self._guarded(y, A, min(level, 1), restorer, seed, progress=progress)
        return replace(
            result, network_calls=result.network_calls + calls, rounds=result.rounds + calls
        )

    def _guarded(
        self,
        y: Tensor,
        A: Operator,
        level: float | None,
        restorer: Restorer,
        seed: int,
        *,
        progress: bool,
    ) -> Result:
        """Restore under white noise, at a higher level if the result is implausible."""
        calls = rounds = 0
        for _ in range(1 + RETRIES):
            result = self._white(y, A, level).restore(restorer, seed, progress=progress)
            calls, rounds = calls + result.network_calls, rounds + result.rounds
            if result.plausible:
                return replace(result, network_calls=calls, rounds=rounds)
            assert isinstance(result.noise, float)
            level = min(2.5 * max(result.noise, 0.01), 1)
        raise ValueError(
            f"{IMPLAUSIBLE} Allowing for more noise did not help, so the damage is probably not as "
            "described. Try a narrower blur."
        )

    def _white(self, y: Tensor, A: Operator, level: float | None) -> WhiteNoise:
        shape = A.image_shape(tuple(y.shape))[0], *self.size
        return WhiteNoise(y, A, level, shape, self.device, self.tile)


def known_pixels(A: Operator) -> Tensor | None:
    """``(H, W)``, false on the damage, if the last step of ``A`` is one mask."""
    last = A.parts()[-1]
    return last.keep.view(last.keep.shape[-2:]) if isinstance(last, Mask) else None


def _is_photographic(A: Operator) -> bool:
    """Whether ``A`` turns a photo into one of the same brightness, perhaps with holes."""

    def keeps_brightness(part: Operator) -> bool:
        if isinstance(part, Blur):
            normalised = part.picture and part.kernel.sum() > 0.999
            return bool(normalised and part.boundary != "zero" and not part.cutoff)
        return isinstance(part, Identity | Downsample | Grayscale)

    *first, last = A.parts()
    return all(map(keeps_brightness, first)) and (keeps_brightness(last) or isinstance(last, Mask))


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
    blurs = any(isinstance(part, Blur) for part in A.parts())
    if not blurs and A.scale == 1:
        return 0.0  # Holes and colours are filled in around the denoised pixels.
    floor, fraction = AFTER_BLUR if blurs else AFTER_DOWNSAMPLING
    seen = least_level(y, A.kernel, level) if isinstance(A, Blur) else 0.0
    return max(math.hypot(floor, fraction * level), seen)
