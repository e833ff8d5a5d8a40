"""Degradations ``y = A(x)``, each with an adjoint and a pseudo-inverse, at any image size."""

from irkit.operators import kernels, masks
from irkit.operators.base import Composition, Operator
from irkit.operators.blur import Blur
from irkit.operators.contract import check_operator
from irkit.operators.downsample import Downsample
from irkit.operators.function import Function, Nonlinear
from irkit.operators.pixelwise import Grayscale, Identity, Mask
from irkit.operators.sensing import BlockCS, WalshHadamard

__all__ = [
    "BlockCS",
    "Blur",
    "Composition",
    "Downsample",
    "Function",
    "Grayscale",
    "Identity",
    "Mask",
    "Nonlinear",
    "Operator",
    "WalshHadamard",
    "check_operator",
    "kernels",
    "masks",
]
