"""Counting what a method really asks of its prior."""

import math
from typing import Any

from torch import Tensor

from irkit.operators.matrix import Shape
from irkit.priors.base import Prior
from irkit.schedule import Level


class Counted(Prior):
    """``prior``, with a count of the images that it has been asked about."""

    def __init__(self, prior: Prior) -> None:
        self.prior, self.images = prior, 0
        self.schedule, self.channels = prior.schedule, prior.channels
        self.size, self.tileable, self.device = prior.size, prior.tileable, prior.device

    def __call__(self, x_t: Tensor, level: Level) -> Tensor:
        self.images += len(x_t)
        return self.prior(x_t, level)

    def denoise(self, x: Tensor, sigma: Tensor) -> Tensor:
        self.images += len(x)
        return self.prior.denoise(x, sigma)

    def calls(self, batch: int) -> int:
        """Network calls so far for each image of a ``batch``."""
        return math.ceil(self.images / batch)

    def check(self, shape: Shape) -> None:
        self.prior.check(shape)

    def __getattr__(self, name: str) -> Any:
        """A user's method may need more of a user's prior than every prior has."""
        return getattr(super().__getattribute__("prior"), name)
