"""Small random problems of one task, to fit a plan on."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from irkit.api.measurement import degrade
from irkit.fast.conditions import Conditions
from irkit.inputs.checking import check_input
from irkit.operators import Blur, Mask, Operator
from irkit.problem import Problem
from irkit.tasks import Task
from irkit.utils.space import Space
from irkit.utils.tiles import Box

CROP = 96
PIXELS, PICTURES = 2 * CROP**2, 4  # The most in a batch, unless one picture has more pixels.
ZOOM = 2.5  # A crop shows up to this many times its side of a photo.
MASK_SIDE = 256  # The named masks grow with the image, so they are cut from one of the usual size.


@dataclass(frozen=True)
class Examples:
    """Crops of ``photos`` in ``space``, damaged by ``task``.

    Attributes:
        whole: The prior knows whole pictures of one size, so each crop shows most of its photo.
    """

    photos: Sequence[Tensor]
    task: Task
    space: Space
    whole: bool

    @cached_property
    def operator(self) -> Operator:
        side = self.space.shape[1]
        A = self.task.operator(side)
        if isinstance(A, Mask) and not self.whole:
            return self.task.operator(max(side, MASK_SIDE))
        # A noisy photo is deblurred on a canvas that wraps around.
        unknown = isinstance(A, Blur) and A.boundary == "unknown" and self.task.noise
        return cast(Blur, A).circular if unknown else A

    @cached_property
    def conditions(self) -> Conditions:
        """Those of the task. For a mask, they are those of the whole one."""
        A, (channels, *size) = self.operator, self.space.shape
        shape = channels, *(A.keep.shape[-2:] if isinstance(A, Mask) else size)
        return Conditions.of(self._problem(self.space._replace(shape=shape).ones()[None], A, [0]))

    def draw(self, rng: np.random.Generator) -> tuple[Tensor, Problem]:
        """A batch of clean images on [-1, 1], and its problem."""
        side, A = self.space.shape[1], self.operator
        if self.task.per_image:
            A = self.task.operator(side, int(rng.integers(2**31)))
        if isinstance(A, Mask):
            A = A.cropped(_around_a_hole(A.keep, side, rng))
        count = min(max(1, PIXELS // side**2), PICTURES)
        x = self.space.adopt(torch.stack([self._crop(rng) for _ in range(count)]))
        return 2 * x - 1, self._problem(x, A, rng.integers(2**31, size=count))

    def _problem(self, x: Tensor, A: Operator, seeds: Iterable[int]) -> Problem:
        y = degrade(x, A, noise=self.task.noise, seed=seeds)
        given = check_input(y, A, self.task.noise, x.shape[1:], x.device)
        return Problem.of(given.y, given.A, self.task.noise, given.space.shape).from_unit_range()

    def _crop(self, rng: np.random.Generator) -> Tensor:
        photo, side = self.photos[int(rng.integers(len(self.photos)))], self.space.shape[1]
        height, width = photo.shape[1:]
        most = min(height, width)
        wanted = most * rng.uniform(0.5, 1) if self.whole else side * ZOOM ** rng.random()
        span = min(max(round(wanted), side), most)
        top, left = rng.integers(height - span + 1), rng.integers(width - span + 1)
        crop = photo[None, :, top : top + span, left : left + span] / 255
        crop = F.interpolate(crop, side, mode="bicubic", antialias=True)[0].clamp(0, 1)
        crop = crop.flip(-1) if rng.random() < 0.5 else crop
        return crop.mean(0, keepdim=True) if self.space.shape[0] == 1 else crop


def _around_a_hole(keep: Tensor, side: int, rng: np.random.Generator) -> Box:
    """A square of the mask that holds a random one of its hidden pixels, near its middle."""
    hidden = (~keep).nonzero()[:, -2:]
    if not len(hidden) or min(keep.shape[-2:]) < side:
        raise ValueError(f"The mask must hide something, and have sides of at least {side} pixels.")
    centre = zip(hidden[int(rng.integers(len(hidden)))].tolist(), keep.shape[-2:], strict=True)
    top, left = (min(max(0, at - side // 2), length - side) for at, length in centre)
    return Box(top, left, top + side, left + side)
