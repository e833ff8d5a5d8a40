"""Conjugate gradients, for systems with no closed-form inverse."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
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
        return _dot(u, v, batch).view(*batch, *[1] * dims)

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
    start: Tensor | None = None,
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
        start: A first guess, from the range of :math:`A^\top`.
    """
    residual, gradient = y, At(y)
    batch = gradient.shape[:-3]
    x, size = torch.zeros_like(gradient), _dot(gradient, gradient, batch)
    floor = size * _rounding(y)
    if start is not None:
        x, residual = start, y - A(start)
        gradient = At(residual) - damping * x
        size = _dot(gradient, gradient, batch)
    direction, active = gradient, size > floor
    damped = isinstance(damping, Tensor) or damping != 0
    for _ in range(iterations):
        if enough:
            active = active & (_peak(residual, batch) > enough)
        if (watch or y.is_cpu) and not active.any():
            break
        change = A(direction)
        curvature = _dot(change, change, batch)
        if damped:
            curvature = curvature + damping * _dot(direction, direction, batch)
        length = _ratio(size, curvature, active)
        x = x.addcmul(length, direction)
        residual = residual.addcmul(length.view(*batch, *[1] * (y.ndim - len(batch))), -change)
        gradient = At(residual) - damping * x if damped else At(residual)
        previous, size = size, _dot(gradient, gradient, batch)
        # What no image can explain stays in the residual, and its rounding error is no signal.
        noise = _rounding(y) * _dot(residual, residual, batch) / length
        active = active & (size > floor.maximum(noise))
        direction = gradient.addcmul(_ratio(size, previous, active), direction)
    return x


def conjugate_residuals(
    A: Map,
    At: Map,
    M: Map,
    y: Tensor,
    *,
    iterations: int,
    damping: Tensor | float = 0.0,
    enough: float = 0.0,
    watch: bool = True,
) -> Tensor:
    r"""Approach :math:`x = A^\top (A A^\top + \rho I)^{-1} y`, with the preconditioner ``M``.

    Each iteration lowers :math:`r^\top M r`, even if no image gives ``y``, where conjugate
    gradients on this system would diverge. ``y`` is shaped like images, and the other arguments
    are those of :func:`least_squares`.
    """
    batch, zero = y.shape[:-3], y.new_zeros(())
    x = move = direction = zero  # ``direction`` is a measurement, and ``move`` is Aᵀ of it.
    residual, z = y, M(y)
    floor = previous = zero
    active, length = zero == 0, zero + torch.inf
    for k in range(iterations):
        gradient, energy = At(z), _dot(z, z, batch)
        size = _dot(gradient, gradient, batch) + damping * energy
        if k == 0:
            x, floor = torch.zeros_like(gradient), size * _rounding(y)
        active = active & (size > floor.maximum(_rounding(y) * energy / length))
        if enough:
            active = active & (_peak(residual, batch) > enough)
        if watch and not active.any():
            break
        momentum, previous = _ratio(size, previous, active) if k else zero, size
        direction, move = z.addcmul(momentum, direction), gradient.addcmul(momentum, move)
        change = A(move).addcmul(direction, zero + damping)
        weighted = M(change)
        length = _ratio(size, _dot(change, weighted, batch), active)
        x = x.addcmul(length, move)
        residual, z = residual.addcmul(-length, change), z.addcmul(-length, weighted)
    return x


def lower_peaks(A: Map, At: Map, y: Tensor, *, iterations: int, enough: float) -> Tensor:
    """Look for an ``x`` that leaves no value of ``y - A(x)`` larger than ``enough``.

    Least squares spends its last and slowest iterations on values that are small enough already.
    This minimises only the squares of what exceeds a threshold, by non-linear conjugate gradients
    (Polak-Ribière). ``y`` is shaped like images.
    """
    batch, threshold = y.shape[:-3], 0.9 * enough
    x = direction = gradient = torch.zeros_like(At(y))
    residual, size = y, y.new_full((), torch.inf)
    active, gain = size > 0, y.new_zeros(())
    for _ in range(iterations):
        excess = F.softshrink(residual, threshold)
        last, gradient = gradient, At(excess)
        previous, size = size, _dot(gradient, gradient, batch)
        energy = _dot(excess, excess, batch)
        gain = gain.maximum(size / energy)  # It approaches the squared norm of A from below.
        active = active & (size > _rounding(y) * gain * energy) & (_peak(residual, batch) > enough)
        if not active.any():
            break
        momentum = _ratio(size - _dot(gradient, last, batch), previous, active).clamp(min=0)
        direction = gradient.addcmul(momentum, direction)
        change = A(direction)
        for _ in range(2):  # Newton's line search: a step moves values across the threshold.
            excess = F.softshrink(residual, threshold)
            curvature = _dot(change * excess.sign().abs(), change, batch)
            length = _ratio(_dot(excess, change, batch), curvature, active & (curvature > 0))
            x, residual = x.addcmul(length, direction), residual.addcmul(-length, change)
    return x


def _dot(u: Tensor, v: Tensor, batch: torch.Size) -> Tensor:
    """The inner product for each image, shaped ``(*batch, 1, 1, 1)``."""
    return (u * v).reshape(*batch, 1, 1, 1, -1).sum(-1)


def _peak(v: Tensor, batch: torch.Size) -> Tensor:
    """The largest magnitude for each image, in the same shape."""
    return v.abs().reshape(*batch, 1, 1, 1, -1).amax(-1)


def _ratio(a: Tensor, b: Tensor, active: Tensor) -> Tensor:
    """``a / b`` for the images that are still being solved for, and 0 for the others."""
    return active * a / torch.where(active, b, 1)


def _rounding(y: Tensor) -> float:
    """The fraction of a squared norm that may be rounding error."""
    return (4 * torch.finfo(y.dtype).eps) ** 2
