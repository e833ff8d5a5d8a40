"""Running a network on any device, in any precision, within a bound on memory."""

import copy
import hashlib
from collections.abc import Callable
from functools import partial
from typing import Any, Self
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn

from irkit.priors.base import Prior
from irkit.priors.graphs import Graphs
from irkit.utils.hardware import network_precision, use_bfloat16
from irkit.utils.space import Space

Network = Callable[[Tensor, Tensor], Any]
_HASHES = WeakKeyDictionary[nn.Module, str]()  # Hashing takes longer than a network call.


class Runner:
    """Calls ``network(images, conditions)``, with one condition for each image.

    Args:
        pixels: The most pixels in one pass, on each kind of device.
        graphs: Replay small batches as CUDA graphs. The network must then never wait for the
            host, and do the same work whenever the shapes are the same.
    """

    def __init__(self, network: Network, pixels: dict[str, int], *, graphs: bool = False) -> None:
        self.network, self.pixels, self.bfloat16 = network, pixels, False
        self.graphs, self.compiles = Graphs() if graphs else None, False
        # Shared with the copies, since copying a large network takes longer than a few steps.
        self._original, self._copies = network, dict[tuple[Any, ...], Runner]()

    def __call__(self, x: Tensor, condition: Tensor) -> Tensor:
        pixels = x.shape[-2] * x.shape[-1]
        while (count := min(len(x), self.pixels[x.device.type] // pixels)) > 1:
            try:
                return self._in_batches(x, condition, count)
            except torch.OutOfMemoryError:  # How many fit depends on the network and the GPU.
                self.pixels = self.pixels | {x.device.type: count // 2 * pixels}
        return self._in_batches(x, condition, 1)

    def _in_batches(self, x: Tensor, condition: Tensor, count: int) -> Tensor:
        parts = zip(x.split(count), condition.flatten().expand(len(x)).split(count), strict=True)
        call = partial(self.graphs, self._pass) if self.graphs else self._pass
        outputs = [call(*part) for part in parts]
        return outputs[0] if len(outputs) == 1 else torch.cat(outputs)

    def _pass(self, x: Tensor, condition: Tensor) -> Tensor:
        with network_precision(x.device, bfloat16=self.bfloat16):
            output: Tensor = self.network(x, condition)
        return getattr(output, "sample", output)  # diffusers wraps it.

    def to(self, space: Space, precision: str) -> "Runner":
        """A runner for the images of ``space``. A bare function stays as it is."""
        if not isinstance(self._original, nn.Module):
            return self
        bfloat16 = use_bfloat16(precision, space.device) and space.dtype == torch.float32
        key = space.device, space.dtype, bfloat16
        if key not in self._copies:
            ready = copy.copy(self)
            ready.graphs = self.graphs and Graphs()
            with torch.inference_mode(False):  # A later call may be differentiated.
                ready.network, ready.bfloat16 = _converted(self._original, *key), bfloat16
            if self.compiles:
                ready.network = torch.compile(ready.network)
            self._copies[key] = ready
        return self._copies[key]

    def compiled(self) -> "Runner":
        """A runner whose prepared copies go through ``torch.compile``."""
        other = Runner(self._original, self.pixels, graphs=bool(self.graphs))
        other.compiles = True
        return other

    def fingerprint(self) -> str:
        """A hash of the weights. A bare function has none."""
        if not isinstance(network := self._original, nn.Module):
            return ""
        return _HASHES.get(network) or _HASHES.setdefault(network, weights_hash(network))


class PriorWithRunner(Prior):
    """A prior whose network is called through ``run``."""

    run: Runner

    def to(self, space: Space, precision: str) -> Self:
        ready = copy.copy(self)
        ready.run, ready.device = self.run.to(space, precision), space.device
        return ready

    def compiled(self) -> Self:
        other = copy.copy(self)
        other.run = self.run.compiled()
        return other

    def identity(self) -> str:
        return self.run.fingerprint() or super().identity()


def weights_hash(network: nn.Module) -> str:
    digest = hashlib.sha256()
    for _, weight in sorted(network.state_dict().items()):
        digest.update(weight.cpu().contiguous().flatten().view(torch.uint8).numpy().data)
    return f"weights {digest.hexdigest()[:16]}"


def _converted(
    network: nn.Module, device: torch.device, dtype: torch.dtype, bfloat16: bool
) -> nn.Module:
    """A copy that shares every weight which need not change."""
    weights: dict[int, Tensor] = {}
    for module in network.modules():
        for weight in module.parameters(recurse=False):
            data = weight.detach().to(device, dtype if weight.is_floating_point() else None)
            if isinstance(module, nn.Conv2d | nn.ConvTranspose2d) and data.ndim == 4:
                # Cast once here, or autocast would at every call.
                kind = torch.bfloat16 if bfloat16 else dtype
                data = data.to(kind, memory_format=torch.channels_last)
            weights[id(weight)] = nn.Parameter(data, requires_grad=False)
    for buffer in network.buffers():
        weights[id(buffer)] = buffer.to(device, dtype if buffer.is_floating_point() else None)
    return copy.deepcopy(network, weights)
