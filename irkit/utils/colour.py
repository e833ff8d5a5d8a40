"""The grey value of a colour, as image files define it."""

from torch import Tensor

RED, BLUE = 0.299, 0.114  # Their weights in luma, by Rec. 601. Green has the rest.


def is_grey(x: Tensor) -> bool:
    """Whether all channels of the images ``x``, ``(..., C, H, W)``, are equal."""
    return bool((x == x[..., :1, :, :]).all())


def luma(image: Tensor) -> Tensor:
    """From ``(..., C, H, W)`` to one channel. Equal channels give their own value exactly."""
    if image.shape[-3] == 1:
        return image
    if image.shape[-3] != 3:
        raise ValueError(f"The image has {image.shape[-3]} channels. Give a grey or an RGB one.")
    red, green, blue = image.split(1, -3)
    return green + RED * (red - green) + BLUE * (blue - green)
