"""What can be learnt of any matrix by applying it to a random image."""

import torch
from torch import Tensor

from irkit.operators.cg import Map, least_squares
from irkit.operators.matrix import Matrix, Space


def measured(A: Matrix, space: Space) -> Tensor:
    """True where the measurement depends on the image; false under a hole, for example."""
    if not A.linear:
        return torch.ones_like(A(space.ones()[None]), dtype=torch.bool)
    # Two images, since a sum can cancel to zero by chance.
    return (A(_random_image(space, 0)) != 0) | (A(_random_image(space, 1)) != 0)


def stretch(A: Matrix, space: Space) -> float:
    """Roughly the largest singular value, by power iteration."""
    x = _random_image(space)
    for _ in range(3):
        x = A.adjoint(A(x / x.norm()))
    return float(x.norm().sqrt())


def amplifies_noise(A: Matrix, space: Space) -> bool:
    """Whether ``A`` has singular values far apart, which is when conjugate gradients are slow."""
    y = A(_random_image(space))
    x = least_squares(A, A.adjoint, y, iterations=10)
    return bool((A(x) - y).norm() > 1e-3 * y.norm())


def signature(function: Map, space: Space) -> str:
    """A short number that tells one function of images from another, on any device."""
    x = space.adopt(_random_image(Space(space.shape)))
    answer = function(x).flatten().double().cpu()
    return f"{answer @ torch.arange(len(answer)).double().square().sin():.4g}"


def _random_image(space: Space, seed: int = 0) -> Tensor:
    """A batch of one, which a batch of masks broadcasts over."""
    generator = torch.Generator(space.device).manual_seed(seed)
    return space.ones()[None].normal_(generator=generator)
