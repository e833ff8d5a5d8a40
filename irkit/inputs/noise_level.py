"""How noisy a measurement is: checking the level that was given, or choosing one."""

from collections.abc import Sequence

import torch
from torch import Tensor

from irkit.inputs.checking import Input
from irkit.inputs.estimation import estimate_noise, white_levels
from irkit.inputs.noise_model import NoiseModel
from irkit.inputs.value_range import NoiseLevel, noise_levels
from irkit.operators import Identity
from irkit.operators.photographic import is_photographic, known_pixels
from irkit.operators.probing import amplifies_noise
from irkit.priors import Prior

FLOOR = 0.02  # Covers JPEG at quality 85.
ENLARGING_FLOOR = 0.012  # Enlarging spreads artefacts, but does not amplify them.


def is_sensitive_to_noise(given: Input) -> bool:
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
    is_photo = is_photographic(A) and given.y.shape[1] in (1, 3)
    # At its own size, a prior knows one kind of image, which a photo's stretched range is not.
    use_model = is_photo and prior.takes_any_size and prior.size != given.size
    if noise is not None:
        if not is_photo:
            raise ValueError(f"A noise model describes a photo, but {A} gives none. Give a level.")
        return [noise] * count if use_model else [noise.level] * count
    if use_model and (A.blurs or A.scale > 1 or isinstance(A, Identity)):
        return [estimate_noise(y, known_pixels(A.for_rows([i]))) for i, y in enumerate(given.y)]
    return _white_levels(given).tolist()


def _white_levels(given: Input) -> Tensor:
    """The level to assume for each measurement that has no noise model.

    Masks, greyscale and sensing are trusted exactly: whatever noise there is comes through no
    larger. Enlarging and deblurring would blow it up, so there it is estimated. It then has a
    floor, since compression and a kernel that is not quite right leave nothing fine to see.
    """
    A = given.A
    amplified = A.linear and is_sensitive_to_noise(given)
    if not A.linear or (A.scale == 1 and not amplified):
        return torch.zeros(len(given.y), dtype=torch.float64)
    each = [white_levels(s.visible(), s.A(s.space.ones()[None])) for s in given.sections()]
    estimate = torch.stack(each).quantile(0.5, 0)
    if not amplified:
        return estimate.clamp(ENLARGING_FLOOR, 1)
    # Too high a level only softens, but too low a one grows artefacts.
    return estimate.clamp(max=1) if isinstance(A, Identity) else (1.15 * estimate).clamp(FLOOR, 1)
