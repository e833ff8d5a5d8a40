"""Replaying a network's work on a GPU as a CUDA graph.

On a small batch, the GPU is done with each kernel before Python has launched the next. A graph
records the launches once, and then makes them all in one call.
"""

import threading
from collections.abc import Callable, Hashable
from functools import cache

import torch
from torch import Tensor

Call = Callable[[Tensor, Tensor], Tensor]

PIXELS = 2**19  # In a batch. With more, the GPU is the slower of the two anyway.
WARM_UP = 3  # Plain calls first: libraries set themselves up, and a rare shape is not recorded.
SHAPES = 4  # Graphs that are kept.
FRACTION = 1 / 16  # Of the GPU's memory. A graph never lets go of what its call needs.
_LOCK = threading.Lock()  # A process records one graph at a time, and each has one set of inputs.
_side_stream = cache(torch.cuda.Stream)  # One for each GPU, as cuBLAS keeps memory for each stream.


class Graph:
    """Runs a call on inputs of one shape: plainly at first, and then from its record."""

    def __init__(self, x: Tensor, condition: Tensor) -> None:
        self.inputs = x.new_empty(x.shape), condition.new_empty(condition.shape)
        self.record: torch.cuda.CUDAGraph | None = None
        self.calls = 0

    def __call__(self, call: Call, x: Tensor, condition: Tensor) -> Tensor:
        self.inputs[0].copy_(x)
        self.inputs[1].copy_(condition)
        self.calls += 1
        if self.calls == WARM_UP + 1:
            self._record(call, x.device)
        if self.record is None:
            return self._run(call).clone()
        self.record.replay()
        return self.output.clone()  # The next replay overwrites it.

    def _run(self, call: Call) -> Tensor:
        # ADM would make a table on the host, and a copy from there cannot be replayed.
        with self.inputs[0].device:
            return call(*self.inputs)

    def _record(self, call: Call, device: torch.device) -> None:
        record, stream = torch.cuda.CUDAGraph(), _side_stream(device)
        with torch.cuda.graph(record, stream=stream, capture_error_mode="thread_local"):
            before = torch.cuda.memory_reserved(device)
            output = self._run(call)
        # For some shapes in float32, cuDNN takes gigabytes of workspace.
        held = torch.cuda.memory_reserved(device) - before
        if held <= FRACTION * torch.cuda.get_device_properties(device).total_memory:
            self.record, self.output = record, output


class Graphs:
    """The graphs of one network, for the shapes that it has seen last."""

    def __init__(self) -> None:
        self.known: dict[Hashable, Graph] = {}

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Graphs, ()  # A graph cannot be copied or pickled, so a copy starts with none.

    def __call__(self, call: Call, x: Tensor, condition: Tensor) -> Tensor:
        """``call(x, condition)``, replayed where that pays."""
        if not x.is_cuda or x.requires_grad or condition.requires_grad or x[:, 0].numel() > PIXELS:
            return call(x, condition)
        key = x.shape, x.dtype, condition.dtype, torch.cuda.current_stream(x.device)
        # A tensor made in inference mode could not be written to outside it.
        with _LOCK, torch.cuda.device(x.device), torch.inference_mode(False), torch.no_grad():
            graph = self.known.pop(key) if key in self.known else Graph(x, condition)
            self.known[key] = graph  # Last, as the newest.
            if len(self.known) > SHAPES:
                del self.known[next(iter(self.known))]
            return graph(call, x, condition)
