"""Losses between a batch of results and a guide, both on [-1, 1]. Each gives one value an image."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from irkit.metrics.perceptual import perceptual_distance

Loss = Callable[[Tensor, Tensor], Tensor]


def l2(x: Tensor, guide: Tensor) -> Tensor:
    """The mean squared difference."""
    return (x - guide).square().mean((1, 2, 3))


def swd(x: Tensor, guide: Tensor) -> Tensor:
    """A perceptual colour difference that needs no network, and no alignment of the two images.

    It is the sliced Wasserstein distance between their distributions of colour, at three scales.
    Brightness enters by its rank alone, so shadows take the colour of the guide's shadows, and a
    brighter guide is no reason to change anything.

    References:
        After He et al. (2024), Multiscale sliced Wasserstein distances as perceptual color
        difference measures.
    """
    axes = torch.randn(64, x.shape[1], generator=torch.Generator().manual_seed(0))
    axes = F.normalize(axes, dim=1).to(x)
    total = x.new_zeros(len(x))
    for side in (64, 32, 16):
        ours, theirs = ((axes @ _colours(image, side)).sort(2).values for image in (x, guide))
        total = total + (ours - theirs).square().mean((1, 2)) / 3
    return total


def _colours(image: Tensor, side: int) -> Tensor:
    """The pixels ``(B, C, n)`` at no more than ``side`` across, with brightness equalised."""
    height, width = image.shape[-2:]
    pixels = F.adaptive_avg_pool2d(image, (min(side, height), min(side, width))).flatten(2)
    grey = pixels.mean(1, keepdim=True)
    return pixels - grey + grey.argsort(2).argsort(2) / grey.shape[2]


def lpips(x: Tensor, guide: Tensor) -> Tensor:
    """LPIPS with VGG-16. It needs the ``metrics`` extra, and fetches VGG once."""
    return perceptual_distance(x, guide)
