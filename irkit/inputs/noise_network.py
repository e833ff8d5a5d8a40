"""A small network that measures a picture's noise, blur and aliasing. It restores nothing."""

from functools import cache
from itertools import pairwise
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from irkit.inputs.bands import (
    FREQUENCIES,
    OPPONENT,
    SHADES,
    linear_weights,
    mix_channels,
)
from irkit.io.files import ASSETS
from irkit.io.storage import Format
from irkit.utils.filters import fine_detail, local_mean
from irkit.utils.hardware import has_bfloat16

BUNDLED = ASSETS / "estimator.safetensors"
ESTIMATOR = Format("noise estimator", version=1)
PATCH = 64  # The side of the patches that it looks at.
CELL = 8  # Pixels for each of its last features, along a side.
QUANTILES = 0.03, 0.15, 0.4, 0.7, 0.95
OFFSET = 0.1  # Noise below this fraction of a picture's fine detail hardly matters.


class Readings(NamedTuple):
    """What is known of each picture of a batch. Noise levels are :func:`compressed`.

    Attributes:
        spectrum: The noise level in each band, of luminance and of colour, ``(B, 2, bands)``.
        grain: The luminance's level in the middle band before any JPEG compression.
        shading: The logarithm of the noise at each shade over the whole picture's, ``(B, SHADES)``.
        blur: The standard deviation of a Gaussian blur, in pixels.
        aliasing: The fraction of :func:`fine_detail` that antialiasing would have removed.
        error: The mean error of ``spectrum``. It is large where texture could pass for noise.
        tuning: The logarithms of factors on the denoiser's level, and then on each band.
    """

    spectrum: Tensor
    grain: Tensor
    shading: Tensor
    blur: Tensor
    aliasing: Tensor
    error: Tensor
    tuning: Tensor


class Estimator(nn.Module):
    """From patches ``(B, P, 3, H, W)`` of ``B`` pictures to their :class:`Readings`.

    It sees only ratios of differences, so scaling or shifting a picture's values changes nothing.
    """

    def __init__(self) -> None:
        super().__init__()
        widths, bands = (32, 48, 64, 96), 2 * len(FREQUENCIES)
        self.head = nn.Conv2d(7, widths[0], 3, padding=1)
        self.down = nn.ModuleList(nn.Conv2d(a, b, 3, 2, 1) for a, b in pairwise(widths))
        self.blocks = nn.ModuleList(nn.Conv2d(width, width, 3, padding=1) for width in widths[1:])
        self.cell = nn.Sequential(nn.Linear(96 + bands + 1, 96), nn.SiLU())
        self.attention = nn.Linear(96, 2)
        self.pooled = nn.LayerNorm(3 * 96)
        self.summary = nn.Sequential(
            nn.Linear(3 * 96 + bands * len(QUANTILES), 256),
            nn.SiLU(),
            nn.Linear(256, 128),
            nn.SiLU(),
        )
        self.tail = nn.Linear(128 + bands * len(QUANTILES), bands + 4)
        self.shading = nn.Sequential(nn.Linear(96 + 128, 48), nn.SiLU(), nn.Linear(48, 1))
        self.tuning = nn.Sequential(
            nn.Linear(bands + 4 + bands * len(QUANTILES), 64), nn.SiLU(), nn.Linear(64, 1 + bands)
        )

    def forward(self, patches: Tensor) -> Readings:
        centred = patches - patches[:, :1, :, :1, :1].mean(2, keepdim=True)
        x = mix_channels(OPPONENT, centred) / detail_scale(patches).view(-1, 1, 1, 1, 1)
        fine, coarse = x - local_mean(x, 5), (x - x.mean((-2, -1), keepdim=True)) / 4
        brightness, levels = shade(patches), band_levels(x)
        h = torch.cat([fine.asinh(), coarse.asinh(), 2 * brightness - 1], 2).flatten(0, 1)
        with torch.autocast(
            h.device.type, torch.bfloat16, self.training and has_bfloat16(h.device)
        ):
            h = self.head(h.contiguous(memory_format=torch.channels_last)).relu_()
            for down, block in zip(self.down, self.blocks, strict=True):
                h = down(h).relu_()
                h = h + block(h).relu_()
        features = h.permute(0, 2, 3, 1).reshape(len(x), -1, h.shape[1]).float()
        cells = self.cell(torch.cat([features, levels, cell_means(brightness).mT], 2))

        # Flat places tell most of the noise, and edges of the blur. It learns where to look.
        attended = self.attention(cells).softmax(1).mT @ cells
        pooled = self.pooled(torch.cat([cells.mean(1), attended.flatten(1)], 1))
        quantiles = levels.quantile(x.new_tensor(QUANTILES), 1).transpose(0, 1).flatten(1)
        summary = self.summary(torch.cat([pooled, quantiles], 1))
        answers = self.tail(torch.cat([summary, quantiles], 1))
        weights = shade_weights(brightness)
        by_shade = weights @ cells / (weights.sum(2, keepdim=True) + 1e-3)
        shading = self.shading(torch.cat([by_shade, summary[:, None].expand(-1, SHADES, -1)], 2))
        grain, blur, aliasing, error = answers[:, :4].T
        spectrum = answers[:, 4:].unflatten(1, (2, -1))
        tuning = 1.5 * self.tuning(torch.cat([answers / 2, quantiles], 1)).div(2).tanh()
        return Readings(spectrum, grain, shading[..., 0], blur, aliasing / 4, error, tuning)


