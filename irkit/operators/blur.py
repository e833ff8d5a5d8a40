"""Convolution with a known kernel."""

from functools import cached_property

import torch
from scipy.fft import next_fast_len
from torch import Tensor
from torch.fft import irfft2, rfft2

from irkit.operators.base import Operator
from irkit.operators.cg import Map
from irkit.operators.matrix import STEP_ITERATIONS, Diagonalised, Matrix, Preconditioned
from irkit.operators.separable import axis_matrix, separable, source_index
from irkit.utils.checks import choice, number
from irkit.utils.space import Shape, Space
from irkit.utils.tensors import as_tensor

# The preconditioner amplifies no frequency as if it had less than this fraction of the kernel's
# mean power. The image's edges scatter light into all of them.
FLOOR = 0.1
ITERATIONS = 4  # In one step. They come closer than ten without the preconditioner.


class Blur(Operator):
    """Convolve each channel with ``kernel``, keeping the image's size.

    A point of light becomes an upright copy of the ``h × w`` kernel, with its element
    ``(h // 2, w // 2)`` where the point was. The kernel is used as given, not normalised.

    Args:
        kernel: A 2-D tensor. :mod:`irkit.operators.kernels` has the usual ones.
        boundary: What lies outside the image: its mirror image (``"reflect"``), black
            (``"zero"``) or its other side (``"circular"``). In a real photo it is ``"unknown"``.
            That blurs as ``"reflect"`` does, but :func:`irkit.restore` estimates the surround.
        cutoff: Singular values below this become zero, as in the papers' tasks: those of each
            axis for a separable kernel, those of the whole blur when it is circular.
    """

    blurs = True

    def __init__(self, kernel: Tensor, boundary: str = "unknown", cutoff: float = 0.0) -> None:
        given = as_tensor("The kernel", kernel)
        self.kernel = given.to(torch.float64, copy=True)
        if self.kernel.ndim != 2:
            raise ValueError(
                f"The kernel has shape {tuple(given.shape)}. Give a 2-D tensor (h, w)."
            )
        if not (self.kernel.isfinite().all() and self.kernel.any()):
            raise ValueError("The kernel is all zero, or holds NaN. Give weights that sum to 1.")
        self.boundary = choice("boundary", boundary, ("unknown", "reflect", "zero", "circular"))
        self.cutoff = number("cutoff", cutoff, 0, 1)
        self.picture = bool((self.kernel >= 0).all() and self.kernel.sum() < 1.001)
        self._axes = _split(self.kernel)
        if cutoff and boundary != "circular" and self._axes is None:
            raise ValueError(
                f"cutoff is {cutoff}, but this kernel is not separable, so its blur has no fast "
                "SVD to cut. Use boundary='circular', or no cutoff."
            )
        if boundary in ("unknown", "reflect") and not cutoff:
            self.reach = max(self.kernel.shape) // 2
        super().__init__(kernel=self.kernel, boundary=boundary, cutoff=self.cutoff)

    @cached_property
    def circular(self) -> "Blur":
        """The same blur on an image that wraps around."""
        return Blur(self.kernel, "circular", self.cutoff)

    def _for_measuring(self, space: Space) -> Matrix:
        """Only to blur a large image, an SVD is not worth its cubic time."""
        if max(space.shape[1:]) > 512 and self.boundary != "circular" and not self.cutoff:
            return _padded(self.kernel, space, self.boundary)
        return self.matrix(space)

    def _build(self, space: Space) -> Matrix:
        if self.boundary == "circular":
            return _circular(self.kernel, space, self.cutoff)
        if self._axes is None:
            return _padded(self.kernel, space, self.boundary)
        A_v, A_h = (
            axis_matrix(
                torch.arange(size)[:, None] - _offsets(len(taps)), taps, size, self.boundary
            )
            for taps, size in zip(self._axes, space.shape[1:], strict=True)
        )
        return separable(A_v, A_h, space, self.cutoff)


