"""Masks and blur kernels that arrive as image files."""

from torch import Tensor

from irkit.files import PathLike
from irkit.images import load_picture


def read_mask(path: PathLike) -> Tensor:
    """Which pixels are known, from a file in which white marks the damage.

    A pixel is damaged if its brightest channel is past half. Transparent means known.
    """
    brightness = _over_black(path).amax(0)
    keep = brightness <= 0.5
    if keep.all() and brightness.any():
        raise ValueError(
            f"The marks in {path} reach only {brightness.max():.0%} of white, so none would count "
            "as damage. Paint the damage white, and leave the rest black."
        )
    if keep.all() and (opacity := load_picture(path).opacity) is not None and opacity.std() > 0:
        raise ValueError(
            f"{path} is black and transparent, and either could mean the damage. "
            "Paint the damage white."
        )
    return keep


def read_kernel(path: PathLike) -> Tensor:
    """A kernel that sums to 1, from a picture of what the blur makes of one point of light."""
    kernel = _over_black(path).double().mean(0)
    corners, middle = kernel[[0, 0, -1, -1], [0, -1, 0, -1]], kernel.max() / 2
    if not kernel.any() or corners.min() > middle > kernel.min():
        raise ValueError(f"{path} is all black, or dark on light. Draw the kernel light on black.")
    return kernel / kernel.sum()


def _over_black(path: PathLike) -> Tensor:
    picture = load_picture(path)
    return picture.colour if picture.opacity is None else picture.colour * picture.opacity
