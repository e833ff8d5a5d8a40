"""Damage that Pillow and SciPy make, with no code of irkit's."""

import io
from collections.abc import Callable

import numpy as np
import torch
from PIL import Image
from scipy import ndimage
from torch import Tensor

Array = np.ndarray  # (H, W, 3) on [0, 1].
Rng = np.random.Generator
MARGIN = 16  # Of the scene beyond the frame, which a blur takes in.
STREAK = np.eye(11) / 11  # A diagonal one, 15 pixels long.
FORMATS = {"PNG": None, "JPEG 90": 90, "JPEG 60": 60, "JPEG 25": 25}


def white_noise(x: Array, rng: Rng) -> Array:
    return x + rng.normal(0, 12 / 255, x.shape)


def demosaiced_noise(x: Array, rng: Rng) -> Array:
    """Noise of 8/255 at mid-grey on a Bayer mosaic, which grows with brightness, interpolated."""
    sites = np.zeros(x.shape)
    sites[::2, ::2, 0] = sites[1::2, ::2, 1] = sites[::2, 1::2, 1] = sites[1::2, 1::2, 2] = 1
    raw = sites * rng.normal(0, 8 / 255, x.shape) * np.sqrt(0.2 + 1.6 * x.clip(0))
    tent = np.outer([1, 2, 1], [1, 2, 1])[..., None]
    spread = ndimage.convolve(raw, tent, mode="mirror") / ndimage.convolve(
        sites, tent, mode="mirror"
    )
    return x + np.where(sites > 0, raw, spread)


def film_grain(x: Array, rng: Rng) -> Array:
    """Colourless clumps, of 10/255."""
    grain = ndimage.gaussian_filter(rng.normal(size=x.shape[:2]), 0.7)
    return x + (10 / 255 * grain / grain.std())[..., None]


NOISES: dict[str, Callable[[Array, Rng], Array]] = {
    "clean": lambda x, rng: x,
    "white": white_noise,
    "demosaiced": demosaiced_noise,
    "film grain": film_grain,
}


def framed(scene: Array) -> Array:
    return scene[MARGIN:-MARGIN, MARGIN:-MARGIN]


def gaussian_blur(scene: Array, width: float) -> Array:
    return framed(ndimage.gaussian_filter(scene, (width, width, 0)) if width else scene)


def streak_blur(scene: Array) -> Array:
    return framed(ndimage.convolve(scene, STREAK[..., None]))


def resized(x: Array, factor: float, kernel: int = Image.Resampling.BICUBIC) -> Array:
    size = round(x.shape[1] * factor), round(x.shape[0] * factor)
    return np.array(as_image(x).resize(size, kernel)) / 255


def saved(x: Array, quality: int | None) -> Array:
    """``x`` after a round trip through a JPEG file of this ``quality``, or else through 8 bits."""
    if quality is None:
        return np.array(as_image(x)) / 255
    file = io.BytesIO()
    as_image(x).save(file, "JPEG", quality=quality)
    return np.array(Image.open(file)) / 255


def as_image(x: Array) -> Image.Image:
    return Image.fromarray((x.clip(0, 1) * 255).round().astype("uint8"))


def as_tensor(x: Array) -> Tensor:
    return torch.from_numpy(np.atleast_3d(x)).permute(2, 0, 1).float().contiguous()