def smooth_length(least: int) -> int:
    """The next even length with no prime factor above 5, at which an FFT is fast."""
    return 2 * int(next_fast_len(-(-least // 2), real=True))


def _offsets(taps: int) -> Tensor:
    """How far each tap moves a pixel."""
    return torch.arange(taps) - taps // 2


def _split(kernel: Tensor) -> tuple[Tensor, Tensor] | None:
    """The column and row whose outer product is ``kernel`` to float32 rounding, if any."""
    U, s, Vt = torch.linalg.svd(kernel, full_matrices=False)
    if (s[1:] > 2e-7 * s[0]).any():
        return None
    # Equal mass on both axes: a cutoff then means the same for each.
    mass = kernel.abs().sum().sqrt()
    column = U[:, 0] * (mass / U[:, 0].abs().sum())
    return column, Vt[0] * (s[0] * U[:, 0].abs().sum() / mass)


def transfer_function(kernel: Tensor, size: Shape) -> Tensor:
    """The kernel's Fourier transform on a periodic image of ``size``."""
    rows, columns = (_offsets(taps) % n for taps, n in zip(kernel.shape, size, strict=True))
    point = kernel.new_zeros(size).index_put_((rows[:, None], columns), kernel, accumulate=True)
    return rfft2(point)


def _circular(kernel: Tensor, space: Space, cutoff: float) -> Matrix:
    size = space.shape[1:]
    K = transfer_function(kernel, size)
    K = (K * (K.abs() >= cutoff)).to(space.device, space.dtype.to_complex())
    phase = K.sgn().conj().resolve_conj()
    return Diagonalised(
        forward=lambda x: irfft2(K * rfft2(x), size),
        adjoint=lambda y: irfft2(K.conj() * rfft2(y), size),
        s=K.abs(),
        Ut=lambda y: phase * rfft2(y, norm="ortho"),
        V=lambda w: irfft2(w, size, norm="ortho"),
        Vt=lambda x: rfft2(x, norm="ortho"),
    )


def _padded(kernel: Tensor, space: Space, boundary: str) -> Matrix:
    """Extend the image until the kernel cannot wrap around, blur it there, and crop."""
    height, width = size = space.shape[1:]
    lit = kernel.nonzero()  # The zeros around a motion kernel's path need no room.
    reach = (lit - torch.tensor(kernel.shape) // 2).abs().amax(0).tolist()
    # Multiples of 16 take no longer than the shorter lengths just below them.
    padded = tuple(
        8 * smooth_length(-(-(n + 2 * r) // 8)) for n, r in zip(size, reach, strict=True)
    )
    K = transfer_function(kernel, padded).to(space.device, space.dtype.to_complex())
    K_conj, power = K.conj().resolve_conj(), K.abs().square()
    floor, peak = FLOOR * power.mean(), power.max()

    def filtered(x: Tensor, gain: Tensor) -> Tensor:
        return irfft2(gain * rfft2(x, padded), padded)

    def cropped(x: Tensor) -> Tensor:
        return x[..., :height, :width]

    def preconditioner(rho: Tensor | float) -> Map:
        """The circular blur's ``(A Aᵀ + ρ I)⁻¹``, which is right away from the edges."""
        gain = (peak + rho) / (power + floor + rho)
        return lambda y: cropped(filtered(y, gain))

    inner = max(0, height - 2 * reach[0]) * max(0, width - 2 * reach[1])
    iterations = ITERATIONS if 2 * inner > height * width else STEP_ITERATIONS  # Mostly edges.
    if boundary == "zero":
        return Preconditioned(
            lambda x: cropped(filtered(x, K)),
            lambda y: cropped(filtered(y, K_conj)),
            preconditioner,
            iterations,
        )
    # The pixels that the margins repeat. What lies before the first pixel goes to the far end,
    # where the FFT will look for it.
    rows, columns = (
        source_index((torch.arange(n, m) + r) % m - r, n).to(space.device)
        for n, m, r in zip(size, padded, reach, strict=True)
    )

    def forward(x: Tensor) -> Tensor:
        x = torch.cat([x, x[..., columns]], -1)
        return cropped(filtered(torch.cat([x, x.index_select(-2, rows)], -2), K))

    def adjoint(y: Tensor) -> Tensor:
        x = filtered(y, K_conj)
        x = x[..., :height, :].index_add(-2, rows, x[..., height:, :])
        margin = x[..., width:]
        return x[..., :width].scatter_add(-1, columns.expand(margin.shape), margin)

    return Preconditioned(forward, adjoint, preconditioner, iterations)
