"""The quantisation that JPEG has left in a picture.

JPEG rounds the DCT coefficients of each 8 × 8 block of luma to multiples of a table's steps, and
the decoded pixels still show it. So the table is read from them, which also serves a JPEG that was
turned, cropped, loaded as a tensor, or saved again as PNG.

References:
    After Fan and de Queiroz (2003), Identification of bitmap compression history.
"""

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from irkit.utils.colour import luma

BLOCK = 8
ROUNDING = 0.6  # How far rounding the pixels moves a coefficient, on the scale of 255.
EVIDENCE = 12.0  # The least log-likelihood ratio for a step.

_index = torch.arange(BLOCK, dtype=torch.float64)
DCT = F.normalize(torch.cos(math.pi * _index[:, None] * (_index + 0.5) / BLOCK))


class Quantisation(NamedTuple):
    """A JPEG's table for luma, and where its blocks lie.

    Attributes:
        steps: ``(8, 8)``, on [0, 1]. A step that left no trace is infinite.
        corner: The row and the column, from 0 to 7, at which a block starts.
    """

    steps: Tensor
    corner: tuple[int, int]


def block_dct(x: Tensor) -> Tensor:
    """From whole blocks ``(..., H, W)`` to their coefficients ``(..., H / 8, W / 8, 8, 8)``."""
    blocks = x.unfold(-2, BLOCK, BLOCK).unfold(-2, BLOCK, BLOCK)
    return (blocks.flatten(-2) @ torch.kron(DCT, DCT).to(x).T).view(blocks.shape)


def inverse_block_dct(coefficients: Tensor) -> Tensor:
    blocks = coefficients.flatten(-2) @ torch.kron(DCT, DCT).to(coefficients)
    return blocks.view(coefficients.shape).transpose(-3, -2).flatten(-2).flatten(-3, -2)


def find_quantisation(patches: Tensor) -> Quantisation | None:
    """The quantisation of the ``patches``, ``(P, C, H, W)``, which start at multiples of 8."""
    if min(patches.shape[-2:]) < 2 * BLOCK:
        return None
    grey = 255 * luma(patches).float() - 128
    top, left = _corner(grey)
    # Clipping, after decoding, has moved the coefficients of a block.
    clipped = ((patches <= 0) | (patches >= 1)).any(1, keepdim=True)[..., top:, left:]
    intact = F.max_pool2d(clipped.float(), BLOCK) == 0
    coefficients = block_dct(grey[..., top:, left:])[intact].flatten(1)

    values, steps = torch.arange(1025.0), torch.arange(3.0, 256)
    rounded = coefficients.abs().round().clamp(max=1024).long()
    counts = torch.stack([column.bincount(minlength=len(values)) for column in rounded.T])
    # How much likelier each value is under each step than under none. One in ten may stray.
    distance = (values[:, None] + steps / 2) % steps - steps / 2
    peak = (-0.5 * (distance / ROUNDING) ** 2).exp() / (ROUNDING * math.sqrt(2 * math.pi))
    odds = (0.9 * steps * peak + 0.1).log()
    # Zero is a multiple of any step, and a clean picture repeats values, so counts are damped.
    evidence, best = (counts[:, 3:].float().sqrt() @ odds[3:]).max(1)
    found = evidence > EVIDENCE / 2
    if (evidence > EVIDENCE).sum() < 3:
        return None
    return Quantisation((steps[best] / 255).where(found, math.inf).view(BLOCK, BLOCK), (top, left))


def _corner(grey: Tensor) -> tuple[int, int]:
    """Where blocks start: there, far more coefficients are zero than anywhere else."""
    busiest = grey[grey.diff().abs().mean((1, 2, 3)).argsort(descending=True)[:6]]
    coefficients = F.conv2d(busiest, torch.kron(DCT, DCT).view(-1, 1, BLOCK, BLOCK).to(grey))
    zeros = (coefficients.abs() < ROUNDING).sum((0, 1)).float()
    by_corner = zeros.unfold(0, BLOCK, BLOCK).unfold(1, BLOCK, BLOCK).mean((0, 1))
    return divmod(int(by_corner.argmax()), BLOCK)
