"""Every operator against a dense matrix that NumPy and SciPy build from its definition.

A new operator adds one entry to OPERATORS.
"""

import math
import pickle
import weakref

import numpy as np
import pytest
import scipy.linalg
import scipy.ndimage
import torch
import torch.nn.functional as F

from irkit import operators as ops
from irkit.operators import kernels, masks
from irkit.operators.matrix import ClosedForm, Diagonalised, Matrix
from irkit.utils.space import Space

RANDOM = np.random.default_rng(0)
LOPSIDED, EVEN = RANDOM.random((5, 5)), RANDOM.random((4, 4))
LOPSIDED[2, 2] = EVEN[2, 2] = 15  # Keeps the blur well conditioned.
SKEWED = np.outer([0.1, 0.7, 0.2], [0.05, 0.1, 0.6, 0.25])
PROJECTION = RANDOM.standard_normal((4, 3))
MODES = {"reflect": "reflect", "zero": "constant", "circular": "wrap"}


def keys(d):
    d, a = abs(d), -0.5
    if d <= 1:
        return (a + 2) * d**3 - (a + 3) * d**2 + 1
    return a * d**3 - 5 * a * d**2 + 8 * a * d - 4 * a if d < 2 else 0


def bicubic(r):
    def rows(x):
        padded = np.pad(x, [(4 * r, 4 * r), (0, 0)], "symmetric")
        centres = (np.arange(math.ceil(len(x) / r)) + 0.5) * r - 0.5 + 4 * r
        w = np.array([[keys((i - c) / r) for i in range(len(padded))] for c in centres])
        return w @ padded / w.sum(1, keepdims=True)

    def truth(x):
        A_v, A_h = rows(np.eye(x.shape[-2])), rows(np.eye(x.shape[-1]))
        return A_v @ x @ A_h.T

    return ops.Downsample(r), truth


def average(r):
    def truth(x):
        tops, lefts = range(0, x.shape[-2], r), range(0, x.shape[-1], r)
        cells = [[x[..., i : i + r, j : j + r].mean((-2, -1)) for j in lefts] for i in tops]
        return np.moveaxis(np.array(cells), (0, 1), (-2, -1))

    return ops.Downsample(r, "average"), truth


def blur(kernel, boundary="reflect"):
    kernel = np.asarray(kernel)

    def truth(x):  # NumPy pads, since SciPy's own modes stop short of a large kernel.
        h, w = kernel.shape
        mode = {"reflect": "symmetric", "zero": "constant", "circular": "wrap"}[boundary]
        padded = np.pad(x, [(0, 0), (0, 0), (h, h), (w, w)], mode)
        return scipy.ndimage.convolve(padded, kernel[None, None])[..., h:-h, w:-w]

    return ops.Blur(torch.from_numpy(kernel), boundary), truth


def cut_blur(vertical, horizontal, cutoff):
    def axis(taps, size):
        U, s, Vt = np.linalg.svd(scipy.ndimage.convolve1d(np.eye(size), taps, 0, mode="constant"))
        return U * np.where(s < cutoff, 0, s) @ Vt

    A = ops.Blur(torch.from_numpy(np.outer(vertical, horizontal)), "zero", cutoff)
    return A, lambda x: axis(vertical, x.shape[-2]) @ x @ axis(horizontal, x.shape[-1]).T


def mask(keep):
    return ops.Mask(keep), lambda x: x * keep.numpy()


def grey():
    return ops.Grayscale(), lambda x: x.mean(1, keepdims=True)


def block_cs(ratio):
    def truth(x):
        y = np.zeros_like(x)
        for i in range(0, x.shape[-2], 32):
            for j in range(0, x.shape[-1], 32):
                block = x[..., i : i + 32, j : j + 32]
                n = block[0, 0].size
                G = np.random.RandomState(3).standard_normal((max(1, int(n * ratio)), n))
                Q = np.linalg.solve(np.linalg.cholesky(G @ G.T), G)  # Gram-Schmidt.
                taken = block.reshape(*x.shape[:2], n) @ Q.T
                filled = np.pad(taken, [(0, 0), (0, 0), (0, n - len(Q))])
                y[..., i : i + 32, j : j + 32] = filled.reshape(block.shape)
        return y

    return ops.BlockCS(ratio, seed=3), truth


