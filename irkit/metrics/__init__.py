"""Measures of how close a result is to the truth. LPIPS, FID and KID need the ``metrics`` extra.

Papers differ in how they compute each, so a score means something only beside its variant.
"""

from irkit.metrics.perceptual import lpips
from irkit.metrics.pixels import agreement, consistency, psnr, ssim
from irkit.metrics.sets import features, fid, kid, sliced_wasserstein

_FEATURES = "torchvision's Inception-v3 at 299×299, which is not the original FID network"
VARIANTS = {
    "psnr": "dB, for each image, over RGB floats clamped to [0, 1], with no border cropped",
    "ssim": "scikit-image, 7×7 uniform window, mean over RGB",
    "ssim-gaussian": "scikit-image, 11×11 Gaussian window of σ = 1.5, mean over RGB",
    "lpips": "lpips 0.1, VGG-16, on [-1, 1]",
    "cons": "‖A x − y‖₁ on [0, 1], with x clamped",
    "fid": f"torchmetrics, on {_FEATURES}",
    "kid": f"torchmetrics, all images as one subset, on {_FEATURES}",
}

__all__ = [
    "VARIANTS",
    "agreement",
    "consistency",
    "features",
    "fid",
    "kid",
    "lpips",
    "psnr",
    "sliced_wasserstein",
    "ssim",
]
