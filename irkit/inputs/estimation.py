"""Estimating a picture's noise and blur from the picture alone."""

import math
from dataclasses import replace

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from irkit.inputs import noise_network as network
from irkit.inputs.bands import band_spectrum
from irkit.inputs.heuristics import find_tone, is_drawn
from irkit.inputs.jpeg import BLOCK, find_quantisation
from irkit.inputs.noise_model import NoiseModel
from irkit.utils.colour import is_grey
from irkit.utils.filters import fine_detail, local_mean, pull_push, squares
from irkit.utils.tensors import as_tensor, check_finite, check_floats
from irkit.utils.tiles import Box

PATCHES = 64  # At most this many are read, so a large picture takes no longer.
# The network's readings of blur, and the widths to use, which were chosen on the tuning photos to
# be a little narrow. The first is too narrow to change anything.
READINGS = 0.15, 0.3, 0.55, 0.9, 1.5, 2.1, 3.3
WIDTHS = 0.3, 0.62, 0.84, 0.96, 1.32, 1.78, 2.92
WIDEST_BLUR = 3.2  # Past this the readings level off, so the picture is read at half its size.


def estimate_noise(y: Tensor, keep: Tensor | None = None) -> NoiseModel:
    """Measure the noise and the JPEG artefacts of one picture ``(C, H, W)``, grey or RGB.

    Pass the result as ``noise=`` to :func:`irkit.restore`. Scaling or shifting the picture's
    values scales the levels and changes nothing else.

    Args:
        keep: ``(H, W)``, false on pixels to ignore, such as scratches.

    Returns:
        A :class:`~irkit.NoiseModel`, which :func:`irkit.restore` takes as its ``noise``.
    """
    patches = _known_patches(y, keep)
    pixels = y[0].numel()
    found = _measure(patches, pixels)
    # A camera's photo of one plain wall has a single tone too, but its noise has colour.
    if not found.camera and (tone := find_tone(patches)) is not None:
        found = replace(_measure(patches.mean(1, keepdim=True), pixels), tone=tone, jpeg=found.jpeg)
    if found.jpeg is None and is_drawn(patches):
        return replace(found, spectrum=0 * found.spectrum, grain=0.0)
    return found


def _measure(patches: Tensor, pixels: int) -> NoiseModel:
    readings = _read(patches)
    found = noise_model(patches, readings)
    camera = _from_camera(found, float(readings.blur))
    # A large picture is seldom one texture all over, so it needs less of the network's caution.
    size = max(math.log(pixels / 256**2), 0)
    tuning = torch.cat([F.leaky_relu(found.tuning[:1], max(1 - size / 2, 0.3)), found.tuning[1:]])
    confidence = max(_confidence(found, patches, size), camera)
    return replace(found, confidence=confidence, camera=camera, tuning=tuning)


def _confidence(noise: NoiseModel, patches: Tensor, size: float) -> float:
    """The fraction of ``noise`` to remove, by a logistic model of whether it is texture."""
    luminance, colour = noise.spectrum + 1e-9
    side = min(16, *patches.shape[2:])
    if side < BLOCK:
        return 0.0
    finest = band_spectrum(squares(patches.expand(-1, 3, -1, -1), side)[:, None])[:, 0, -1]
    contrast = 3**0.5 * patches.mean(1).std(correction=0) + 1e-9
    log_odds = (
        -0.9 * (luminance[1:4].mean() / contrast).log()  # It makes up much of the picture.
        - 2.1 * (finest.quantile(0.15) / luminance[-1]).clamp(min=0.5).log()  # No place is calm.
        - 1.9 * (4 * (luminance[1] / luminance[-1]).log() - 0.4).clamp(0, 1)  # It is not white.
        + 1.3 * (colour[:3].mean() / luminance[:3].mean()).clamp(max=1)  # It has no colour.
    )
    likelihood = (log_odds + 2 * size).sigmoid()
    return float(likelihood.sqrt())  # The network's tuning has already allowed for half the doubt.


def _from_camera(noise: NoiseModel, blur: float) -> float:
    """From 0 to 1, how much this is like a camera's own JPEG: soft, with coarse, coloured grain."""
    if noise.jpeg is None:
        return 0.0
    luminance, colour = noise.spectrum + 1e-12
    step = 255 * noise.jpeg.steps[:3, :3].nan_to_num(posinf=math.nan).nanmedian()
    signs: tuple[Tensor | float, ...] = (
        (10 - step.nan_to_num(255)) / 2,  # Coarser steps are an app's, whose artefacts look alike.
        (blur + 0.015) / 0.04,
        (luminance[1] / luminance[4] - 1.5) / 0.7,
        (colour[1] / luminance[1] - 0.35) / 0.2,
        (noise.grain / luminance[2] - 0.03) / 0.1,
    )
    return min(max(min(map(float, signs)), 0), 1)


def noise_model(patches: Tensor, readings: network.Readings) -> NoiseModel:
    """The noise of one picture, from its ``patches`` and the network's ``readings`` of them."""
    # A few pixels cannot tell noise from detail, and count as clean.
    scale = network.detail_scale(patches[None]) * (min(patches.shape[2:]) >= BLOCK)
    darkest, brightest = local_mean(patches.mean(1), 5).aminmax()
    return NoiseModel(
        spectrum=network.expanded(readings.spectrum[0], scale),
        shading=readings.shading[0].exp(),
        brightness=(float(darkest), float(brightest)),
        grain=float(network.expanded(readings.grain, scale)),
        jpeg=find_quantisation(patches),
        aliasing=float(readings.aliasing.clamp(0, 1)),
        grey=is_grey(patches),
        tuning=readings.tuning[0],
    )


