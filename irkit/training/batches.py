"""What each training step is shown. A batch depends on the seed and the step's number alone."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from irkit.training.drawings import random_drawing
from irkit.training.objective import draw_sigmas
from irkit.training.photos import random_crop
from irkit.training.settings import Settings

HIGH_NOISE = 0.7, 20.0  # The levels at which shapes are decided, which takes a wide view.


class Crops(NamedTuple):
    """Clean crops of one size on [-1, 1], and the noise that each is to get.

    Attributes:
        sigma: The noise level.
        chroma: Scales the noise's colour. At 0 all three channels get the same noise.
    """

    x0: Tensor
    sigma: Tensor
    chroma: Tensor


class Batches(Dataset[list[Crops]]):
    """The crops of each step of a run."""

    def __init__(self, photos: Sequence[Tensor], settings: Settings) -> None:
        self.photos, self.settings = photos, settings

    def __getitem__(self, step: int) -> list[Crops]:
        count, side = self.settings.batch, self.settings.crop
        rng = np.random.default_rng([self.settings.seed, step])
        batch = [self._crops(side, draw_sigmas(count, rng), rng)]
        if self.settings.augment:
            low, high = map(math.log, HIGH_NOISE)
            sigma = torch.from_numpy(np.exp(rng.uniform(low, high, (1 + count // 16, 1, 1, 1))))
            batch.append(self._crops(2 * side, sigma.float(), rng))
        return batch

    def _crops(self, side: int, sigma: Tensor, rng: np.random.Generator) -> Crops:
        crops, chroma = [random_crop(self.photos, side, rng) for _ in sigma], [1.0] * len(sigma)
        if self.settings.augment:
            for i, crop in enumerate(crops):
                crops[i], chroma[i] = _augmented(crop, rng)
        x0 = (2 * torch.stack(crops) - 1).half()  # Half as much to send to a GPU.
        return Crops(x0, sigma, torch.tensor(chroma).view_as(sigma))


def prefetched(batches: Dataset[Any], steps: range, device: torch.device) -> DataLoader[Any]:
    """The batches of ``steps``, in order. While a GPU trains, the CPU's cores make the next."""
    gpu = device.type == "cuda"
    workers = min(torch.get_num_threads() - 1, 14) if gpu else 0
    # With a generator of its own, the loader leaves the global random state alone.
    return DataLoader(
        batches,
        None,
        sampler=steps,
        num_workers=workers,
        pin_memory=gpu,
        generator=torch.Generator(),
    )


def _augmented(crop: Tensor, rng: np.random.Generator) -> tuple[Tensor, float]:
    """``crop``, or at times a drawn, grey, toned, dark or faded one; and its noise's chroma."""
    if rng.random() < 0.06:
        crop = random_drawing(crop.shape[-1], rng)
    chroma = rng.uniform(0, 1) if rng.random() < 0.05 else 1.0
    grey, tone = crop.mean(0, keepdim=True), rng.random()
    if tone < 0.15:  # Most get their noise as a grey image does when it is restored.
        crop, chroma = grey.expand(3, -1, -1), float(rng.random() < 0.2)
    elif tone < 0.2:  # A toned print keeps its black and its white.
        crop = grey ** torch.from_numpy(np.exp(rng.normal(0, 0.15, (3, 1, 1)))).float()
    if rng.random() < 0.12:
        contrast = rng.uniform(0.15, 0.8)
        crop = contrast * crop + (1 - contrast) * rng.choice([0, rng.random()])
    return crop, chroma
