"""Splitting each network batch between the processes of ``torchrun``."""

import torch
import torch.distributed as dist
from torch import Tensor

from irkit.priors.wrappers import Wrapper
from irkit.schedule import Level


def rank() -> int:
    return dist.get_rank() if dist.is_initialized() else 0


def world() -> int:
    """How many processes there are."""
    return dist.get_world_size() if dist.is_initialized() else 1


class Sharded(Wrapper):
    """``prior``, with each batch split between the processes, which must all ask the same.

    A parallel round then takes the time of its share. No gradient passes through it.
    """

    def __call__(self, x_t: Tensor, level: Level) -> Tensor:
        rows = self._rows(x_t)
        return self._joined(self.prior(x_t[rows], level[rows % len(level)]), len(x_t))

    def denoise(self, x: Tensor, sigma: Tensor) -> Tensor:
        rows, each = self._rows(x), sigma.reshape(-1, 1, 1, 1).expand(len(x), 1, 1, 1)
        return self._joined(self.prior.denoise(x[rows], each[rows]), len(x))

    def _rows(self, x: Tensor) -> Tensor:
        """This process's rows. All shares are as large, so the last row may be repeated."""
        if x.requires_grad:
            raise ValueError("This method differentiates the network, so it cannot be sharded.")
        share = -(-len(x) // world())
        return (rank() * share + torch.arange(share, device=x.device)).clamp(max=len(x) - 1)

    def _joined(self, mine: Tensor, count: int) -> Tensor:
        if world() == 1:
            return mine
        parts = [mine.new_empty(mine.shape) for _ in range(world())]
        dist.all_gather(parts, mine.contiguous())
        return torch.cat(parts)[:count]
