"""Conjugate gradients, for systems with no closed-form inverse."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

Map = Callable[[Tensor], Tensor]


def conjugate_gradients(
    A: Map, B: Map, b: Tensor, iterations: int, dims: int, damping: Tensor | float = 0.0
) -> tuple[Tensor, Tensor]:
    r"""A few iterations toward :math:`x = B (A B + \rho I)^{-1} b`, for a symmetric :math:`A B`.

    Returns ``x`` and :math:`A x`, which both come free with the iterations. Each vector in the last
    ``dims`` dimensions of ``b`` is solved for by itself, and ``x`` is a batch of images.
    """
    batch = b.shape[: b.ndim - dims]

    def dot(u: Tensor, v: Tensor) -> Tensor:
        flat = (w.reshape(math.prod(batch), -1) for w in (u, v))
        return torch.linalg.vecdot(*flat).view(*batch, *[1] * dims)

    x = Ax = b.new_zeros(())
    residual, direction, size = b, b, dot(b, b)
    tiny = torch.finfo(b.dtype).eps ** 2 * size + torch.finfo(b.dtype).tiny  # Solved is solved.
    for _ in range(iterations):
        move = B(direction)
        seen = A(move)
        change = seen + damping * direction
        length = torch.where(size > tiny, size / dot(direction, change).clamp(min=1e-36), 0)
        x, Ax = x.addcmul(length.view(*batch, 1, 1, 1), move), Ax.addcmul(length, seen)
        residual = residual.addcmul(length, change, value=-1)
        previous, size = size, dot(residual, residual)
        direction = residual.addcmul(size / previous.maximum(tiny), direction)
    return x, Ax


def least_squares(
    A: Map,
    At: Map,
    y: Tensor,
    *,
    iterations: int,
    damping: Tensor | float = 0.0,
    enough: float = 0.0,
    watch: bool = True,
) -> Tensor:
    r"""Return the shortest minimiser of :math:`\|Ax - y\|^2 + \rho \|x\|^2` (CGLS).

    Every iterate lies in the range of :math:`A^\top`, so with no damping the limit is
    :math:`A^\dagger y`. Each image of a batch has its own step lengths and stops by itself.

    Args:
        A: The operator, from ``(..., C, H, W)``.
        At: Its adjoint.
        y: The measurement.
        iterations: The most to take.
        damping: :math:`\rho`, one value or one for each image, shaped ``(..., 1, 1, 1)``.
        enough: Stop once no value of the residual is larger than this.
        watch: Return as soon as all images are done. Without it a GPU takes all the
            iterations, but never has to report to the host.
    """
    residual, gradient = y, At(y)
    batch = gradient.shape[:-3]

    def energy(v: Tensor) -> Tensor:
        return v.reshape(*batch, -1).square().sum(-1).view(*batch, 1, 1, 1)

    x, direction = torch.zeros_like(gradient), gradient
    size = energy(gradient)
    rounding = (4 * torch.finfo(y.dtype).eps) ** 2
    floor = size * rounding
    active = size > floor
    for _ in range(iterations):
        if enough:
            active = active & (residual.reshape(*batch, 1, 1, 1, -1).abs().amax(-1) > enough)
        if (watch or y.is_cpu) and not active.any():
            break
        change = A(direction)
        curvature = energy(change) + damping * energy(direction)
        length = active * size / torch.where(active, curvature, 1)
        x = x + length * direction
        residual = residual - length.view(*batch, *[1] * (y.ndim - len(batch))) * change
        gradient = At(residual) - damping * x
        previous, size = size, energy(gradient)
        # What no image can explain stays in the residual, and its rounding error is no signal.
        active = active & (size > torch.maximum(floor, rounding * energy(residual) / length))
        direction = gradient + active * size / torch.where(active, previous, 1) * direction
    return x
