"""The noise of a blurred picture, read at the frequencies that its blur has all but removed."""

import torch
from torch import Tensor

from irkit.inputs.bands import OPPONENT, mix_channels
from irkit.operators.blur import transfer_function

SIDE = 1024  # Of the central crop that is read.
# Bands of frequencies, by the fraction that the blur keeps of them.
STOPBAND, TRANSITION, PASSBAND = (0.004, 0.04), (0.06, 0.3), (0.45, 0.8)
MARGIN = 1.5  # Noise is seldom as weak elsewhere as it is there.
MISMATCH = 16.0  # The same where the kernel has the wrong shape.


def least_level(y: Tensor, kernel: Tensor, noise: float) -> float:
    """The least noise to allow for in deblurring ``y``, ``(C, H, W)``, which had this ``noise``.

    In the stopband, nearly all that is left is noise. In the transition band, so is whatever
    exceeds a scene with a flat spectrum, since a photo's falls. Both are also high if ``kernel``
    is wider than the true blur, and then keep edges from ringing.
    """
    top, left = (max(0, (length - SIDE) // 2) for length in y.shape[1:])
    y = y[:, top : top + SIDE, left : left + SIDE].cpu()
    y = mix_channels(OPPONENT, y) if len(y) == 3 else y
    # Without a window, the jump between opposite edges would spread over all frequencies.
    window = torch.outer(*(torch.hann_window(n + 1)[1:] for n in y.shape[1:])).to(y)
    spectrum = torch.fft.rfft2((y - y.mean((1, 2), keepdim=True)) * window / window.norm())
    gain = transfer_function(kernel, tuple(y.shape[1:])).abs()
    stopband, transition, passband = (
        (gain > a) & (gain < b) for a, b in (STOPBAND, TRANSITION, PASSBAND)
    )
    power = spectrum.abs().square()
    scene = (
        power[:, passband].mean(1)
        * gain[transition].square().mean()
        / gain[passband].square().mean()
    )
    excess = torch.cat([power[:, stopband].mean(1), power[:, transition].mean(1) - scene])
    # Where this kernel leaves nothing, more than the noise means that the true blur is another,
    # such as the disc of a lens out of focus. Then it differs far more at other frequencies.
    unexplained = power[:, gain <= STOPBAND[0]].mean(1) - (2 * noise) ** 2
    powers = torch.cat([MARGIN**2 * excess, MISMATCH**2 * unexplained])
    return float(powers.nan_to_num(0).max().clamp(min=0).sqrt())  # Bands may be empty.
