"""A last look at a deblurred picture, for noise that has been blown up.

Undoing a blur sharpens edges, and leaves most of a picture about as calm as it was. Amplified
noise and ringing are everywhere.
"""

import math

import torch.nn.functional as F
from torch import Tensor

from irkit.inputs.estimation import sample_patches
from irkit.operators import Blur, Operator
from irkit.utils.filters import squares

IMPLAUSIBLE = "The result is amplified noise or ringing, and no picture."
# Good results stayed below both on the tuning photos, and most that lost 4 dB went past one.
LOCAL_GAIN = 3.2  # By which the contrast of the median 16 × 16 square may grow.
CHANGE = 2.1  # How much the result may differ from its input, over the input's own contrast.


def is_plausible(images: Tensor, y: Tensor, A: Operator) -> bool:
    """Whether each of the restored ``images`` could be what ``A`` turned into the picture ``y``."""
    if not (A.blurs and A.picture):
        return True  # Nothing else amplifies noise much.
    sums = [float(part.kernel.sum()) for part in A.parts() if isinstance(part, Blur)]
    if A.scale > 1:
        images = F.adaptive_avg_pool2d(images, (y.shape[-2], y.shape[-1]))
    pairs = zip(map(sample_patches, images), map(sample_patches, y), strict=True)
    return all(_resembles(after, before.nan_to_num() / math.prod(sums)) for after, before in pairs)


def _resembles(after: Tensor, before: Tensor) -> bool:
    if after.shape[1] != before.shape[1]:
        after = after.mean(1, keepdim=True)
    floor = 0.01 * (before.max() - before.min()) + 1e-3  # What nobody would see.
    gain = _local_contrast(after) / (_local_contrast(before) + floor)
    contrast = before.std((0, 2, 3), correction=0).mean() + floor
    return bool(
        gain.median() <= LOCAL_GAIN and (after - before).std(correction=0) <= CHANGE * contrast
    )


def _local_contrast(patches: Tensor) -> Tensor:
    return squares(patches, min(16, *patches.shape[2:])).var((2, 3), correction=0).mean(1).sqrt()
