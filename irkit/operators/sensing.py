"""Compressed sensing: an orthogonal transform, of which only a fraction is kept.

The measurement has the image's shape, with zeros in place of the coefficients that were not
taken. So it says how large its image was, whatever the size.
"""

from functools import lru_cache
from itertools import product

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from irkit.operators import masks
from irkit.operators.base import Operator
from irkit.operators.matrix import Matrix, OrthogonalRows
from irkit.utils.checks import number, whole_number
from irkit.utils.space import Space

BLOCK = 32
FACTOR = 16  # The side of the Hadamard matrices that a long transform is factored into.


class Sensing(Operator):
    """Keeps the fraction ``ratio`` of the coefficients. ``seed`` fixes the matrix for good."""

    picture = False

    def __init__(self, ratio: float, seed: int = 0) -> None:
        self.ratio = number("ratio", ratio, 0, 1, above=True)
        self.seed = whole_number("seed", seed, 0, 2**32 - 1)
        super().__init__(ratio=self.ratio, seed=self.seed)


class BlockCS(Sensing):
    """Multiply each 32×32 block of each channel by the same random orthonormal rows.

    A block of ``n`` pixels gives ``⌊n · ratio⌋`` numbers, and at least one; they fill it in reading
    order. Blocks cut short by the image's edge have a smaller matrix of their own.
    """

    def _build(self, space: Space) -> Matrix:
        regions, taken = [], torch.zeros(space.shape[1:])
        for (rows, h), (columns, w) in product(*map(_spans, space.shape[1:])):
            count = max(1, int(h * w * self.ratio))
            Q = space.adopt(_orthonormal_rows(count, h * w, self.seed))
            regions.append(((..., rows, columns), h, w, Q, Q.T.contiguous()))
            _blocks(taken[rows, columns], h, w).copy_((torch.arange(h * w) < count).view(h, w))

        def transform(source: Tensor, *, back: bool) -> Tensor:
            result = source.new_empty(source.shape)
            for region, h, w, Q, Qt in regions:
                flat = _blocks(source[region], h, w).flatten(-2)
                if back:
                    flat = _linear(flat[..., : len(Q)], Qt)
                else:
                    flat = F.pad(_linear(flat, Q), (0, h * w - len(Q)))
                _blocks(result[region], h, w).copy_(flat.unflatten(-1, (h, w)))
            return result

        return OrthogonalRows(
            forward=lambda x: transform(x, back=False),
            adjoint=lambda y: transform(y, back=True),
            s=space.adopt(taken),
            disjoint=False,
            flat=True,
        )


class WalshHadamard(Sensing):
    """Keep a random subset of each flattened channel's orthonormal Walsh-Hadamard transform.

    A pixel count that is no power of two is split into such powers, largest first, and each piece
    is transformed by itself.
    """

    def _build(self, space: Space) -> Matrix:
        height, width = space.shape[1:]
        count = height * width
        taken = space.adopt(masks.random(height, width, 1 - self.ratio, self.seed))
        pieces = [1 << bit for bit in reversed(range(count.bit_length())) if count >> bit & 1]
        H = torch.ones(1, 1, dtype=torch.float64)
        while len(H) < FACTOR:
            H = torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]], dtype=H.dtype), H)
        H = space.adopt(H)

        def transform(x: Tensor) -> Tensor:  # It is its own inverse.
            parts = [_hadamard(part, H) for part in x.flatten(-2).split(pieces, -1)]
            return (torch.cat(parts, -1) if len(parts) > 1 else parts[0]).view(x.shape)

        return OrthogonalRows(
            lambda x: taken * transform(x),
            lambda y: transform(taken * y),
            taken,
            disjoint=False,
            flat=True,
        )


def _hadamard(x: Tensor, H: Tensor) -> Tensor:
    """The transform of the last axis, a Kronecker product applied one small factor at a time."""
    left = x.shape[-1]
    while left > 1:
        n = min(left, FACTOR)
        x = (x.unflatten(-1, (n, -1)).mT @ (H[:n, :n] * n**-0.5)).flatten(-2)
        left //= n
    return x


def _linear(x: Tensor, W: Tensor) -> Tensor:
    """``x @ W.T``."""
    if not (x.is_cpu and x.dtype == torch.float32):
        return x @ W.T
    # A strided convolution goes to oneDNN, which on AMD processors is twice as fast as the matrix
    # product. The stride is along an axis of length 1.
    row = x.reshape(1, 1, -1, x.shape[-1]).contiguous().permute(0, 3, 1, 2)
    return F.conv2d(row, W[..., None, None], stride=(2, 1))[0, :, 0].T.reshape(*x.shape[:-1], -1)


def _spans(size: int) -> list[tuple[slice, int]]:
    """Where the whole blocks of one axis lie, then the short one; each with its length."""
    whole = size - size % BLOCK
    spans = [(slice(0, whole), BLOCK), (slice(whole, size), size - whole)]
    return [(span, length) for span, length in spans if span.stop > span.start]


def _blocks(x: Tensor, h: int, w: int) -> Tensor:
    """A view of ``x`` as ``(..., rows of blocks, columns of blocks, h, w)``."""
    return x.unflatten(-1, (-1, w)).unflatten(-3, (-1, h)).transpose(-3, -2)


@lru_cache(maxsize=4)
def _orthonormal_rows(count: int, length: int, seed: int) -> Tensor:
    # RandomState's stream is frozen, and fixing the signs makes QR unique: stored measurements
    # rely on both.
    gaussian = np.random.RandomState(seed).standard_normal((count, length))
    Q, R = torch.linalg.qr(torch.from_numpy(gaussian).T)
    return (Q * R.diagonal().sign()).T.contiguous()
