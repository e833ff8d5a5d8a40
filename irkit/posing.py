"""From a user's measurement to a checked problem, before any slow work."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from irkit.files import PathLike
from irkit.hardware import choose_device
from irkit.noise_level import NoiseLevel, choose_noise, noise_levels
from irkit.operators import Function, Nonlinear, Operator, check_operator
from irkit.operators.base import check_floats
from irkit.operators.function import as_operator
from irkit.operators.matrix import Space
from irkit.operators.probing import measured
from irkit.priors import Prior, load_prior
from irkit.priors.grey import OnGrey
from irkit.problem import Problem
from irkit.value_range import check_finite, check_range

MAX_PIXELS = 4096**2  # In one restored image. The network sees it whole.
TOLERANCE = 1e-5  # How closely a noise-free result must reproduce its measurement.


@dataclass(frozen=True)
class Posed:
    """A user's problem as a batch on [0, 1], and the way back to the user's form.

    Attributes:
        problem: On the device that will solve it.
        noise: Each image's level; a bare number if ``y`` was no batch.
        shape: Of the result.
        home: The device of ``y``.
    """

    problem: Problem
    noise: float | list[float]
    shape: tuple[int, ...]
    home: torch.device

    def prepare(self, prior: Prior | PathLike, precision: str) -> Prior:
        """Load ``prior`` if need be, and fit it to the problem's device and channels."""
        space = self.problem.space
        ready = (prior if isinstance(prior, Prior) else load_prior(prior)).prepared(
            space, precision
        )
        return OnGrey(ready) if space.shape[0] == 1 and ready.channels == 3 else ready

    def finish(self, x_0: Tensor, *, project: bool = True) -> tuple[Tensor, bool]:
        """The user's image for a chain's last state, and whether it meets the measurement.

        With ``project``, noise-free images are projected once more, in full and on [0, 1]. This
        ends what the steps' few conjugate-gradient iterations began, and undoes the rounding of the
        change of range, so that known pixels come back bit for bit.
        """
        x, y, A = (x_0 + 1) / 2, self.problem.y, self.problem.A
        exact = (self.problem.sigma_y == 0).view(-1, *[1] * (y.ndim - 1))
        met = x.isfinite().all()
        if project and exact.any():
            x = x + A.pinv(exact * (y - A(x)), TOLERANCE / 2)
            met = (exact * (y - A(x))).abs().max() <= TOLERANCE * y.abs().max().clamp(min=1)
        image = x.expand(-1, *self.shape[-3:]).reshape(self.shape)
        return image.to(self.home).contiguous(), bool(met)


def pose(
    y: Tensor,
    A: Operator | Callable[[Tensor], Tensor],
    noise: NoiseLevel | None = None,
    shape: Sequence[int] | None = None,
    device: str | torch.device | None = None,
    *,
    keep_grey: bool = True,
) -> Posed:
    """Check the arguments of :func:`irkit.restore` that describe the measurement.

    With ``keep_grey``, pictures whose three channels are all equal are restored as one channel.
    """
    check_floats("y", y)
    A, home = as_operator(A, shape), y.device
    if device is None and any(isinstance(part, Function) for part in A.parts()):
        device = home  # The tensors inside a user's function cannot be moved.
    y = y.detach().to(choose_device(device))
    if A.picture and y.ndim >= 3 and y.shape[-3] > 4 and y.shape[-1] in (3, 4):
        raise ValueError(
            f"y has shape {tuple(y.shape)}, which looks like (H, W, C). Channels come first: "
            "use permute(2, 0, 1), and leave opacity out."
        )
    space = A.space_behind(y, shape)
    _check_size(space)
    batched = y.shape != A.measurement_shape(space)
    y, final = (y, (len(y), *space.shape)) if batched else (y[None], space.shape)
    levels = None if noise is None else noise_levels(noise, len(y))

    for function, its_space in _functions(A, space):
        check_operator(function, its_space.shape, dtype=space.dtype, device=space.device)
    seen = measured(A.matrix(space), space)
    if len(seen) not in (1, len(y)):
        raise ValueError(f"Got {len(seen)} masks for {len(y)} image(s). Give one for each, or one.")
    y = y.where(seen, 0)  # Whatever lies under a hole has no effect on anything.
    check_finite("y", y)
    if keep_grey and A.picture and y.shape[1] == 3 and (y == y[:, :1]).all():
        y, space = y[:, :1], space._replace(shape=(1, *space.shape[1:]))

    if A.matrix(space).linear:
        levels = choose_noise(y, A, space) if levels is None else levels
        check_range(y, A.matrix(space), space, levels, picture=A.picture)
    elif levels is None:
        levels = noise_levels(0, len(y))
    used = levels.tolist() if batched else levels.item()
    return Posed(Problem.of(y, A, levels, space.shape), used, final, home)


def _check_size(space: Space) -> None:
    if math.prod(space.shape[1:]) > MAX_PIXELS:
        raise ValueError(
            f"The restored image would be {space.shape[1]}×{space.shape[2]}, past the limit of "
            f"{MAX_PIXELS / 1e6:.1f} megapixels. Restore a crop, or use a smaller scale."
        )


def _functions(A: Operator, space: Space) -> Iterator[tuple[Function, Space]]:
    """The parts of ``A`` that the user wrote as linear, each with the images that reach it."""
    for part in A.parts():
        if isinstance(part, Function) and not isinstance(part, Nonlinear):
            yield part, space
        space = space._replace(shape=part.measurement_shape(space))
