import pytest
import torch
from scipy import ndimage

import irkit
from irkit.api.canvas import on_canvas
from irkit.metrics import psnr
from irkit.operators import Blur, kernels
from irkit.spectral import GaussianModel
from irkit.utils.space import Space


def test_margin_is_the_gaussian_models_conditional_mean(randn, monkeypatch):
    monkeypatch.setattr("irkit.api.canvas.ITERATIONS", 200)
    y, kernel = 0.1 * randn(1, 1, 5, 6), torch.tensor([[0.5, 0.2], [0, 0.3]]).double()
    y -= y.mean()
    canvas = on_canvas(y, kernel, y.new_tensor(0.05))[0]
    model = GaussianModel(Space(tuple(canvas.shape), torch.float64))
    identity = torch.eye(canvas.numel(), dtype=torch.float64)
    root = Blur(kernel, "circular")(
        model.filter(identity.view(-1, *canvas.shape), model.S.sqrt() / 2)
    )
    covariance = root.flatten(1).T @ root.flatten(1) + 0.05**2 * identity
    inside = torch.zeros_like(canvas, dtype=torch.bool)
    inside[:, :5, :6] = True
    inside = inside.flatten()
    expected = covariance[:, inside] @ torch.linalg.solve(
        covariance[inside][:, inside], y.flatten()
    )
    torch.testing.assert_close(canvas.flatten(), expected, atol=1e-6, rtol=0)


@pytest.mark.parametrize("noise", [None, 0.01])
@pytest.mark.parametrize(
    "kernel", [torch.ones(1, 15) / 15, kernels.motion(15)], ids=["streak", "shake"]
)
def test_light_from_outside_the_frame_leaves_no_ghosts(kernel, noise):
    scene = irkit.sample_photo("astronaut")[:, 32:176, 32:176]
    blurred = torch.from_numpy(ndimage.convolve(scene, kernel[None]))
    x, y = (v[:, 16:-16, 16:-16] for v in (scene, (blurred * 255).round() / 255))
    unknown, mirrored = (
        irkit.restore(y, A, noise=noise).image for A in (Blur(kernel), Blur(kernel, "reflect"))
    )
    assert psnr(unknown, x) > max(psnr(mirrored, x) + 1, psnr(y, x) + 5)


def test_canvas_gives_any_kernel_the_svd_that_ddrm_needs(photo):
    A = Blur(kernels.motion(7))
    y = irkit.degrade(photo, A, noise=0.01)
    assert psnr(irkit.restore(y, A, noise=0.01, method="ddrm").image, photo) > psnr(y, photo) + 2
