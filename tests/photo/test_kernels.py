"""A kernel that was cut from a photo is cleaned, and a clean one is left alone."""

import io

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw
from scipy import ndimage

from irkit.io.reading import decode
from irkit.photo.drawn import read_kernel


def gaussian(sigma, size, skew=0.0):
    rows, columns = np.indices((size, size)) - size // 2
    return np.exp(-(rows**2 + columns**2 + skew * rows * columns) / (2 * sigma**2))


def shake():
    path = Image.new("F", (25, 25))
    ImageDraw.Draw(path).line([(6, 8), (12, 14), (18, 13)], 1)
    trace = ndimage.gaussian_filter(np.array(path), 0.8)
    return trace / trace.max()


def read(cut, kind="PNG"):
    file = io.BytesIO()
    Image.fromarray((255 * cut).clip(0, 255).round().astype("uint8")).save(file, kind, quality=75)
    return read_kernel(decode(file.getvalue(), "the kernel")).numpy()


def spread(kernel):
    """What the kernel makes of a point, by SciPy."""
    return ndimage.convolve(np.pad([[1.0]], 30), kernel / kernel.sum(), mode="constant")


@pytest.mark.parametrize("true", [gaussian(1.5, 25), shake()], ids=["gaussian", "shake"])
@pytest.mark.parametrize("margin", [0, ((1, 10), (7, 0))], ids=["centred", "off-centre"])
@pytest.mark.parametrize(
    ("level", "noise", "kind", "tolerance"),
    [
        (0, 0, "PNG", 0.01),
        (0.02, 0, "PNG", 0.03),
        (0.4, 0, "PNG", 0.03),
        (0, 0.02, "PNG", 0.1),
        (0.1, 0.02, "PNG", 0.15),
        (0.05, 0, "JPEG", 0.1),
        (0.1, 0.02, "JPEG", 0.15),
    ],
)
def test_cut_gives_the_true_kernel_in_its_place(true, margin, level, noise, kind, tolerance):
    cut = level + (1 - level) * np.pad(true, margin)
    cut += np.random.default_rng(0).normal(0, noise, cut.shape)
    assert np.abs(spread(read(cut, kind)) - spread(true)).sum() < tolerance


@pytest.mark.parametrize(
    "kernel",
    [
        *(np.ones(shape) for shape in [(1, 15), (15, 1), (9, 9), (6, 6)]),
        *(gaussian(sigma, size) for sigma, size in [(1, 5), (1.5, 7), (3, 9), (10, 5), (5, 21)]),
        *(gaussian(sigma, size, skew=1) for sigma, size in [(1, 5), (1.5, 7), (3, 13), (4, 11)]),
        *(1.0 * (gaussian(radius, 2 * radius + 1) > 0.55) for radius in (2, 3, 7)),  # Discs.
        np.eye(9),
        np.tril(np.ones((7, 7))),
    ],
)
def test_clean_kernel_that_fills_its_file_stays_as_it_is(kernel):
    stored = (255 * kernel).round()
    torch.testing.assert_close(read(kernel), stored / stored.sum())