def hadamard(ratio):
    def truth(x):
        n = x[0, 0].size
        powers = [2**b for b in range(20, -1, -1) if n & 2**b]
        H = scipy.linalg.block_diag(*(scipy.linalg.hadamard(p) / p**0.5 for p in powers))
        taken = np.random.RandomState(3).permutation(n) >= int((1 - ratio) * n)
        return (x.reshape(*x.shape[:2], n) @ H * taken).reshape(x.shape)

    return ops.WalshHadamard(ratio, seed=3), truth


def then(*parts):
    A = parts[0][0]
    for B, _ in parts[1:]:
        A = B @ A

    def truth(x):
        for _, function in parts:
            x = function(x)
        return x

    return A, truth


def flat_function():
    def forward(x):
        return torch.einsum("mc,bchw->bmw", torch.from_numpy(PROJECTION).to(x), x).flatten(1)

    def truth(x):
        return np.einsum("mc,bchw->bmw", PROJECTION, x).reshape(len(x), -1)

    return ops.Function(forward), truth


def function_with_pinv():
    def pinv(y):
        return F.pad(y, (0, 0, 1, 0)) / 3

    return ops.Function(lambda x: 3 * x[..., 1:, :], pinv=pinv), lambda x: 3 * x[..., 1:, :]


def half(h, w):
    return masks.random(math.ceil(h / 2), math.ceil(w / 2), 0.3)


D = Diagonalised
OPERATORS = {
    **{f"bicubic-{r}": (D, lambda h, w, r=r: bicubic(r)) for r in (2, 3, 4, 8, 16)},
    **{f"average-{r}": (D, lambda h, w, r=r: average(r)) for r in (2, 3, 4, 8, 16)},
    "gaussian": (D, lambda h, w: blur(kernels.gaussian(0.7))),
    "gaussian-papers": (D, lambda h, w: blur(kernels.gaussian(10, 5), "zero")),
    "uniform": (D, lambda h, w: blur(kernels.uniform(), "zero")),
    "anisotropic": (D, lambda h, w: blur(kernels.anisotropic(), "zero")),
    "cutoff": (D, lambda h, w: cut_blur(np.full(5, 0.2), np.array([0.25, 0.5, 0.25]), 0.03)),
    "motion": (D, lambda h, w: blur(kernels.motion(7), "circular")),
    "box-2": (D, lambda h, w: blur([[0.5, 0.5]], "circular")),
    **{f"skewed-{b}": (D, lambda h, w, b=b: blur(SKEWED, b)) for b in MODES},
    "lopsided-circular": (D, lambda h, w: blur(LOPSIDED, "circular")),
    "lopsided-reflect": (Matrix, lambda h, w: blur(LOPSIDED)),
    "lopsided-zero": (Matrix, lambda h, w: blur(LOPSIDED, "zero")),
    "even-circular": (D, lambda h, w: blur(EVEN, "circular")),
    "even-reflect": (Matrix, lambda h, w: blur(EVEN)),
    **{
        name: (D, lambda h, w, name=name: mask(getattr(masks, name)(h, w)))
        for name in ("text", "stripe", "square", "circle", "random")
    },
    "identity": (D, lambda h, w: (ops.Identity(), lambda x: x)),
    "grey": (D, lambda h, w: grey()),
    "block-cs": (D, lambda h, w: block_cs(0.25)),
    "hadamard": (D, lambda h, w: hadamard(0.5)),
    "old-photo": (D, lambda h, w: then(mask(masks.random(h, w)), grey(), average(2))),
    "scratched-scan": (D, lambda h, w: then(grey(), average(2), mask(half(h, w)))),
    "cs-then-grey": (D, lambda h, w: then(hadamard(0.5), grey())),
    "mask-then-cs": (Matrix, lambda h, w: then(mask(masks.square(h, w)), block_cs(0.25))),
    "blur-then-mask": (Matrix, lambda h, w: then(blur(SKEWED), mask(masks.random(h, w)))),
    "function": (Matrix, lambda h, w: flat_function()),
    "function-with-pinv": (ClosedForm, lambda h, w: function_with_pinv()),
}
# Not square, so swapped axes cannot pass by luck; odd and prime; wider than a block of CS.
SHAPES = [(3, 8, 12), (3, 7, 5), (3, 2, 37)]


def close(found, expected, tolerance=1e-10):
    expected = torch.as_tensor(expected)
    atol = tolerance * max(1.0, float(expected.abs().max()))
    torch.testing.assert_close(found.reshape(expected.shape), expected, rtol=0, atol=atol)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("name", OPERATORS)
