"""An operator at one image size, in three tiers of what it can promise.

None of these stores the matrix. All take any number of leading batch dimensions.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from irkit.operators.cg import Map, least_squares

Shape = tuple[int, ...]
PINV_ITERATIONS = 10_000


class Space(NamedTuple):
    """The images that a matrix acts on: their shape ``(C, H, W)``, type and device."""

    shape: Shape
    dtype: torch.dtype = torch.float32
    device: torch.device = torch.device("cpu")

    def ones(self) -> Tensor:
        return torch.ones(self.shape, dtype=self.dtype, device=self.device)

    def adopt(self, tensor: Tensor) -> Tensor:
        """Convert a constant to this type and device."""
        return tensor.to(self.device, self.dtype)


class Matrix:
    """First tier: a linear map and its adjoint. The pseudo-inverse takes conjugate gradients."""

    def __init__(self, forward: Map, adjoint: Map) -> None:
        self.forward, self.adjoint = forward, adjoint

    def __call__(self, x: Tensor) -> Tensor:
        return self.forward(x)

    def pinv(self, y: Tensor) -> Tensor:
        return least_squares(self.forward, self.adjoint, y, iterations=PINV_ITERATIONS)


class ClosedForm(Matrix):
    """Second tier: the pseudo-inverse has a formula."""

    def __init__(self, forward: Map, adjoint: Map, pinv: Map) -> None:
        super().__init__(forward, adjoint)
        self._pinv = pinv

    def pinv(self, y: Tensor) -> Tensor:
        return self._pinv(y)


class Diagonalised(ClosedForm):
    r"""Third tier: :math:`A = U \operatorname{diag}(s) V^\top`, with fast maps for the factors.

    ``Vt`` gives an image's spectral coordinates, shaped like ``s``, and ``V`` goes back. Only the
    directions with ``s > 0`` need be there; the rest of the image is the null space.
    """

    def __init__(self, forward: Map, adjoint: Map, s: Tensor, *, Ut: Map, V: Map, Vt: Map) -> None:
        # Dividing by a smaller value than this would return rounding error, not image.
        smallest = (1e-10 if s.dtype == torch.float64 else 2e-5) * s.max()
        self.s = torch.where(s > smallest, s, 0)
        self.s_inv = torch.where(s > smallest, 1 / s, 0)
        self.Ut, self.V, self.Vt = Ut, V, Vt
        super().__init__(forward, adjoint, lambda y: V(self.s_inv * Ut(y)))


class OrthogonalRows(Diagonalised):
    r"""A map whose rows are orthogonal, so :math:`AA^\top` is diagonal and :math:`U = I`.

    Args:
        disjoint: No two rows even touch the same pixel, as with masks and averages.
    """

    def __init__(self, forward: Map, adjoint: Map, s: Tensor, *, disjoint: bool) -> None:
        self.disjoint = disjoint
        super().__init__(
            forward,
            adjoint,
            s,
            Ut=lambda y: y,
            V=lambda w: adjoint(self.s_inv * w),
            Vt=lambda x: self.s_inv * forward(x),
        )
