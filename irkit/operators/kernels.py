"""Blur kernels. Each sums to 1."""

import math

import numpy as np
import torch
from torch import Tensor

from irkit.utils.checks import number, whole_number


def gaussian(sigma: float, size: int | None = None) -> Tensor:
    """A Gaussian of standard deviation ``sigma`` pixels. By default it reaches ``4 * sigma``.

    The papers' Gaussian blur is ``gaussian(10, size=5)``, which is nearly a box.
    """
    taps = _gaussian_taps(sigma, size)
    return torch.outer(taps, taps)


def uniform(size: int = 9) -> Tensor:
    """A square box."""
    size = whole_number("size", size, 1)
    return torch.full((size, size), 1 / size**2, dtype=torch.float64)


def anisotropic(vertical: float = 1.0, horizontal: float = 20.0, size: int = 9) -> Tensor:
    """A Gaussian with its own standard deviation along each axis. The defaults are the papers'."""
    return torch.outer(_gaussian_taps(vertical, size), _gaussian_taps(horizontal, size))


def motion(size: int = 61, intensity: float = 0.5, seed: int = 0) -> Tensor:
    """The trace of a shaking camera: a straight line at ``intensity`` 0, a tangle at 1.

    The path is irkit's own random walk, so it resembles the papers' kernels without being them.
    """
    size = whole_number("size", size, 3)
    intensity = number("intensity", intensity, 0, 1)
    rng = np.random.RandomState(whole_number("seed", seed, 0, 2**32 - 1))
    count = 16 * size
    turns = rng.standard_normal(count) * 6 * intensity / math.sqrt(count)
    path = np.exp(1j * (rng.uniform(0, 2 * np.pi) + turns.cumsum())).cumsum()
    path -= path.mean()  # Centred, so that the blur does not shift the picture.
    path *= rng.uniform(0.4, 1) * ((size - 1) // 2) / np.abs(path).max()
    # Each point of the path lights its four nearest pixels.
    pixels = np.arange(size)[:, None] - size // 2
    rows, columns = (np.maximum(0, 1 - np.abs(pixels - part)) for part in (path.imag, path.real))
    return torch.from_numpy(rows @ columns.T / count)


def _gaussian_taps(sigma: float, size: int | None) -> Tensor:
    sigma = number("The blur's standard deviation", sigma, 0, 100, above=True)
    size = 2 * math.ceil(4 * sigma) + 1 if size is None else whole_number("size", size, 1)
    distance = torch.arange(size, dtype=torch.float64) - (size - 1) / 2
    return torch.softmax(-(distance**2) / (2 * sigma**2), 0)
