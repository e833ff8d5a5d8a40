"""The coordinates that noise is described in: colour, frequency and brightness."""

import torch
import torch.nn.functional as F
from torch import Tensor

FREQUENCIES = (1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2)  # The bands' centres, in cycles per pixel.
SHADES = 4  # Evenly spaced from a picture's darkest part to its brightest.
# Luminance, red-blue and green-magenta. The rows are orthonormal, so white noise stays white.
OPPONENT = F.normalize(torch.tensor([[1.0, 1, 1], [1, 0, -1], [1, -2, 1]], dtype=torch.float64))


def mix_channels(matrix: Tensor, x: Tensor) -> Tensor:
    """Multiply the colour of each pixel of ``x``, ``(..., C, H, W)``, by ``matrix``."""
    return (matrix.to(x) @ x.flatten(-2)).unflatten(-1, x.shape[-2:])


def frequencies(height: int, width: int) -> Tensor:
    """The frequency of each coefficient of ``rfft2``, in cycles per pixel."""
    return torch.hypot(torch.fft.fftfreq(height)[:, None], torch.fft.rfftfreq(width))


def band_weights(height: int, width: int) -> Tensor:
    """How much each coefficient of ``rfft2`` belongs to each band, ``(bands, H, W // 2 + 1)``."""
    return linear_weights((frequencies(height, width) / FREQUENCIES[0]).log2(), len(FREQUENCIES))


def linear_weights(position: Tensor, count: int) -> Tensor:
    """The weights, along a new first axis, that interpolate values at 0 to ``count - 1``."""
    knots = torch.arange(count, device=position.device).view(-1, *[1] * position.ndim)
    return (1 - (position.clamp(0, count - 1) - knots).abs()).clamp(min=0)


def band_spectrum(x: Tensor) -> Tensor:
    """The level of ``x``, ``(B, P, 3, H, W)``, in each band of luminance and of colour."""
    height, width = x.shape[-2:]
    window = torch.outer(*(torch.hann_window(n).sqrt() for n in (height, width))).to(x)
    x = mix_channels(OPPONENT, x - x.mean((-2, -1), keepdim=True))
    power = torch.fft.rfft2(x * window / window.norm()).abs().square().mean(1)
    weights = band_weights(height, width).to(x).flatten(1)
    bands = power.flatten(2) @ (weights.T / weights.sum(1))
    return torch.stack([bands[:, 0], bands[:, 1:].mean(1)], 1).sqrt()
