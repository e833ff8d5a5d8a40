"""A trained network as a prior."""

import copy

import torch
from torch import Tensor

from irkit.hardware import network_precision, use_bfloat16
from irkit.operators.matrix import Space
from irkit.priors.base import Prior
from irkit.priors.unet import UNet

# Pixels in one pass through the network. It bounds memory, and on a CPU keeps to the cache.
PIXELS = {"cpu": 2**16, "cuda": 2**24}


class NetworkPrior(Prior):
    """The prior of a :class:`~irkit.priors.unet.UNet`, for RGB images of any size."""

    def __init__(self, network: UNet, *, bfloat16: bool = False) -> None:
        self.network, self.bfloat16 = network, bfloat16
        self.device = network.head.weight.device
        # Once it has freed a large block, glibc reuses smaller ones (mallopt(3)). Until then it
        # fetches fresh pages for the activations at every call, which costs a seventh of the time.
        torch.empty(31 * 2**20, dtype=torch.uint8)

    def denoise(self, x: Tensor, sigma: Tensor | float) -> Tensor:
        sigma = torch.as_tensor(sigma, dtype=x.dtype, device=x.device).reshape(-1, 1, 1, 1)
        count = max(1, PIXELS[x.device.type] // (x.shape[-2] * x.shape[-1]))
        parts = zip(x.split(count), sigma.expand(len(x), 1, 1, 1).split(count), strict=True)
        with network_precision(x.device, bfloat16=self.bfloat16):
            return torch.cat([self.network(*part) for part in parts])

    def prepared(self, space: Space, precision: str = "auto") -> "NetworkPrior":
        bfloat16 = use_bfloat16(precision, space.device) and space.dtype == torch.float32
        network = copy.deepcopy(self.network).to(space.device, space.dtype)
        for parameter in network.parameters():
            if parameter.ndim == 4:  # Cast once here, or autocast would at every call.
                dtype = torch.bfloat16 if bfloat16 else space.dtype
                parameter.data = parameter.data.to(dtype, memory_format=torch.channels_last)
        return NetworkPrior(network, bfloat16=bfloat16)
