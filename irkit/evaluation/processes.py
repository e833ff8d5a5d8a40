"""The processes of ``torchrun``, which share an evaluation through ``torch.distributed``."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TypeVar

import torch
import torch.distributed as dist

from irkit.priors.sharded import world
from irkit.utils.hardware import choose_device

T = TypeVar("T")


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
