"""Photos as a stationary Gaussian: a crude prior, but linear and almost free.

Its denoiser is a Fourier filter, which stands in for the network's Jacobian wherever a solver
needs to know roughly how a change of the input moves the output.
"""

import torch
from torch import Tensor
from torch.fft import fftfreq, irfft2, rfft2

from irkit.operators.matrix import Space
from irkit.priors.base import Prior

VARIANCES = (0.6, 0.04, 0.008)  # Of brightness, red-blue and green-magenta, on [-1, 1].
SLOPE = 1.15
KNEE = 0.7  # In cycles per image. Below it the spectrum is flat.


class GaussianModel(Prior):
    r"""Zero-mean images of ``space`` with the spectrum :math:`S \propto (f^2 + f_0^2)^{-1.15}`.

    RGB is taken in an orthonormal basis of brightness and two opponent colours, which photos
    hardly correlate. Images with another number of channels have brightness alone in each.

    Attributes:
        S: The spectrum, shaped like ``rfft2`` of an image.
    """

    def __init__(self, space: Space) -> None:
        self.channels, height, width = space.shape
        self.size, self.device = (height, width), space.device
        f2 = fftfreq(height)[:, None] ** 2 + fftfreq(width) ** 2
        shape = (f2 + (KNEE / max(height, width)) ** 2) ** -SLOPE
        variances: tuple[float, ...]
        if self.channels == 3:
            basis, variances = torch.tensor([[1.0, 1, 1], [1, 0, -1], [1, -2, 1]]), VARIANCES
        else:
            basis, variances = torch.eye(self.channels), (VARIANCES[0] / 3,) * self.channels
        self.basis = space.adopt(basis.double() / basis.double().norm(dim=1, keepdim=True))
        S = torch.tensor(variances)[:, None, None] * shape / shape.mean()
        self.S = space.adopt(S[..., : width // 2 + 1])

    def gain(self, sigma: Tensor | float) -> Tensor:
        r"""The Wiener filter :math:`H_\sigma = S / (S + \sigma^2)`."""
        return self.S / (self.S + sigma**2)

    def filter(self, x: Tensor, gain: Tensor) -> Tensor:
        """Multiply each colour and frequency of ``x`` by its ``gain``."""
        opponent = (self.basis @ x.flatten(-2)).view(x.shape)
        filtered = irfft2(gain * rfft2(opponent), x.shape[-2:])
        return (self.basis.T @ filtered.flatten(-2)).view(x.shape)

    def denoise(self, x: Tensor, sigma: Tensor) -> Tensor:
        return self.filter(x, self.gain(sigma))
