"""irkit's own kind of network as a prior."""

import torch
from torch import Tensor

from irkit.priors.runner import PriorWithRunner, Runner
from irkit.priors.unet import UNet
from irkit.utils.tiles import map_tiles, partition

# Pixels in one pass through the network. It bounds memory, and on a CPU keeps to the cache.
PIXELS = {"cpu": 2**16, "cuda": 2**24}
SIDE = {"cpu": 768, "cuda": 2048}  # Of a tile. Multiples of any stride that a network has.


class NetworkPrior(PriorWithRunner):
    """The prior of a :class:`~irkit.priors.unet.UNet`, for RGB images of any size."""

    def __init__(self, network: UNet) -> None:
        self.network, self.run = network, Runner(network, PIXELS, graphs=True)
        self.device = network.head.weight.device
        # Once it has freed a large block, glibc reuses smaller ones (mallopt(3)). Until then it
        # fetches fresh pages for the activations at every call, which costs a seventh of the time.
        torch.empty(31 * 2**20, dtype=torch.uint8)

    def denoise(self, x: Tensor, sigma: Tensor | float) -> Tensor:
        """A large image goes in tiles, which changes nothing: no pixel sees past the halo."""
        sigma = torch.as_tensor(sigma, dtype=x.dtype, device=x.device)
        size, side = (x.shape[-2], x.shape[-1]), SIDE[x.device.type]
        if size[0] * size[1] <= 2 * side**2:
            return self.run(x, sigma)
        boxes = partition(size, side)
        return map_tiles(lambda tile: self.run(tile, sigma), x, boxes, self.network.reach)

    def fingerprint(self) -> str:
        return self.run.fingerprint()
