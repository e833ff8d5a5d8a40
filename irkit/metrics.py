"""Measures of how close a result is to the truth."""

import torch
from torch import Tensor


def psnr(image: Tensor, reference: Tensor) -> Tensor:
    """Peak signal-to-noise ratio in dB of each image, over all channels, clamped to [0, 1].

    Both arguments are ``(C, H, W)`` or ``(B, C, H, W)``. Equal images score infinity.
    """
    if image.shape != reference.shape or image.ndim < 3:
        raise ValueError(
            f"Cannot compare shape {tuple(image.shape)} with {tuple(reference.shape)}. "
            "Give two of the same shape, (C, H, W) or (B, C, H, W)."
        )
    a, b = (x.clamp(0, 1) if x.is_floating_point() else _from_bytes(x) for x in (image, reference))
    return -10 * (a - b).square().mean((-3, -2, -1)).log10()


def sliced_wasserstein(samples: Tensor, reference: Tensor, directions: int = 128) -> float:
    """How far apart two sets of as many samples lie, in the samples' units.

    Both are projected on a direction and sorted; the mean gap between them is the Wasserstein-1
    distance there. This is its mean over random directions, the same ones at every call.
    """
    if samples.shape != reference.shape:
        raise ValueError(
            f"Cannot compare shape {tuple(samples.shape)} with {tuple(reference.shape)}. "
            "Draw as many samples of each."
        )
    generator = torch.Generator().manual_seed(0)
    axes = torch.randn(samples[0].numel(), directions, generator=generator).double()
    axes /= axes.norm(dim=0)
    a, b = ((x.flatten(1).double().cpu() @ axes).sort(0).values for x in (samples, reference))
    return float((a - b).abs().mean())


def _from_bytes(x: Tensor) -> Tensor:
    if x.element_size() != 1 or x.is_signed():
        raise ValueError(f"Got {x.dtype} values. Expected floats in [0, 1], or uint8.")
    return x / 255


def agreement(x: Tensor, reference: Tensor) -> Tensor:
    """PSNR in dB between states on [-1, 1], for each image, with nothing clamped away."""
    return -10 * ((x - reference) / 2).square().mean((-3, -2, -1)).log10()
