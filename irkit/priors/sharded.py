"""Sharing work between the processes of ``torchrun``, through ``torch.distributed``."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TypeVar

import torch
import torch.distributed as dist
from torch import Tensor

from irkit.operators.matrix import Space
from irkit.priors.base import Prior
from irkit.schedule import Level
from irkit.utils.hardware import choose_device

T = TypeVar("T")


def rank() -> int:
    return dist.get_rank() if dist.is_initialized() else 0


def world() -> int:
    """How many processes there are."""
    return dist.get_world_size() if dist.is_initialized() else 1


@contextmanager
def joined(device: str | torch.device | None = None) -> Iterator[torch.device]:
    """Join the other processes, if ``torchrun`` started this one, and yield its own device."""
    chosen = choose_device(device)
    if dist.is_initialized() or int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield chosen
        return
    backend = "gloo"
    if chosen.type == "cuda":
        gpus = torch.cuda.device_count()
        chosen = torch.device("cuda", int(os.environ["LOCAL_RANK"]) % gpus)
        torch.cuda.set_device(chosen)
        if int(os.environ["LOCAL_WORLD_SIZE"]) <= gpus:  # NCCL refuses a GPU that is shared.
            backend = "cpu:gloo,cuda:nccl"
    # One process may wait for another's whole restoration, or for its download.
    dist.init_process_group(backend, timeout=timedelta(hours=12))
    try:
        yield chosen
    finally:
        dist.destroy_process_group()


def gathered(mine: T) -> list[T]:
    """What each process holds, in the order of their ranks. All of them must call this."""
    everyone = [mine] * world()
    if world() > 1:
        dist.all_gather_object(everyone, mine)
    return everyone


class Sharded(Prior):
    """``prior``, with each batch split between the processes, which must all ask the same.

    A parallel round then takes the time of its share. No gradient passes through it.
    """

    def __init__(self, prior: Prior) -> None:
        self.prior = prior
        self.schedule, self.channels = prior.schedule, prior.channels
        self.size, self.tileable, self.device = prior.size, prior.tileable, prior.device

    def __call__(self, x_t: Tensor, level: Level) -> Tensor:
        rows = self._rows(x_t)
        return self._joined(self.prior(x_t[rows], level[rows % len(level)]), len(x_t))

    def denoise(self, x: Tensor, sigma: Tensor) -> Tensor:
        rows, each = self._rows(x), sigma.reshape(-1, 1, 1, 1).expand(len(x), 1, 1, 1)
        return self._joined(self.prior.denoise(x[rows], each[rows]), len(x))

    def prepared(self, space: Space, precision: str = "auto") -> "Sharded":
        return Sharded(self.prior.prepared(space, precision))

    def fingerprint(self) -> str:
        return self.prior.fingerprint()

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
