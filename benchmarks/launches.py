"""How many operators the host launches in a round of the parallel solver, for a 32×32 image."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import torch
from torch.autograd.profiler_util import FunctionEvent
from torch.profiler import ProfilerActivity, profile

import irkit
from benchmarks.common import Row, write_table
from benchmarks.convergence import TASKS
from irkit.result import Result

NAMES = ("4× SR", "text inpainting", "uniform blur", "25% block CS")


def is_view(event: FunctionEvent) -> bool:
    """Whether the operator returned an alias of its input, and neither copied nor changed it."""
    packet = getattr(torch.ops.aten, event.name.removeprefix("aten::"))
    aliases = any(getattr(packet, overload).is_view for overload in packet.overloads())
    return aliases and not copies(event)


def copies(event: FunctionEvent) -> bool:
    """``reshape``, ``to`` and their like are views only when they need not copy."""
    return event.name == "aten::copy_" or any(map(copies, event.cpu_children))


def launches(work: Callable[[], Result]) -> tuple[Result, int, int]:
    """The result, the ATen operators that Python called for it, and those that are no views."""
    work()  # The operator's matrix and the prepared prior are kept between calls.
    with profile(activities=[ProfilerActivity.CPU]) as profiler:
        result = work()
    called = [e for e in profiler.events() if e.cpu_parent is None and e.name.startswith("aten::")]
    return result, len(called), sum(not is_view(event) for event in called)


def rows() -> Iterator[Row]:
    """A whole ``restore`` is counted, with its set-up and the network."""
    x = irkit.sample_photo("cat")[:, :32, :32]
    for T, (name, A) in product((25, 100), zip(NAMES, TASKS, strict=True)):
        restore = partial(irkit.restore, A(x), A, method=irkit.DDNM(steps=T), noise=0)
        result, called, working = launches(
            partial(restore, solver="parallel", device="cpu", progress=False)
        )
        yield {
            "task": name,
            "T": T,
            "rounds": result.rounds,
            "operators": called,
            "in a round": round(called / result.rounds),
            "of those, not views": round(working / result.rounds),
        }


if __name__ == "__main__":
    write_table("launches", rows())
