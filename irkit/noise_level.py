"""How noisy a measurement is: checking the level that was given, or choosing one."""

from collections.abc import Sequence

import torch
from torch import Tensor

from irkit.operators import Blur, Identity, Operator
from irkit.operators.matrix import Space
from irkit.operators.probing import amplifies_noise

NoiseLevel = float | Sequence[float] | Tensor
FLOOR = 0.02  # Covers JPEG compression, which leaves no fine detail for the estimate to see.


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


def choose_noise(y: Tensor, A: Operator, space: Space) -> Tensor:
    """The level to assume for each measurement of the batch ``y`` when none is given.

    Most operators can be trusted exactly: whatever noise there is comes through no larger. Undoing
    a blur would amplify it, and denoising is about nothing else, so there it is estimated.
    """
    matrix = A.matrix(space)
    estimate = estimate_noise(y, matrix(space.ones()[None])).clamp(max=1)
    if isinstance(A, Identity):
        return estimate
    if any(isinstance(part, Blur) for part in A.parts()) or amplifies_noise(matrix, space):
        return estimate.clamp(min=FLOOR)
    return torch.zeros(len(y), dtype=torch.float64)


def estimate_noise(y: Tensor, white: Tensor) -> Tensor:
    """The noise in each picture of a batch, from its finest diagonal detail.

    Photos have little there, and the median ignores their edges (Donoho and Johnstone, 1994).
    ``white`` is the measurement of a white image: where that has detail, it is the operator's.
    Measurements that are not laid out as pictures give 0.
    """
    if y.ndim != 4 or min(y.shape[-2:]) < 2:
        return torch.zeros(len(y), dtype=torch.float64)
    detail, pattern = (
        v.diff(dim=-1)[..., ::2].diff(dim=-2)[..., ::2, :].abs().flatten(1) / 2 for v in (y, white)
    )
    # Holes and blown highlights are perfectly flat, and say nothing of the noise.
    telling = (detail > 0) & (pattern < 1e-3)
    median = detail.where(telling, torch.nan).nanmedian(1).values.nan_to_num(0)
    return median.double().cpu() / 0.6745  # The median of |n| for a standard normal n.
