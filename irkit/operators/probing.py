"""What can be learnt of any matrix by applying it to a random image."""

import torch

from irkit.operators.cg import Map, least_squares
from irkit.operators.matrix import Diagonalised, Matrix
from irkit.utils.space import Space


def spectral_norm(A: Matrix, space: Space) -> float:
    """Roughly the largest singular value, by power iteration if no SVD tells it."""
    if isinstance(A, Diagonalised):
        return float(A.s.max())
    x = space.random()
    for _ in range(3):
        x = A.adjoint(A(x / x.norm()))
    return float(x.norm().sqrt())


def amplifies_noise(A: Matrix, space: Space) -> bool:
    """Whether ``A`` has singular values far apart, which is when conjugate gradients are slow."""
    if isinstance(A, Diagonalised) and A.s.max() * A.s_inv.max() < 2.7:
        return False  # For such a condition number κ, 2 ((κ - 1) / (κ + 1))¹⁰ is below 1e-3.
    y = A(space.random())
    x = least_squares(A, A.adjoint, y, iterations=10)
    return bool((A(x) - y).norm() > 1e-3 * y.norm())


def signature(function: Map, space: Space) -> str:
    """A short number that tells one function of images from another, on any device."""
    x = space.adopt(Space(space.shape).random())
    answer = function(x).flatten().double().cpu()
    return f"{answer @ torch.arange(len(answer)).double().square().sin():.4g}"
