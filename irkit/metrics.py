"""Measures of how close a restored image is to the original."""

from torch import Tensor


def psnr(image: Tensor, reference: Tensor) -> Tensor:
    """Peak signal-to-noise ratio in dB of each image, over all channels, clamped to [0, 1].

    Both arguments are ``(C, H, W)`` or ``(B, C, H, W)``. Equal images score infinity.
    """
    if image.shape != reference.shape:
        raise ValueError(
            f"Cannot compare shape {tuple(image.shape)} with {tuple(reference.shape)}. "
            "Crop or enlarge one of them first."
        )
    a, b = (x.clamp(0, 1) if x.is_floating_point() else _from_bytes(x) for x in (image, reference))
    return -10 * (a - b).square().mean((-3, -2, -1)).log10()


def _from_bytes(x: Tensor) -> Tensor:
    if x.element_size() != 1 or x.is_signed():
        raise ValueError(f"Got {x.dtype} values. Expected floats in [0, 1], or uint8.")
    return x / 255
