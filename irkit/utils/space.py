"""The shape, type and device of an image."""

from typing import NamedTuple

import torch
from torch import Tensor

Shape = tuple[int, ...]


class Space(NamedTuple):
    """The images that a matrix acts on: their shape ``(C, H, W)``, type and device."""

    shape: Shape
    dtype: torch.dtype = torch.float32
    device: torch.device = torch.device("cpu")

    def ones(self) -> Tensor:
        return torch.ones(self.shape, dtype=self.dtype, device=self.device)

    def random(self, seed: int = 0) -> Tensor:
        """A batch of one standard normal image."""
        return self.ones()[None].normal_(generator=torch.Generator(self.device).manual_seed(seed))

    def adopt(self, tensor: Tensor) -> Tensor:
        """Convert a constant to this type and device."""
        return tensor.to(self.device, self.dtype)
