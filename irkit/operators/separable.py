"""Operators that act on rows and columns apart: two small SVDs give the whole one."""

import torch
from torch import Tensor

from irkit.operators.matrix import Diagonalised, relative_cutoff
from irkit.utils.space import Space

MAX_SIDE = 8192  # The SVD of one axis takes time cubic in its length.


def source_index(position: Tensor, size: int) -> Tensor:
    """The pixel that lies at ``position`` if the image is mirrored: ``b a | a b c | c b``."""
    position = position % (2 * size)
    return torch.minimum(position, 2 * size - 1 - position)


def axis_matrix(positions: Tensor, weights: Tensor, size: int, boundary: str) -> Tensor:
    """The matrix whose row ``i`` sums ``weights`` times the pixels at ``positions[i]``."""
    if size > MAX_SIDE:
        raise ValueError(
            f"The image has a side of {size} pixels, past the limit of {MAX_SIDE} for bicubic "
            "reduction and separable blur of a whole image. Work on a crop."
        )
    weights = weights.double().expand(positions.shape)
    if boundary == "zero":
        weights = weights * ((positions >= 0) & (positions < size))
    matrix = torch.zeros(len(positions), size, dtype=torch.float64)
    return matrix.scatter_add_(1, source_index(positions, size), weights)


def separable(A_v: Tensor, A_h: Tensor, space: Space, cutoff: float = 0.0) -> Diagonalised:
    r"""The map :math:`Y = A_v X A_h^\top` on each channel.

    Singular values of either axis that lie below ``cutoff`` are set to zero, in :math:`A` too.
    """
    vertical = _factors(A_v, cutoff, space)
    horizontal = vertical if A_v.equal(A_h) else _factors(A_h, cutoff, space)
    (A_v, U_v, s_v, Vt_v), (A_h, U_h, s_h, Vt_h) = vertical, horizontal
    return Diagonalised(
        forward=lambda x: A_v @ (x @ A_h.T),
        adjoint=lambda y: A_v.T @ y @ A_h,
        s=torch.outer(s_v, s_h),
        Ut=lambda y: U_v.T @ y @ U_h,
        V=lambda w: Vt_v.T @ w @ Vt_h,
        Vt=lambda x: Vt_v @ (x @ Vt_h.T),
    )


def _factors(A: Tensor, cutoff: float, space: Space) -> list[Tensor]:
    U, s, Vt = _svd(A)
    if cutoff:
        s = s * (s >= cutoff)
        A = U * s @ Vt
    rank = max(1, int((s > relative_cutoff(space.dtype) * s[0]).sum()))  # The rest is never used.
    return [space.adopt(factor) for factor in (A, U[:, :rank], s[:rank], Vt[:rank])]


def _svd(A: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """A symmetric kernel gives a symmetric matrix, whose eigenvectors take half the time."""
    if len(A) != A.shape[1] or (A - A.T).abs().max() > 1e-15 * A.abs().max():
        U, s, Vt = torch.linalg.svd(A, full_matrices=False)
        return U, s, Vt
    values, V = torch.linalg.eigh(A)
    s, order = values.abs().sort(descending=True)
    return torch.where(values < 0, -V, V)[:, order], s, V.T[order]
