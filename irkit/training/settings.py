"""What a training run is told. The defaults train a prior from nothing on one CPU core."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    """The recipe of one run. Resuming needs the same one.

    Attributes:
        steps: Optimiser steps. The learning rate falls to zero at the last.
        batch: Crops in a step.
        crop: Their side, in pixels.
        widths: The network's features at each level.
        depths: Its blocks at each level.
        holdout: Every ``holdout``-th photo is kept out of training, to score on. 0 keeps none out.
        seed: Decides the first weights, the crops and the noise.
        rate: Scales the learning rates.
        augment: Also train on grey, toned, dark and drawn pictures, and at high noise on crops of
            twice the side.
        blend: When starting from a prior, the result lies this far from its weights toward the
            new ones. Less than 1 keeps more of its behaviour.
    """

    steps: int = 40_000
    batch: int = 10
    crop: int = 72
    widths: tuple[int, ...] = (64, 96, 128)
    depths: tuple[int, ...] = (1, 3, 4)
    holdout: int = 12
    seed: int = 0
    rate: float = 1.0
    augment: bool = False
    blend: float = 1.0

    def __post_init__(self) -> None:
        for name in ("steps", "batch", "crop", "widths", "depths"):
            value = getattr(self, name)
            if min(value if isinstance(value, tuple) else (value,), default=0) < 1:
                raise ValueError(f"{name} is {value}, but must be at least 1.")
        if len(self.widths) != len(self.depths):
            raise ValueError(
                f"Got {len(self.widths)} widths and {len(self.depths)} depths. "
                "Give one of each for every level."
            )
        if self.holdout == 1 or self.holdout < 0:
            raise ValueError(f"holdout is {self.holdout}. Use 2 or more, or 0 to keep none out.")
        if not 0 < self.rate <= 10:
            raise ValueError(f"rate is {self.rate}, but must be above 0 and at most 10.")
        if not 0 < self.blend <= 1:
            raise ValueError(f"blend is {self.blend}, but must be above 0 and at most 1.")
        if self.seed < 0:
            raise ValueError(f"seed is {self.seed}, but must be at least 0.")
