"""A sampler is a chain of steps. This runs it in order."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor
from tqdm import tqdm

from irkit.noise import START, Noise
from irkit.schedule import Level
from irkit.step import Step


@dataclass(frozen=True)
class Chain:
    """A step, the levels that it is taken at, and its noise. All images are on [-1, 1]."""

    step: Step
    levels: Level
    noise: Noise

    def states(self, x_T: Tensor | None = None) -> Iterator[Tensor]:
        """Yield every state, from ``x_T`` (by default pure noise) to the clean image."""
        x_t = self.noise(START) if x_T is None else x_T
        yield x_t
        for k, level in enumerate(self.levels.to(x_t.device, x_t.dtype)):
            x_t = self.step(x_t, level, self.noise(k))
            yield x_t

    @torch.no_grad()
    def run(self, x_T: Tensor | None = None, *, progress: bool = False) -> Tensor:
        """Return the last state, holding none of the others and no autograd graph."""
        states = self.states(x_T)
        next(states)
        steps = tqdm(states, "Sampling", len(self.levels), leave=False) if progress else states
        return deque(steps, maxlen=1).pop()