def white_levels(y: Tensor, white: Tensor) -> Tensor:
    """The level of white noise that stands for the noise of each picture in the batch ``y``.

    ``white`` is the measurement of a white image: where that is uneven, the pattern is the
    operator's and no noise. Measurements that are not laid out as pictures give 0.
    """
    levels = torch.zeros(len(y), dtype=torch.float64)
    if y.ndim == 4 and y.shape[1:3] != (1, 1):
        for i, (picture, pattern) in enumerate(zip(y, white.expand_as(y), strict=True)):
            even = (pattern - pattern.abs().amax((1, 2), keepdim=True)).abs().amax(0) < 0.05
            keep = even if pattern.max() > 0.05 else None  # A derivative has no pattern.
            parts = [picture] if len(picture) == 3 else picture.split(1)
            if keep is None or keep.float().mean() > 0.2:
                levels[i] = max(estimate_noise(part, keep).level for part in parts)
    return levels


def estimate_blur(y: Tensor, keep: Tensor | None = None) -> float:
    """The standard deviation, in pixels, of the Gaussian blur of one picture ``(C, H, W)``.

    It errs low, since too wide a kernel makes edges ring, and a sharp picture gives 0.3.
    ``keep`` is as for :func:`estimate_noise`.
    """
    patches = _known_patches(y, keep)
    if min(patches.shape[2:]) < 2 * BLOCK:
        return WIDTHS[0]
    keep = None if keep is None else as_tensor("keep", keep) != 0
    # A sharp subject before a soft background is no blurred photo, and sharpening would ruin it.
    detail = fine_detail(patches).square().mean((1, 2, 3))
    sharpest = patches[detail.topk(math.ceil(len(patches) / 8)).indices]
    reading = min(float(_read(patches).blur), 1.4 * float(_read(sharpest).blur) + 0.05)
    width = round(float(np.interp(reading, READINGS, WIDTHS)), 2)
    if reading > WIDEST_BLUR and min(y.shape[1:]) >= 2 * network.PATCH:
        known = None if keep is None else F.max_pool2d(keep[None].float(), 2)[0]
        return max(width, 2 * estimate_blur(F.avg_pool2d(y, 2), known))
    return width


def sample_patches(y: Tensor, count: int = PATCHES) -> Tensor:
    """Up to ``count`` patches from all over ``y``, ``(C, H, W)``, that start at multiples of 8."""
    (height, width), side = y.shape[1:], network.PATCH
    rows = min(math.ceil(height / side), math.ceil((count * height / width) ** 0.5), count)
    columns = min(math.ceil(width / side), count // rows)
    tops, lefts = (
        (torch.linspace(0, max(0, length - side), number) // BLOCK * BLOCK).int().tolist()
        for length, number in ((height, rows), (width, columns))
    )
    patches = [y[:, top : top + side, left : left + side] for top in tops for left in lefts]
    return torch.stack(patches).detach().to("cpu", torch.float32)


def _known_patches(y: Tensor, keep: Tensor | None) -> Tensor:
    """Patches of ``y``: those that ``keep`` leaves most of, with their gaps filled smoothly."""
    check_floats("y", y)
    if y.ndim != 3 or len(y) not in (1, 3) or 0 in y.shape:
        raise ValueError(f"y has shape {tuple(y.shape)}. Give one grey or RGB image, (C, H, W).")
    if keep is not None and (keep := as_tensor("keep", keep) != 0).shape != y.shape[1:]:
        raise ValueError(f"keep has shape {tuple(keep.shape)}. Give y's, {tuple(y.shape[1:])}.")
    if keep is None or keep.all():
        patches = sample_patches(y)
    elif keep.any():
        rows, columns = (keep.any(axis).nonzero()[:, 0] for axis in (1, 0))
        top, left = (int(lines[0]) // BLOCK * BLOCK for lines in (rows, columns))
        box = Box(top, left, int(rows[-1]) + 1, int(columns[-1]) + 1)  # Of a cut-out, say.
        y, keep = box.of(y), box.of(keep)
        patches, known = sample_patches(y, 4 * PATCHES), sample_patches(keep[None], 4 * PATCHES)
        fraction = known.mean((1, 2, 3))
        fullest = (fraction >= 0.85 * fraction.max()).nonzero()[:, 0]
        chosen = fullest[:: math.ceil(len(fullest) / PATCHES)]
        patches, known = patches[chosen].where(known[chosen] > 0, 0), known[chosen]
        # From local means: noisy pixels that ran on into a gap would look like coarse noise.
        filling = pull_push(local_mean(patches, 9), local_mean(known, 9))
        patches = patches.where(known > 0, filling)
    else:
        raise ValueError("keep is false everywhere. Make it true on the pixels to read.")
    check_finite("y", patches)
    return patches


@torch.no_grad()
@torch.autocast("cpu", enabled=False)
def _read(patches: Tensor) -> network.Readings:
    return network.bundled_estimator()(patches.expand(-1, 3, -1, -1)[None])
