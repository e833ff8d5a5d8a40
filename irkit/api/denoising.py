"""Removing real noise with one call of a prior that knows only white noise.

The picture is filtered and scaled until its noise is about white, and the same at every
brightness. The prior tells what is noise there, and that is taken back through the same steps.
"""

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.fft import irfft2, rfft2

from irkit.api.restorer import Restorer
from irkit.inputs.bands import OPPONENT, SHADES, band_weights, linear_weights, mix_channels
from irkit.inputs.jpeg import BLOCK, block_dct, inverse_block_dct
from irkit.inputs.noise_model import NoiseModel
from irkit.operators.blur import smooth_length
from irkit.priors import Prior
from irkit.utils.colour import luma
from irkit.utils.filters import local_mean
from irkit.utils.progress import with_progress
from irkit.utils.space import Space
from irkit.utils.tiles import map_tiles, partition

# Exponents. At 1 the noise would be quite even, but the picture unlike those that the prior knows.
WHITENING, STABILISING = 0.4, 0.7  # Over the bands, and over brightness.
STEPS, GRAINS = 0.34, 3.0  # A coefficient may move by so many JPEG steps plus so many grain levels.
# A camera's smoothing hides much of its noise from the estimator. This corrects the tuning for
# that: the level, and each band of luminance and of colour. It was chosen on real noisy photos.
CAMERA = 0.6, *(0.76, 0.52, 0.36, -0.13, -0.08), *(0.15, 0.39, 1.22, 1.45, 2.18)
HALO = 3 * BLOCK  # Around a tile: all that denoising visibly depends on.
MARGIN = 8  # Keeps the filters from wrapping around.


def denoise_in_tiles(
    restorer: Restorer, y: Tensor, noise: NoiseModel, device: torch.device
) -> Tensor:
    """:func:`remove_noise` for a picture of any size, with the prior of ``restorer``."""

    def denoised(piece: Tensor) -> Tensor:
        piece = piece[None].to(device)
        shown = piece.mean(1, keepdim=True) if noise.grey else piece
        space = Space(tuple(shown.shape[1:]), piece.dtype, device)
        prior = restorer.prior.prepared(space, restorer.solver.precision(restorer.precision))
        prior.check(space.shape)
        change = remove_noise(shown, noise, prior) - shown
        return piece[0] + (change[0] if noise.tone is None else noise.tone.to(piece) * change[0])

    boxes = partition((y.shape[1], y.shape[2]), restorer.tile // BLOCK * BLOCK)
    return map_tiles(denoised, y, with_progress("Denoising", boxes, shown=restorer.progress), HALO)


def remove_noise(y: Tensor, noise: NoiseModel, prior: Prior) -> Tensor:
    """The clean images behind a batch ``y`` on [0, 1], whose images share one ``noise``."""
    mean = local_mean(local_mean(y, 9), 9)
    shading = _shading(mean.mean(1, keepdim=True), noise)
    tuning = noise.tuning + noise.camera * torch.tensor(CAMERA)
    luminance = noise.level * (3**0.5 if noise.grey else 1)
    shortfall = (luminance / noise.spectrum.clamp(min=1e-9)).log().clamp(-1, 2)
    whitening = (WHITENING * shortfall + tuning[1:].view_as(shortfall))[[0, 1, 1][: y.shape[1]]]

    x = 2 * (mean + _filtered((y - mean) / shading, whitening)) - 1
    found = x - prior.denoise(x, 2 * noise.level * tuning[0].exp().to(x))
    found = _filtered(found / 2, -whitening) * (noise.confidence * shading)
    return y - (found if noise.jpeg is None else _within_quantisation(found, noise))


def _shading(brightness: Tensor, noise: NoiseModel) -> Tensor:
    darkest, brightest = noise.brightness
    position = (brightness - darkest) / max(brightest - darkest, 1e-6) * (SHADES - 1)
    exponents = STABILISING * noise.shading.log().to(brightness)
    return torch.tensordot(exponents, linear_weights(position, SHADES), 1).exp()


def _filtered(x: Tensor, log_gains: Tensor) -> Tensor:
    """Multiply each opponent colour of ``x`` by its gain in each band."""
    channels, height, width = x.shape[1:]
    size = [smooth_length(side + 2 * MARGIN) for side in (height, width)]
    basis = OPPONENT if channels == 3 else torch.eye(1)
    gain = torch.tensordot(log_gains, band_weights(*size), 1).exp().to(x)
    filtered = irfft2(rfft2(mix_channels(basis, x), size) * gain, size)
    return mix_channels(basis.T, filtered[..., :height, :width])


def _within_quantisation(found: Tensor, noise: NoiseModel) -> Tensor:
    """Limit the noise that was ``found`` to what JPEG's rounding and the grain before it can be."""
    assert noise.jpeg is not None
    (height, width), (top, left) = found.shape[2:], (-at % BLOCK for at in noise.jpeg.corner)
    padding = left, -(left + width) % BLOCK, top, -(top + height) % BLOCK
    coefficients = block_dct(F.pad(luma(found), padding))
    grain = max(noise.grain, 2 * noise.camera * float(noise.spectrum[0, 2]))
    limit = (STEPS * noise.jpeg.steps + GRAINS * grain / 3**0.5).to(found)
    excess = coefficients - coefficients / (1 + (coefficients / limit) ** 4).sqrt().sqrt()
    return found - inverse_block_dct(excess)[..., top : top + height, left : left + width]
