"""Deblurring a photo whose scene goes on past its frame.

Near the frame, a real blur has taken in light from outside. So the photo is laid on a larger
canvas, whose margin is filled with what the camera most likely would have seen there. On that
canvas the blur can be circular, which has an SVD at the speed of the FFT.
"""

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.fft import irfft2, rfft2

from irkit.operators.blur import smooth_length, transfer_function
from irkit.operators.cg import conjugate_gradients
from irkit.spectral import GaussianModel
from irkit.utils.space import Space

GAP = 8  # Pixels of margin beyond the kernel's size, over which opposite edges meet.
ITERATIONS = 30


def on_canvas(y: Tensor, kernel: Tensor, noise: Tensor, known: Tensor | None = None) -> Tensor:
    r"""Extend the blurred batch ``y`` downward and to the right, so that it wraps around.

    Under the Gaussian model, a blurred and noisy picture has the spectrum
    :math:`V = |K|^2 S + \sigma_y^2`. The margin is chosen to minimise :math:`y^\top V^{-1} y`.

    Args:
        noise: The standard deviation in each image, ``(B, 1, 1, 1)``.
        known: ``(H, W)``. Where it is false, ``y`` is filled in as the margin is.
    """
    height, width = y.shape[-2:]
    size = [
        smooth_length(n + taps + GAP) for n, taps in zip(y.shape[-2:], kernel.shape, strict=True)
    ]
    padding = 0, size[1] - width, 0, size[0] - height
    inside = y.new_ones(height, width) if known is None else known.to(y)
    margin, mean = 1 - F.pad(inside, padding), y.mean((-2, -1), keepdim=True)
    canvas = F.pad(y - mean, padding)

    S = GaussianModel(Space((1, *size), y.dtype, y.device)).S / 4  # On [0, 1].
    V = S * transfer_function(kernel, tuple(size)).abs().square().to(y) + noise.clamp(min=1e-3) ** 2
    root = V**0.25  # Solving for a filtered margin preconditions the system.

    def filtered(x: Tensor, gain: Tensor) -> Tensor:
        return margin * irfft2(rfft2(x) * gain, size)

    def gradient(x: Tensor) -> Tensor:
        return filtered(filtered(x, 1 / V), root)

    change, _ = conjugate_gradients(
        gradient, lambda w: filtered(w, root), -gradient(canvas), ITERATIONS, dims=3
    )
    return torch.add(canvas, change).add_(mean)
