"""The photos that a prior learns from, and random crops of them."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from irkit.io.files import PathLike
from irkit.io.reading import find_images, load_picture

MAX_PIXELS = 2 * 10**9  # All photos are held in memory, at three bytes a pixel.


def split_photos(folder: PathLike, holdout: int) -> tuple[list[Path], list[Path]]:
    """Return the photos to train on and, from the first on, every ``holdout``-th to score on."""
    paths = find_images(folder)
    held = paths[::holdout] if 0 < holdout <= len(paths) else []
    return sorted(set(paths) - set(held)), held


def read_photos(paths: Sequence[Path], crop: int, option: str = "--crop") -> list[Tensor]:
    """Load photos as 8-bit RGB."""
    photos, pixels = [], 0
    for path in paths:
        photo = load_picture(path).on_white()
        height, width = photo.shape[-2:]
        if min(height, width) < crop:
            raise ValueError(
                f"{path} is {height}×{width}, smaller than a {crop}×{crop} crop. "
                f"Move it out of the folder, or lower {option}."
            )
        if (pixels := pixels + height * width) > MAX_PIXELS:
            raise ValueError(
                f"The photos pass the limit of {MAX_PIXELS // 10**6} megapixels at {path}. "
                "Use fewer, or shrink them."
            )
        photos.append((photo * 255).round().to(torch.uint8).expand(3, -1, -1))
    return photos


def fingerprint(photos: Sequence[Tensor]) -> str:
    """A hash of the pixels, so that a run is never resumed on other photos."""
    digest = hashlib.sha256()
    for photo in photos:
        digest.update(photo.contiguous().numpy().data)
    return digest.hexdigest()


def random_crop(photos: Sequence[Tensor], side: int, rng: np.random.Generator) -> Tensor:
    """Cut a square on [0, 1], turned and mirrored at random; one in five at half scale."""
    photo = photos[int(rng.integers(len(photos)))]
    height, width = photo.shape[-2:]
    zoom = 2 if rng.random() < 0.2 and min(height, width) >= 2 * side else 1
    span = side * zoom
    top, left = rng.integers(height - span + 1), rng.integers(width - span + 1)
    crop = F.avg_pool2d(photo[:, top : top + span, left : left + span].float(), zoom)
    crop = crop.rot90(int(rng.integers(4)), (1, 2))
    return (crop.flip(2) if rng.random() < 0.5 else crop) / 255
