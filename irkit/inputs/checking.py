"""From a user's measurement to a checked problem, before any slow work."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from irkit.inputs.noise_level import NoiseLevel, choose_noise, noise_levels
from irkit.inputs.value_range import check_range
from irkit.operators import Function, Nonlinear, Operator, check_operator
from irkit.operators.function import as_operator
from irkit.operators.matrix import Space
from irkit.operators.probing import measured
from irkit.priors import Prior
from irkit.priors.fitting import fitted
from irkit.problem import Problem
from irkit.utils.hardware import choose_device
from irkit.utils.tensors import check_finite, check_floats

MAX_PIXELS = 4096**2  # In an image that is restored whole.
TOLERANCE = 1e-5  # How closely a noise-free result must reproduce its measurement.


@dataclass(frozen=True)
class Posed:
    """A user's problem as a batch on [0, 1], and the way back to the user's form.

    Attributes:
        problem: On the device that will solve it.
        grey: For each image, whether it is a grey picture that is stored as RGB.
        noise: Each image's level; a bare number if ``y`` was no batch.
        shape: Of the result.
        home: The device of ``y``.
    """

    problem: Problem
    A: Operator
    grey: list[bool]
    noise: float | list[float]
    shape: tuple[int, ...]
    home: torch.device

    def select(self, rows: list[int]) -> "Posed":
        """Some of the images. If all of them are grey, they get one channel, and so stay grey."""
        y, shape = self.problem.y[rows], self.problem.space.shape
        if all(self.grey[row] for row in rows):
            y, shape = y[:, :1], (1, *shape[1:])
        A = self.A if len(rows) == len(self.grey) else self.A.for_rows(rows)
        problem = Problem.of(y, A, self.problem.sigma_y[rows].flatten(), shape)
        return replace(self, problem=problem, A=A, grey=[False] * len(rows))

    def prepare(self, prior: Prior, precision: str) -> Prior:
        """Fit ``prior`` to the problem's device, size and channels."""
        return fitted(prior, self.problem.space, precision)

    def as_given(self, images: Tensor) -> Tensor:
        """A batch of results, with the rank and on the device that ``y`` had."""
        return images.reshape(self.shape).to(self.home)

    def finish(self, x_0: Tensor, *, project: bool = True) -> tuple[Tensor, bool]:
        """The images on [0, 1] for a chain's last state, and whether they meet the measurement.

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
        return x, bool(met)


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
    space = image_space(y, A, shape)
    check_size(space)
    batched = y.shape != A.measurement_shape(space)
    y, final = (y, (len(y), *space.shape)) if batched else (y[None], space.shape)
    levels = None if noise is None else noise_levels(noise, len(y))

    for function, its_space in _functions(A, space):
        if isinstance(function, Nonlinear):
            function.check_gradient(its_space)
        else:
            check_operator(function, its_space.shape, dtype=space.dtype, device=space.device)
    seen = measured(A.matrix(space), space)
    if len(seen) not in (1, len(y)):
        raise ValueError(f"Got {len(seen)} masks for {len(y)} image(s). Give one for each, or one.")
    y = y.where(seen, 0)  # Whatever lies under a hole has no effect on anything.
    check_finite("y", y)
    grey = [False] * len(y)
    if keep_grey and A.picture and y.shape[1] == 3:
        grey = (y == y[:, :1]).flatten(1).all(1).tolist()

    if A.matrix(space).linear:
        levels = choose_noise(y, A, space) if levels is None else levels
        check_range(y, A.matrix(space), space, levels, picture=A.picture)
    elif levels is None:
        levels = noise_levels(0, len(y))
    used = levels.tolist() if batched else levels.item()
    return Posed(Problem.of(y, A, levels, space.shape), A, grey, used, final, home)


def image_space(y: Tensor, A: Operator, shape: Sequence[int] | None) -> Space:
    """The space of the images behind a user's ``y``."""
    check_floats("y", y)
    if A.picture and y.ndim >= 3 and y.shape[-3] > 4 and y.shape[-1] in (3, 4):
        raise ValueError(
            f"y has shape {tuple(y.shape)}, which looks like (H, W, C). Channels come first: "
            "use permute(2, 0, 1), and leave opacity out."
        )
    return A.space_behind(y, shape)


def check_size(space: Space) -> None:
    if math.prod(space.shape[1:]) > MAX_PIXELS:
        raise ValueError(
            f"The restored image would be {space.shape[1]}×{space.shape[2]}, past the limit of "
            f"{MAX_PIXELS / 1e6:.1f} megapixels for an image restored whole. Restore a crop."
        )


def _functions(A: Operator, space: Space) -> Iterator[tuple[Function, Space]]:
    """The parts of ``A`` that the user wrote, each with the images that reach it."""
    for part in A.parts():
        if isinstance(part, Function):
            yield part, space
        space = space._replace(shape=part.measurement_shape(space))