def band_levels(x: Tensor) -> Tensor:
    """Each cell's level in each band, ``(B, cells, 2 × bands)``, as classical estimators read."""
    levels = []
    for octave in range(len(FREQUENCIES)):  # A Laplacian pyramid, until a pixel is a cell.
        shrink = min(2**octave, CELL)
        detail = fine_detail(x)
        power = cell_means(detail.square(), CELL // shrink) * 4**octave
        levels += [power[:, 0], power[:, 1:].mean(1)]
        x = x - detail
        if shrink < CELL:
            x = F.avg_pool2d(x.flatten(0, 1), 2, ceil_mode=True).unflatten(0, (len(x), -1))
    return compressed(torch.stack(levels, 2).sqrt(), x.new_ones(())) / 2 - 1


def detail_scale(patches: Tensor) -> Tensor:
    """The typical size of each picture's fine detail, which is the unit of its noise levels."""
    contrast = patches.flatten(1).amax(1) - patches.flatten(1).amin(1)
    return fine_detail(patches).abs().flatten(1).mean(1) + 1e-3 * contrast + 1e-12


def compressed(level: Tensor, scale: Tensor) -> Tensor:
    """A noise level as the network gives it: 0 for none, and then nearly its logarithm."""
    return (level / (OFFSET * scale)).log1p().clamp(max=7)


def expanded(reading: Tensor, scale: Tensor) -> Tensor:
    """The inverse of :func:`compressed`."""
    return OFFSET * scale * reading.clamp(min=0).expm1()


def shade(patches: Tensor) -> Tensor:
    """The local brightness, from 0 in each picture's darkest part to 1 in its brightest."""
    brightness = local_mean(patches.mean(2, keepdim=True), 5)
    low, high = (end.view(-1, 1, 1, 1, 1) for end in brightness.flatten(1).aminmax(dim=1))
    return (brightness - low) / (high - low + 1e-12)


def shade_weights(brightness: Tensor) -> Tensor:
    """How much each cell belongs to each shade, ``(B, SHADES, cells)``."""
    return linear_weights(cell_means(brightness)[:, 0] * (SHADES - 1), SHADES).transpose(0, 1)


def cell_means(x: Tensor, side: int = CELL) -> Tensor:
    """From ``(B, P, C, H, W)`` to ``(B, C, cells)``."""
    means = F.avg_pool2d(x.flatten(0, 1), side, ceil_mode=True)
    return means.unflatten(0, (len(x), -1)).transpose(1, 2).flatten(2)


@cache
def bundled_estimator() -> Estimator:
    with torch.device("meta"):  # No random weights are drawn only to be replaced.
        estimator = Estimator()
    weights = ESTIMATOR.load(BUNDLED)[0]
    estimator.load_state_dict({name: w.float() for name, w in weights.items()}, assign=True)
    return estimator.requires_grad_(False).eval()
