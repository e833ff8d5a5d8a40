"""From the trace of a point of light, as it was cut from a photo, to a blur kernel."""

import numpy as np
from scipy import ndimage

ROUNDING = 0.5 / 255
RINGING = 0.03  # Of the peak: what JPEG leaves around it, even where the border is smooth.


def clean_kernel(cut: np.ndarray) -> np.ndarray:
    """Take the background and its noise out of ``cut``, ``(h, w)`` in [0, 1], and centre the rest.

    A faint background matters because it is wide: 2% of the peak can hold half of all the light.
    A kernel that fills its file shows no background, and stays as it is.
    """
    if min(cut.shape) < 5:
        return cut
    border = np.concatenate([cut[0, :-1], cut[:-1, -1], cut[-1, :0:-1], cut[:0:-1, 0]])
    if not border.any():
        return _centred(cut)
    low, level, high = np.quantile(border, [0.25, 0.5, 0.75])
    # From the upper half only, since black clips the lower. 0.675 is a Gaussian's quartile.
    noise, peak = (high - level) / 0.675, cut.max() - level
    # A kernel's own tails rise and fall along the border. A background is level, up to its noise.
    roughness = np.median(np.abs(np.diff(border, 2)))
    level_border = high - low <= level / 2 + 2 * roughness + 4 * ROUNDING
    stands_out = peak > max(5 * noise, level / 3)
    # Noise is never symmetric, so what varies symmetrically belongs to the kernel.
    tails = np.array_equal(cut, cut[::-1, ::-1]) and np.ptp(border) > level / 2
    if high == 0 or tails or _is_separable(cut) or not (level_border and stands_out):
        return cut

    # Hysteresis: faint light counts only where it is joined to bright light.
    light, around = cut - level, np.ones((3, 3), bool)
    faint, bright = light > max(2 * noise, RINGING * peak), light > max(5 * noise, peak / 4)
    trace = ndimage.binary_propagation(bright, around, faint)
    return _centred(light.clip(0) * ndimage.binary_dilation(trace))


def _is_separable(cut: np.ndarray) -> bool:
    """Gaussians and boxes have rank one, however tightly cut. A background adds a second."""
    rest = np.linalg.svd(cut, compute_uv=False)[1:]
    return bool(np.linalg.norm(rest) < ROUNDING * np.sqrt(cut.size))


def _centred(kernel: np.ndarray) -> np.ndarray:
    """Crop and pad until the centre of mass is the middle pixel, or the photo would be shifted."""
    kernel = kernel[ndimage.find_objects((kernel > 0).astype(int))[0]]
    # Halves round up, as the middle of an even side does.
    centre = np.floor(np.array(ndimage.center_of_mass(kernel)) + 0.501).astype(int)
    excess = np.array(kernel.shape) - 1 - 2 * centre
    return np.pad(kernel, [(max(n, 0), max(-n, 0)) for n in excess])
