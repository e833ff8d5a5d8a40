"""Using a colour prior on grey images."""

import math

from torch import Tensor

from irkit.priors.base import Prior


class OnGrey(Prior):
    """A one-channel prior: the RGB ``prior``, shown the same image in all three channels."""

    channels = 1

    def __init__(self, prior: Prior) -> None:
        self.prior = prior
        self.schedule, self.size, self.device = prior.schedule, prior.size, prior.device

    def denoise(self, x: Tensor, sigma: Tensor) -> Tensor:
        # Three copies of one noise do not average out, as independent noise would by √3.
        rgb = self.prior.denoise(x.expand(-1, 3, -1, -1), math.sqrt(3) * sigma)
        return rgb.mean(1, keepdim=True)
