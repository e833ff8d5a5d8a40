"""Checks of the tensors that users pass in."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor


def check_floats(name: str, x: object) -> None:
    """Refuse anything but a float32 or float64 tensor."""
    if not isinstance(x, Tensor):
        raise ValueError(
            f"{name} is a {type(x).__name__}. Expected a torch tensor: use irkit.load_image for "
            "a file, or torch.from_numpy for an array."
        )
    if x.dtype not in (torch.float32, torch.float64):
        fix = "torch.view_as_real" if x.is_complex() else ".float(), and divide bytes by 255"
        raise ValueError(f"{name} holds {x.dtype}. Expected float32 or float64: use {fix}.")


def check_finite(name: str, x: Tensor) -> None:
    if not x.isfinite().all():
        raise ValueError(
            f"{name} holds NaN or infinity in {int((~x.isfinite()).sum())} places. Expected finite "
            "values: if they mark missing pixels, set them to 0 and pass a Mask."
        )


def check_image_shape(name: str, shape: Sequence[int]) -> None:
    """Refuse a shape that is no image and no batch of images."""
    if len(shape) not in (3, 4) or 0 in shape:
        raise ValueError(
            f"{name} has shape {tuple(shape)}. Expected (C, H, W) or (B, C, H, W), with no empty "
            "side. For a grey (H, W) image, add the channel with image[None]."
        )


def as_tensor(name: str, array: object) -> Tensor:
    """A tensor on the CPU from a tensor, a NumPy array or nested lists."""
    if isinstance(array, Tensor):
        return array.detach().cpu()
    try:
        return torch.from_numpy(np.array(array))
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"{name} is a {type(array).__name__}. Expected a tensor; irkit.load_image reads a file."
        ) from error