def test_operator_is_its_dense_matrix(name, shape, randn):
    tier, make = OPERATORS[name]
    A, truth = make(*shape[1:])
    n = math.prod(shape)
    columns = truth(np.eye(n).reshape(n, *shape))
    dense = torch.from_numpy(columns.reshape(n, -1).T.copy())
    x, y = randn(2, *shape), randn(2, *columns.shape[1:])  # This y need not be in A's range.
    before = x.clone(), y.clone()

    assert A(x).shape == y.shape
    close(A(x), x.flatten(1) @ dense.T)
    close(A.adjoint(y, shape), y.flatten(1) @ dense)
    pinv = torch.linalg.pinv(dense, rtol=1e-10)
    rounding = 1e-10 + 1e-15 * torch.linalg.matrix_norm(pinv, 2) * torch.linalg.matrix_norm(
        dense, 2
    )
    close(A.pinv(y, shape), y.flatten(1) @ pinv.T, rounding)  # It grows with the condition number.

    close(A(x[1]), A(x)[1])
    close(A.pinv(y[1], shape), A.pinv(y, shape)[1], 1e-8)
    close(A(x.float()).double(), A(x), 1e-5)
    assert A(x).data_ptr() != x.data_ptr()
    assert x.equal(before[0])
    assert y.equal(before[1])
    ops.check_operator(A, shape, dtype=torch.float64)

    matrix = A.matrix(Space(shape, torch.float64))
    assert isinstance(matrix, tier)
    close(matrix(torch.stack([x, -x]))[1], -A(x))
    if tier is Diagonalised:  # Any function of the singular values, such as their fourth power.
        gram = dense.T @ dense
        close(matrix.V(matrix.s**4 * matrix.Vt(x)), x.flatten(1) @ gram @ gram)
        close(matrix.V(matrix.s * matrix.Ut(y)), y.flatten(1) @ dense)


@pytest.mark.parametrize("name", OPERATORS)
def test_gradient_through_operator_is_its_adjoint(name, randn):
    A, x = OPERATORS[name][1](8, 12)[0], randn(2, 3, 8, 12).requires_grad_()
    with torch.inference_mode():  # What is cached here must not get in autograd's way.
        y = randn(*A(x).shape)
    y = y.clone()
    close(torch.autograd.grad(A(x), x, y)[0], A.adjoint(y, (3, 8, 12)))


@pytest.mark.parametrize("name", [name for name in OPERATORS if "function" not in name])
def test_operator_survives_pickling_after_use(name, randn):
    A, x = OPERATORS[name][1](8, 12)[0], randn(3, 8, 12)
    y = A(x)
    assert pickle.loads(pickle.dumps(A))(x).equal(y)


@pytest.mark.parametrize("name", OPERATORS)
def test_matrix_is_freed_with_its_operator(name, randn):
    """A large photo makes one for each tile, and the garbage collector runs too seldom for that."""
    A, space = OPERATORS[name][1](8, 12)[0], Space((3, 8, 12), torch.float64)
    A.pinv(A(randn(3, 8, 12)), space.shape)
    matrix = weakref.ref(A.matrix(space))
    del A
    assert matrix() is None


def test_block_cs_with_whole_and_short_blocks(randn):
    A, truth = block_cs(0.5)
    x = randn(1, 2, 70, 65)
    close(A(x), truth(x.numpy()))
    close(A(A.pinv(A(x))), A(x))


def test_hadamard_longer_than_two_factors(randn):
    A, truth = hadamard(0.25)
    x = randn(1, 1, 32, 64)
    close(A(x), truth(x.numpy()))


def test_chaining_the_pseudo_inverses_is_wrong_for_blur_then_mask(randn):
    B, M = ops.Blur(torch.from_numpy(SKEWED)), ops.Mask(masks.random(8, 8))
    y = (M @ B)(randn(1, 8, 8))
    assert (M @ B).pinv(y).norm() < 0.99 * B.pinv(M.pinv(y)).norm()


@pytest.mark.parametrize("make", [block_cs, hadamard])
def test_sensing_in_float32_is_its_definition_with_its_gradient(make, randn):
    (A, truth), x, y = make(0.25), randn(2, 3, 64, 66), randn(2, 3, 64, 66)
    if make is hadamard:  # SciPy's matrix grows with the square.
        x, y = x[..., :16, :33], y[..., :16, :33]
    single = x.float().requires_grad_()
    close(A(single).double(), truth(x.numpy()), 1e-5)
    close(A.adjoint(y.float()).double(), A.adjoint(y), 1e-5)
    close(torch.autograd.grad(A(single), single, y.float())[0].double(), A.adjoint(y), 1e-5)
