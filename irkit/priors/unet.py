"""The small convolutional denoiser behind the bundled prior and ``irkit train``."""

from collections.abc import Sequence
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from irkit.operators.separable import source_index

EMBEDDING = 64  # Features that describe the noise level.
MEAN_STD = 0.5  # Standard deviation of a photo's local mean, on [-1, 1].
DETAIL_STD = 0.1  # Standard deviation of what is left once that mean is removed.


class Block(nn.Module):
    """A residual block whose features are scaled by the noise level."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.expand = nn.Conv2d(width, 2 * width, 3, padding=1)
        self.gain = _zeroed(nn.Linear(EMBEDDING, 2 * width))
        self.project = _zeroed(nn.Conv2d(2 * width, width, 1))

    def forward(self, h: Tensor, embedding: Tensor) -> Tensor:
        gain = 1 + self.gain(embedding)[:, :, None, None]
        return self.project(self.expand(h).mul_(gain).relu_()).add_(h)


class UNet(nn.Module):
    """Estimate the clean image from ``x = x0 + sigma * n``, at any image size.

    There is no attention and no normalisation, so each output pixel depends on its
    neighbourhood alone.

    Args:
        widths: Features at each level, from half resolution down.
        depths: Blocks at each level, on the way down and again on the way up.
    """

    def __init__(self, widths: Sequence[int], depths: Sequence[int]) -> None:
        super().__init__()
        self.config = {"widths": list(widths), "depths": list(depths)}
        self.stride = 2 ** len(widths)
        self.reach = _reach(depths, self.stride)
        self.embed = nn.Sequential(
            nn.Linear(1, EMBEDDING), nn.SiLU(), nn.Linear(EMBEDDING, EMBEDDING), nn.SiLU()
        )
        levels = list(zip(widths, depths, strict=True))
        self.head = nn.Conv2d(12, widths[0], 3, padding=1)
        self.encoder = nn.ModuleList(Stage(*level) for level in levels[:-1])
        self.down = nn.ModuleList(nn.Conv2d(a, b, 2, 2) for a, b in pairwise(widths))
        self.middle = Stage(*levels[-1])
        self.up = nn.ModuleList(nn.ConvTranspose2d(b, a, 2, 2) for a, b in pairwise(widths))
        self.decoder = nn.ModuleList(Stage(*level) for level in levels[:-1])
        self.tail = _zeroed(nn.Conv2d(widths[0], 12, 3, padding=1))

    def forward(self, x: Tensor, sigma: Tensor) -> Tensor:
        """Denoise ``x`` of shape ``(B, 3, H, W)``; ``sigma`` holds one value, or ``B``.

        The preconditioning is that of Karras et al. (2022), done once for the local mean and
        once for the detail. Photos have far more power in the first, which would otherwise
        drown the edges that the network has to find.
        """
        height, width, sigma = *x.shape[-2:], sigma.reshape(-1, 1, 1, 1)
        x = _pad_to_multiple(x, self.stride)
        mean = _local_mean(x)
        detail = x - mean
        sigma_mean = sigma / 10  # A mean of 10 x 10 pixels holds a tenth of the noise.
        spread_mean = (sigma_mean**2 + MEAN_STD**2).sqrt()
        spread_detail = (sigma**2 + DETAIL_STD**2).sqrt()

        wiener = mean * (MEAN_STD / spread_mean) ** 2 + detail * (DETAIL_STD / spread_detail) ** 2
        error = sigma_mean * MEAN_STD / spread_mean + sigma * DETAIL_STD / spread_detail
        correction = self._correction(mean * (0.3 / spread_mean) + detail / spread_detail, sigma)
        return (wiener + error * correction)[..., :height, :width]

    def _correction(self, x: Tensor, sigma: Tensor) -> Tensor:
        with torch.autocast(x.device.type, enabled=False):  # bfloat16 would round sigma by 1%.
            embedding = self.embed(sigma.reshape(-1, 1).clamp(min=1e-12).log() / 2)
        h = self.head(F.pixel_unshuffle(x, 2).contiguous(memory_format=torch.channels_last))
        skips = []
        for stage, down in zip(self.encoder, self.down, strict=True):
            skips.append(stage(h, embedding))
            h = down(skips[-1])
        h = self.middle(h, embedding)
        for stage, up in zip(reversed(self.decoder), reversed(self.up), strict=True):
            h = stage(up(h).add_(skips.pop()), embedding)
        return F.pixel_shuffle(self.tail(h).contiguous(), 2).to(x.dtype)


class Stage(nn.Module):
    """The blocks at one resolution."""

    def __init__(self, width: int, depth: int) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(Block(width) for _ in range(depth))

    def forward(self, h: Tensor, embedding: Tensor) -> Tensor:
        for block in self.blocks:
            h = block(h, embedding)
        return h


def _reach(depths: Sequence[int], stride: int) -> int:
    """How far an output pixel looks at most, rounded up to a multiple of ``stride``."""
    blocks = sum(2 * depth * 2 ** (level + 1) for level, depth in enumerate(depths[:-1]))
    far = 4 + 2 + blocks + depths[-1] * stride + 2  # The local mean, the head, ..., the tail.
    return -(-far // stride) * stride + stride


def _local_mean(x: Tensor) -> Tensor:
    """Average over 10 x 10 pixels, worked out at half resolution."""
    half = F.pad(F.avg_pool2d(x, 2), (2, 2, 2, 2), mode="replicate")
    return F.interpolate(F.avg_pool2d(half, 5, stride=1), scale_factor=2.0)


def _pad_to_multiple(x: Tensor, stride: int) -> Tensor:
    """Mirror the far edges. Repeating one pixel would turn its noise into a stripe."""
    for dim in (-2, -1):
        size = x.shape[dim]
        if size % stride:
            positions = torch.arange(size + -size % stride, device=x.device)
            x = x.index_select(dim, source_index(positions, size))
    return x


def _zeroed(layer: nn.Module) -> nn.Module:
    """Start a layer at zero, so that the untrained network is a plain Wiener filter."""
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer
