"""The time and the peak memory of a piece of work."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch

from irkit.utils.checks import needing


@dataclass
class Cost:
    seconds: float = 0.0
    megabytes: float = 0.0


@contextmanager
def metered(device: torch.device) -> Iterator[Cost]:
    """Fill in a cost once the block ends.

    On a GPU the memory is PyTorch's own peak there. On the CPU it is the whole process's resident
    memory, looked at every 20 ms.
    """
    with needing("metrics", "Measuring memory"):
        from psutil import Process
    cost, process, finished = Cost(), Process(), threading.Event()

    def watch() -> None:
        while True:
            cost.megabytes = max(cost.megabytes, process.memory_info().rss / 2**20)
            if finished.wait(0.02):
                return

    if device.type == "cuda":
        torch.cuda.synchronize(device)
        torch.cuda.reset_peak_memory_stats(device)
    watcher, start = threading.Thread(target=watch), time.perf_counter()
    watcher.start()
    try:
        yield cost
    finally:
        finished.set()
        watcher.join()
    if device.type == "cuda":
        torch.cuda.synchronize(device)
        cost.megabytes = torch.cuda.max_memory_allocated(device) / 2**20
    cost.seconds = time.perf_counter() - start
