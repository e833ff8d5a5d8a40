"""Measures that compare pixels."""

import torch
from torch import Tensor

from irkit.operators import Operator
from irkit.utils.checks import choice


def psnr(image: Tensor, reference: Tensor) -> Tensor:
    """Peak signal-to-noise ratio in dB of each image, over all channels, clamped to [0, 1].

    Both arguments are ``(C, H, W)`` or ``(B, C, H, W)``. Equal images score infinity.
    """
    a, b = comparable(image, reference)
    return -10 * (a - b).square().mean((-3, -2, -1)).log10()


def ssim(image: Tensor, reference: Tensor, window: str = "uniform") -> Tensor:
    """Structural similarity of each image, as the mean over its channels, by scikit-image.

    The ``window`` is ``"uniform"``, 7×7, as in EquS; or ``"gaussian"``, 11×11 with σ = 1.5, as in
    BasicSR, which DeqIR's inversion script calls.
    """
    from skimage.metrics import structural_similarity

    gaussian = choice("window", window, ("uniform", "gaussian")) == "gaussian"
    a, b = comparable(image, reference, smallest=11 if gaussian else 7)
    pairs = (x.detach().reshape(-1, *x.shape[-3:]).cpu().numpy() for x in (a, b))
    scores = [
        structural_similarity(
            *pair,
            data_range=1,
            channel_axis=0,
            gaussian_weights=gaussian,
            use_sample_covariance=not gaussian,
        )
        for pair in zip(*pairs, strict=True)
    ]
    return a.new_tensor(scores).view(a.shape[:-3])


def consistency(image: Tensor, y: Tensor, A: Operator) -> Tensor:
    """The consistency of each image: ``‖A(image) − y‖₁``, on [0, 1], with the image clamped."""
    measured = A(on_unit_range(image))
    if measured.shape != y.shape:
        raise ValueError(
            f"{A} turns the image into shape {tuple(measured.shape)}, but y has {tuple(y.shape)}."
        )
    return (measured - y).abs().reshape(*image.shape[:-3], -1).sum(-1)


def agreement(x: Tensor, reference: Tensor) -> Tensor:
    """PSNR in dB between states on [-1, 1], for each image, with nothing clamped away."""
    return -10 * ((x - reference) / 2).square().mean((-3, -2, -1)).log10()


def comparable(image: Tensor, reference: Tensor, smallest: int = 1) -> tuple[Tensor, Tensor]:
    """Both on [0, 1], once it is sure that nothing would broadcast."""
    if image.shape != reference.shape or image.ndim < 3:
        raise ValueError(
            f"Cannot compare shape {tuple(image.shape)} with {tuple(reference.shape)}. "
            "Give two of the same shape, (C, H, W) or (B, C, H, W)."
        )
    if min(image.shape[-2:]) < smallest:
        raise ValueError(
            f"The images are {image.shape[-2]}×{image.shape[-1]}, but this measure needs at least "
            f"{smallest}×{smallest} pixels."
        )
    if reference.is_floating_point() and reference.mean() > 2:
        raise ValueError(f"The reference reaches {reference.max():.3g}. Divide both by 255.")
    return on_unit_range(image), on_unit_range(reference)


def on_unit_range(x: Tensor) -> Tensor:
    """Floats clamped to [0, 1], from floats or bytes."""
    if x.is_floating_point():
        return x.clamp(0, 1)
    if x.dtype != torch.uint8:
        raise ValueError(f"Got {x.dtype} values. Expected floats in [0, 1], or uint8.")
    return x / 255
