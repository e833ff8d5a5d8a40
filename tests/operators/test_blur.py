import numpy as np
import pytest
import scipy.ndimage
import torch

from irkit.operators import Blur, kernels
from irkit.operators.cg import least_squares
from irkit.operators.matrix import STEP_ITERATIONS
from irkit.utils.space import Space


@pytest.mark.parametrize("boundary", ["reflect", "zero", "circular"])
@pytest.mark.parametrize("size", [(5, 5), (4, 4), (1, 6)])
def test_impulse_gives_the_upright_kernel_at_the_documented_place(size, boundary, randn):
    kernel, (h, w) = randn(*size).abs(), size
    point = torch.zeros(1, 16, 16, dtype=torch.float64)
    point[0, 7, 9] = 1
    expected = torch.zeros_like(point)
    expected[0, 7 - h // 2 :, 9 - w // 2 :][:h, :w] = kernel
    torch.testing.assert_close(Blur(kernel, boundary)(point), expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize(
    ("kernel", "vertical", "horizontal"),
    [
        (kernels.gaussian(10, 5), 16, 16),
        (kernels.uniform(), 28, 28),
        (kernels.anisotropic(), 38, 28),
    ],
)
def test_papers_cutoff_removes_the_known_number_of_values(kernel, vertical, horizontal):
    s = Blur(kernel, "zero", cutoff=0.03).matrix(Space((3, 256, 256))).s
    assert (s[:, 0].count_nonzero(), s[0].count_nonzero()) == (256 - vertical, 256 - horizontal)


def test_circular_cutoff_acts_on_the_blur_itself():
    wave = torch.cos(torch.arange(16) * 2 * torch.pi * 7 / 16).expand(1, 4, 16)
    box = torch.tensor([[0.5, 0.5]])  # Its gain at this frequency is 0.195.
    assert Blur(box, "circular", cutoff=0.19)(wave).abs().max() > 0.1
    assert Blur(box, "circular", cutoff=0.2)(wave).abs().max() < 1e-6


def test_float32_copy_of_a_separable_kernel_keeps_its_svd():
    assert hasattr(Blur(kernels.gaussian(3).float()).matrix(Space((1, 32, 32))), "s")


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("size", [6, 21, 61])
def test_motion_kernel_is_a_centred_distribution(size, seed):
    kernel, offsets = kernels.motion(size, seed=seed), torch.arange(size).double() - size // 2
    assert kernel.min() >= 0
    assert kernel.sum() == pytest.approx(1)
    assert abs(kernel.sum(0) @ offsets) + abs(kernel.sum(1) @ offsets) < 1e-9
    assert not kernel.equal(kernels.motion(size, seed=seed + 1))


def test_gaussian_has_the_deviation_asked_for():
    taps = kernels.gaussian(2.5).sum(0)
    offsets = torch.arange(len(taps)).double() - len(taps) // 2
    assert (taps @ offsets**2).sqrt() == pytest.approx(2.5, rel=1e-3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((torch.ones(1, 3, 3),), r"\(1, 3, 3\).*2-D"),
        ((torch.zeros(3, 3),), "all zero"),
        ((torch.full((3, 3), torch.nan),), "NaN"),
        ((torch.ones(3, 3), "wrap"), "'wrap'.*'circular'"),
        ((torch.eye(3), "reflect", 0.03), "not separable"),
    ],
)
def test_bad_blur_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        Blur(*arguments)


@pytest.mark.parametrize("boundary", ["reflect", "zero"])
def test_large_image_is_blurred_alike_with_no_svd(boundary, randn, monkeypatch):
    x, A = randn(1, 9, 520), Blur(kernels.anisotropic(size=4), boundary)
    with monkeypatch.context() as patch:
        patch.setattr(torch.linalg, "svd", None)
        found = A(x)
    torch.testing.assert_close(found, A.matrix(A.space_behind(x))(x))


SHAPE = (1, 24, 28)
# With a zero boundary, this loses one row of the image and leaves one of y black.
SHIFTING = torch.tensor([[0, 0.2, 0.1], [0.3, 1, 0], *[[0, 0, 0]] * 3])


def blur_and_dense(kernel, boundary):
    pixels = np.eye(24 * 28).reshape(-1, *SHAPE[1:])
    mode = {"reflect": "reflect", "zero": "constant"}[boundary]
    columns = scipy.ndimage.convolve(pixels, kernel[None].double().numpy(), mode=mode)
    dense = torch.from_numpy(columns).flatten(1).T
    return Blur(kernel, boundary).matrix(Space(SHAPE, torch.float64)), dense


@pytest.mark.parametrize("boundary", ["reflect", "zero"])
def test_solve_is_closer_than_plain_iterations_and_tends_to_the_truth(boundary, randn):
    A, M = blur_and_dense(kernels.motion(9), boundary)
    y, rho = A(randn(2, *SHAPE)), torch.tensor([1e-3, 1e-2]).double().view(2, 1, 1, 1)
    gram = M @ M.T + rho[:, 0] * torch.eye(len(M))
    truth = (torch.linalg.solve(gram, y.flatten(1)) @ M).view(y.shape)
    plain = least_squares(A, A.adjoint, y, iterations=STEP_ITERATIONS, damping=rho)
    assert (A.solve(y, rho) - truth).norm() < (plain - truth).norm()
    assert A.iterations < STEP_ITERATIONS
    A.iterations = 300
    torch.testing.assert_close(A.solve(y, rho), truth)


@pytest.mark.parametrize("boundary", ["reflect", "zero"])
def test_solve_is_differentiable_in_y_and_rho(boundary, randn):
    A = Blur(kernels.motion(5), boundary).matrix(Space((1, 6, 7), torch.float64))
    y, rho = randn(2, 1, 6, 7).requires_grad_(), (0.1 * randn(2, 1, 1, 1).abs()).requires_grad_()
    assert torch.autograd.gradcheck(A.solve, (y, rho), fast_mode=True)
    assert torch.autograd.gradcheck(A.solve, (y,), fast_mode=True)
    gradients = torch.autograd.grad(A.solve(0 * y, rho).sum(), (y, rho))
    assert all(gradient.isfinite().all() for gradient in gradients)


def test_singular_blur_gives_the_shortest_best_fit_to_what_no_image_explains(randn):
    A, M = blur_and_dense(SHIFTING, "zero")
    y = randn(1, *SHAPE)
    truth = torch.linalg.pinv(M, rtol=1e-10) @ y.flatten()
    assert (M @ truth - y.flatten()).norm() > 1
    for enough in 0.0, 1e-5:
        torch.testing.assert_close(A.pinv(y, enough).flatten(), truth)


@pytest.mark.parametrize("boundary", ["reflect", "zero"])
def test_pinv_that_stops_early_fits_y_and_adds_nothing_unseen(boundary, randn):
    A, M = blur_and_dense(kernels.motion(9), boundary)
    y = A(0.01 * randn(2, *SHAPE))
    x = A.pinv(y, 1e-5).flatten(1)
    assert (x @ M.T - y.flatten(1)).abs().max() <= 1e-5
    torch.testing.assert_close(x @ torch.linalg.pinv(M, rtol=1e-12) @ M, x)
