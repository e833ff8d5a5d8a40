"""Photos as a stationary Gaussian: a crude prior, but linear and almost free.

Its denoiser is a Fourier filter, which stands in for the network's Jacobian wherever a solver
needs to know roughly how a change of the input moves the output.
"""

import copy

import torch
from torch import Tensor
from torch.fft import fftfreq, irfft2, rfft2

from irkit.inputs.bands import OPPONENT
from irkit.operators.blur import smooth_length
from irkit.priors.base import Prior
from irkit.utils.space import Space

VARIANCES = (0.6, 0.04, 0.008)  # Of brightness, red-blue and green-magenta, on [-1, 1].
SLOPE = 1.15
KNEE = 0.7  # In cycles per image. Below it the spectrum is flat.


class GaussianModel(Prior):
    r"""Zero-mean images of ``space`` with the spectrum :math:`S \propto (f^2 + f_0^2)^{-1.15}`.

    RGB is taken in an orthonormal basis of brightness and two opponent colours, which photos
    hardly correlate. Images with another number of channels have brightness alone in each.

    A Fourier filter wraps around the image. With a ``margin``, the model is that of a larger
    picture, of which the image is a crop, so its opposite edges are no neighbours.

    Attributes:
        S: The spectrum, shaped like ``rfft2`` of an image.
    """

    def __init__(self, space: Space, margin: int = 0) -> None:
        self.channels, *size = space.shape
        height, width = (smooth_length(side + margin) if margin else side for side in size)
        self.size, self.device = (height, width), space.device
        f2 = fftfreq(height)[:, None] ** 2 + fftfreq(width) ** 2
        shape = (f2 + (KNEE / max(height, width)) ** 2) ** -SLOPE
        variances: tuple[float, ...]
        if self.channels == 3:
            basis, variances = OPPONENT, VARIANCES
        else:
            basis, variances = torch.eye(self.channels), (VARIANCES[0] / 3,) * self.channels
        self.basis = space.adopt(basis)
        S = torch.tensor(variances)[:, None, None] * shape / shape.mean()
        self.S = space.adopt(S[..., : width // 2 + 1])

    def gain(self, sigma: Tensor | float) -> Tensor:
        r"""The Wiener filter :math:`H_\sigma = S / (S + \sigma^2)`."""
        return self.S / (self.S + sigma**2)

    def covariance(self, sigma: Tensor | float) -> Tensor:
        r""":math:`C_\sigma = \sigma^2 H_\sigma`: what stays unknown of an image seen in noise."""
        return sigma**2 * self.gain(sigma)

    def filter(self, x: Tensor, gain: Tensor) -> Tensor:
        """Multiply each colour and frequency of ``x`` by its ``gain``."""
        if gain.shape[-3] == 1:  # The same in every colour, and so in every basis.
            return irfft2(rfft2(x, self.size) * gain, self.size)[..., : x.shape[-2], : x.shape[-1]]
        filtered = irfft2(rfft2(self.to_opponent(x), self.size) * gain, self.size)
        return self.from_opponent(filtered[..., : x.shape[-2], : x.shape[-1]])

    def to_opponent(self, x: Tensor) -> Tensor:
        """``x`` in the colours that the model takes for independent."""
        return (self.basis @ x.flatten(-2)).view(x.shape)

    def from_opponent(self, x: Tensor) -> Tensor:
        return (self.basis.T @ x.flatten(-2)).view(x.shape)

    def denoise(self, x: Tensor, sigma: Tensor) -> Tensor:
        return self.filter(x, self.gain(sigma))

    def to(self, space: Space, precision: str) -> "GaussianModel":
        moved = copy.copy(self)
        moved.S, moved.basis = space.adopt(self.S), space.adopt(self.basis)
        moved.device = space.device
        return moved
