"""Denoising score matching: which noise levels are trained, and how much each counts."""

import math

import numpy as np
import torch
from torch import Tensor

SIGMA_MIN, SIGMA_MAX = 0.01, 160.0  # The ends of the linear schedule, on [-1, 1].
WIDE_FRACTION = 0.2  # This fraction of the levels spans that whole range.


def draw_sigmas(count: int, rng: np.random.Generator) -> Tensor:
    """Draw noise levels, mostly near 0.3, where texture is decided."""
    # One draw from each slice of the distribution steadies a small batch.
    u = torch.from_numpy((np.arange(count) + rng.random(count)) / count)
    wide = math.log(SIGMA_MIN) + u / WIDE_FRACTION * math.log(SIGMA_MAX / SIGMA_MIN)
    central = -1.2 + 1.05 * torch.special.ndtri((u - WIDE_FRACTION) / (1 - WIDE_FRACTION))
    sigma = torch.where(u < WIDE_FRACTION, wide, central).exp().clamp(SIGMA_MIN, SIGMA_MAX)
    return sigma.float().view(-1, 1, 1, 1)


def denoising_loss(estimate: Tensor, x0: Tensor, sigma: Tensor) -> Tensor:
    """Squared error, weighted by noise level only, so its minimiser is still E[x0 | x]."""
    # Roughly the least error possible on photos: dividing by it makes all levels count alike.
    least = 1 / (1 / sigma**2 + 1 / (0.012 * sigma) + 3)
    # Errors under strong noise span the whole crop, so their gradients are the noisiest.
    return ((estimate - x0).square() / (least * (1 + sigma / 2))).mean()
