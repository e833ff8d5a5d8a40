"""From a user's measurement to a checked problem, before any slow work."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from irkit.noise_level import NoiseLevel, choose_noise, noise_levels
from irkit.operators import Composition, Function, Operator, check_operator
from irkit.operators.base import check_floats
from irkit.operators.matrix import Space
from irkit.operators.probing import measured
from irkit.problem import Problem
from irkit.value_range import check_finite, check_range

MAX_PIXELS = 4096**2  # In one restored image. The network sees it whole.


class Posed(NamedTuple):
    """A problem on [0, 1], always a batch; whether ``y`` was one; and each image's noise."""

    problem: Problem
    batched: bool
    noise: list[float]


def pose(
    y: Tensor,
    A: Operator,
    noise: NoiseLevel | None,
    shape: Sequence[int] | None,
    device: torch.device,
) -> Posed:
    """Check the arguments of :func:`irkit.restore` that describe the measurement."""
    check_floats("y", y)
    y = y.detach().to(device)
    space = A.space_behind(y, shape)
    _check_size(space)
    check_finite("y", y)
    batched = y.shape != A.measurement_shape(space)
    y = y if batched else y[None]
    levels = None if noise is None else noise_levels(noise, len(y))

    for function, its_space in _functions(A, space):
        check_operator(function, its_space.shape, dtype=space.dtype, device=device)
    matrix = A.matrix(space)
    if matrix(space.ones().expand(len(y), *space.shape)).shape != y.shape:
        raise ValueError(f"{A} has a mask for each of several images, but y is one. Give one mask.")
    y = y * measured(matrix, space)  # Whatever lies under a hole has no effect on anything.
    if levels is None:
        levels = choose_noise(y, A, space)
    check_range(y, matrix, space, levels, picture=A.picture)
    return Posed(Problem.of(y, A, levels, space.shape), batched, levels.tolist())


def _check_size(space: Space) -> None:
    if math.prod(space.shape[1:]) > MAX_PIXELS:
        raise ValueError(
            f"The restored image would be {space.shape[1]}×{space.shape[2]}, past the limit of "
            f"{MAX_PIXELS / 1e6:.1f} megapixels. Restore a crop, or use a smaller scale."
        )


def _functions(A: Operator, space: Space) -> Iterator[tuple[Function, Space]]:
    """The parts of ``A`` that the user wrote, each with the images that reach it."""
    if isinstance(A, Function):
        yield A, space
    elif isinstance(A, Composition):
        yield from _functions(A.first, space)
        yield from _functions(A.second, space._replace(shape=A.first.measurement_shape(space)))
