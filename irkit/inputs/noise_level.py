"""How noisy a measurement is: checking the level that was given, or choosing one."""

from collections.abc import Sequence

import torch
from torch import Tensor

from irkit.inputs.checking import Input
from irkit.inputs.estimation import estimate_noise, white_levels
from irkit.inputs.noise_model import NoiseModel
from irkit.operators import Identity
from irkit.operators.photographic import is_photographic, known_pixels
from irkit.operators.probing import amplifies_noise
from irkit.priors import Prior

NoiseLevel = float | Sequence[float] | Tensor
FLOOR = 0.02  # Covers JPEG at quality 85.
ENLARGING_FLOOR = 0.012  # Enlarging spreads artefacts, but does not amplify them.


def noise_levels(noise: NoiseLevel, count: int | None = None) -> Tensor:
    """Checked standard deviations on [0, 1], one for each of ``count`` images if that is given."""
    try:
        levels = torch.as_tensor(noise, dtype=torch.float64, device="cpu").detach().flatten()
    except (TypeError, ValueError) as error:
        raise ValueError(f"noise is {noise!r}. Give a number from 0 to 1.") from error
    if len(levels) not in (1, count := count or len(levels)):
        raise ValueError(f"Got {len(levels)} noise levels for {count} image(s). Give 1 or {count}.")
    for level in levels.tolist():
        if not 0 <= level <= 1:
            hint = f" If that is on the 0-255 scale, use {level:g}/255 = {level / 255:.3g}."
            raise ValueError(
                f"noise is {level:g}. Expected a standard deviation from 0 to 1, where 1 is white."
                + (hint if 1 < level <= 255 else "")
            )
    return levels.expand(count).clone()


def needs_noise(given: Input) -> bool:
    """Whether trusting ``y`` exactly would keep all of its noise, or amplify it."""
    A, space = (section := given.sections()[0]).A, section.space
    return A.blurs or isinstance(A, Identity) or amplifies_noise(A.matrix(space), space)


def choose_noise(
    given: Input, noise: NoiseLevel | NoiseModel | None, prior: Prior
) -> Sequence[NoiseModel | float]:
    """For each image, a model of a real photo's noise, or else the level of white noise."""
    A, count = given.A, len(given.y)
    if not (noise is None or isinstance(noise, NoiseModel)):
        return noise_levels(noise, count).tolist()
    photo = is_photographic(A) and given.y.shape[1] in (1, 3)
    # At its own size, a prior knows one kind of image, which a photo's stretched range is not.
    modelled = photo and prior.takes_any_size and prior.size != given.size
    if noise is not None:
        if not photo:
            raise ValueError(f"A noise model describes a photo, but {A} gives none. Give a level.")
        return [noise] * count if modelled else [noise.level] * count
    if modelled and (A.blurs or A.scale > 1 or isinstance(A, Identity)):
        return [estimate_noise(y, known_pixels(A.for_rows([i]))) for i, y in enumerate(given.y)]
    return _white_levels(given).tolist()


def _white_levels(given: Input) -> Tensor:
    """The level to assume for each measurement that has no noise model.

    Masks, greyscale and sensing are trusted exactly: whatever noise there is comes through no
    larger. Enlarging and deblurring would blow it up, so there it is estimated. It then has a
    floor, since compression and a kernel that is not quite right leave nothing fine to see.
    """
    A = given.A
    if not A.linear or not ((amplified := needs_noise(given)) or A.scale > 1):
        return torch.zeros(len(given.y), dtype=torch.float64)
    each = [white_levels(s.visible(), s.A(s.space.ones()[None])) for s in given.sections()]
    estimate = torch.stack(each).quantile(0.5, 0)
    if not amplified:
        return estimate.clamp(ENLARGING_FLOOR, 1)
    # Too high a level only softens, but too low a one grows artefacts.
    return estimate.clamp(max=1) if isinstance(A, Identity) else (1.15 * estimate).clamp(FLOOR, 1)
