"""How noisy a measurement is: checking the level that was given, or choosing one."""

from collections.abc import Sequence

import torch
from torch import Tensor

from irkit.inputs.estimation import estimate_noise
from irkit.operators import Blur, Identity, Operator
from irkit.operators.matrix import Space
from irkit.operators.probing import amplifies_noise

NoiseLevel = float | Sequence[float] | Tensor
FLOOR = 0.02  # Covers JPEG at quality 85.
ENLARGING_FLOOR = 0.012  # Enlarging spreads artefacts, but does not amplify them.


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
    estimate = white_levels(y, A.matrix(space)(space.ones()[None]))
    if not amplified:
        return estimate.clamp(ENLARGING_FLOOR, 1)
    # Too high a level only softens, but too low a one grows artefacts.
    return estimate.clamp(max=1) if isinstance(A, Identity) else (1.15 * estimate).clamp(FLOOR, 1)


def white_levels(y: Tensor, white: Tensor) -> Tensor:
    """The level of white noise that stands for the noise of each picture in the batch ``y``.

    ``white`` is the measurement of a white image: where that is uneven, the pattern is the
    operator's and no noise. Measurements that are not laid out as pictures give 0.
    """
    levels = torch.zeros(len(y), dtype=torch.float64)
    if y.ndim == 4:
        for i, (picture, pattern) in enumerate(zip(y, white.expand_as(y), strict=True)):
            even = (pattern - pattern.abs().amax((1, 2), keepdim=True)).abs().amax(0) < 0.05
            keep = even if pattern.max() > 0.05 else None  # A derivative has no pattern.
            parts = [picture] if len(picture) == 3 else picture.split(1)
            if keep is None or keep.float().mean() > 0.2:
                levels[i] = max(estimate_noise(part, keep).level for part in parts)
    return levels
