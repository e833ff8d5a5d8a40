"""How noisy a measurement is: checking the level that was given, or choosing one."""

import warnings
from collections.abc import Sequence

import torch
from torch import Tensor

from irkit.operators import Blur, Identity, Operator
from irkit.operators.matrix import Space
from irkit.operators.probing import amplifies_noise

NoiseLevel = float | Sequence[float] | Tensor
FLOOR = 0.02  # Covers JPEG at quality 85.
ENLARGING_FLOOR = 0.012  # Enlarging spreads artefacts, but does not amplify them.
BLOCK = 16


def noise_levels(noise: NoiseLevel, count: int) -> Tensor:
    """One deviation for each of ``count`` images, on [0, 1]."""
    try:
        levels = torch.as_tensor(noise, dtype=torch.float64, device="cpu").detach().flatten()
    except (TypeError, ValueError) as error:
        raise ValueError(f"noise is {noise!r}. Give a number from 0 to 1.") from error
    if len(levels) not in (1, count):
        raise ValueError(f"Got {len(levels)} noise levels for {count} image(s). Give 1 or {count}.")
    for level in levels.tolist():
        if not 0 <= level <= 1:
            hint = f" If that is on the 0-255 scale, use {level:g}/255 = {level / 255:.3g}."
            raise ValueError(
                f"noise is {level:g}. Expected a standard deviation from 0 to 1, where 1 is white."
                + (hint if 1 < level <= 255 else "")
            )
    return levels.expand(count).clone()


def needs_noise(A: Operator, space: Space) -> bool:
    """Whether trusting ``y`` exactly would keep all of its noise, or amplify it."""
    blurs = any(isinstance(part, Blur) for part in A.parts())
    return blurs or isinstance(A, Identity) or amplifies_noise(A.matrix(space), space)


def choose_noise(y: Tensor, A: Operator, space: Space) -> Tensor:
    """The level to assume for each measurement of the batch ``y`` when none is given.

    Masks, greyscale and sensing are trusted exactly: whatever noise there is comes through no
    larger. Enlarging and deblurring would blow it up, so there it is estimated. It then has a
    floor, since compression and a kernel that is not quite right leave nothing fine to see.
    """
    amplified = needs_noise(A, space)
    if A.scale == 1 and not amplified:
        return torch.zeros(len(y), dtype=torch.float64)
    estimate = estimate_noise(y, A.matrix(space)(space.ones()[None]))
    if not amplified:
        return estimate.clamp(ENLARGING_FLOOR, 1)
    return (estimate if isinstance(A, Identity) else with_allowance(estimate)).clamp(max=1)


def with_allowance(estimate: Tensor) -> Tensor:
    """A level that is safe to restore with. Too high only softens, but too low grows artefacts."""
    return (1.15 * estimate).clamp(min=FLOOR)


def estimate_noise(y: Tensor, white: Tensor) -> Tensor:
    """The noise in each picture of a batch, from the median of its finest wavelet detail.

    Photos have little there, and the median ignores their edges (Donoho and Johnstone, 1994).
    ``white`` is the measurement of a white image: where that has detail, it is the operator's.
    Measurements that are not laid out as pictures give 0.
    """
    from skimage.restoration import estimate_sigma

    levels = torch.zeros(len(y), dtype=torch.float64)
    if y.ndim != 4 or min(y.shape[-2:]) < 4:
        return levels
    side = min(BLOCK, *y.shape[-2:])
    for i, pair in enumerate(zip(y, white.expand_as(y), strict=True)):
        blocks, pattern = (v.unfold(1, side, side).unfold(2, side, side) for v in pair)
        # Holes, their edges and blown highlights say nothing of the noise.
        intact = pattern.amax((-2, -1)) - pattern.amin((-2, -1)) < 0.05
        contrast = blocks.amax((-2, -1)) - blocks.amin((-2, -1))
        if (telling := intact & (contrast > 0)).any():
            # Fine texture passes for noise, so only the calmer half of the picture is asked.
            calm = blocks[telling & (contrast <= contrast[telling].median())]
            strip = calm[:: 1 + len(calm) // 4096].flatten(0, 1).T
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # It suspects a short side of being the colours.
                # It leaves out details of exactly 0, and on pure black would see only the edges.
                levels[i] = float(estimate_sigma(strip.cpu().numpy() + 0.5))
    return levels.nan_to_num(0)
