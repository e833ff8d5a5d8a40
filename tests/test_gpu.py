"""Restoring on a CUDA GPU."""

import copy

import pytest
import torch

import irkit
from irkit.api.registry import METHODS
from irkit.metrics import psnr
from irkit.operators import BlockCS, Blur, Downsample, Grayscale, Identity, Mask, kernels, masks
from irkit.priors import graphs
from irkit.problem import Problem
from irkit.spectral import GaussianModel
from irkit.utils.seeding import START, Noise
from irkit.utils.space import Space

pytestmark = pytest.mark.gpu
OPERATORS = [
    Downsample(4),
    Blur(kernels.motion(5), "circular"),
    Blur(torch.tensor([[0.8, 0.1], [0, 0.1]])),
    Grayscale() @ Mask(masks.text(48, 64)),
    BlockCS(0.25),
]
X = (torch.arange(48)[:, None] / 96 + (torch.arange(64) > 30) / 3).expand(2, 3, 48, 64)


@pytest.mark.parametrize("A", OPERATORS, ids=str)
def test_gpu_result_reproduces_y_and_returns_to_its_device(A):
    result = irkit.restore(A(X), A, noise=0, steps=10, device="cuda", progress=False)
    assert result.image.is_cpu
    assert (A(result.image) - A(X)).abs().max() <= 1e-5


@pytest.mark.parametrize("sigma_y", [0.0, 0.1])
@pytest.mark.parametrize("A", OPERATORS, ids=str)
def test_gpu_step_is_the_cpus_and_never_waits_for_the_host(A, sigma_y, tiny):
    def chain_on(device):
        problem = Problem.of(A(X.to(device)), A, sigma_y)
        return irkit.DDNM(steps=10).chain(tiny.prepared(problem.space, "float32"), problem)

    cpu, gpu = chain_on("cpu"), chain_on("cuda")
    x_t, level = gpu.noise(START), gpu.levels.to("cuda", torch.float32)[7]
    for _ in range(graphs.WARM_UP + 1):  # Libraries may wait while they set themselves up.
        gpu.step(x_t, level, x_t)
    torch.cuda.set_sync_debug_mode("error")
    try:
        z = gpu.noise(7)
        found = gpu.step(x_t, level, z)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert (
        psnr(found.cpu(), cpu.step(x_t.cpu(), level.to("cpu", torch.float32), z.cpu())).min() > 60
    )


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
@pytest.mark.parametrize("method", [*METHODS, "equs+"])
def test_from_the_same_noise_the_gpu_gives_the_cpus_image(method, precision, monkeypatch):
    draw = Noise.__call__

    def on_the_host(noise, index):
        twin = copy.copy(noise)
        twin.space = noise.space._replace(device=torch.device("cpu"))
        return draw(twin, index).to(noise.space.device)

    monkeypatch.setattr(Noise, "__call__", on_the_host)
    method += ":zeta=0.002" * (method == "dps")  # Its long steps would amplify rounding.
    A, settings = Downsample(4), {"method": method, "steps": 20, "noise": 0}
    cpu = irkit.restore(A(X), A, device="cpu", precision="float32", **settings).image
    gpu = irkit.restore(A(X), A, device="cuda", precision=precision, **settings).image
    assert psnr(gpu, cpu).min() > {"float32": 60, "bfloat16": 40}[precision]


def test_gpu_noise_is_standard_and_new_in_each_step_and_image():
    noise = Noise([0, 1], Space((3, 128, 128), device=torch.device("cuda")))
    draws = torch.cat([noise(k) for k in (START, 0, 1)]).flatten(1)
    assert (draws @ draws.T / draws.shape[1] - torch.eye(6).cuda()).abs().max() < 0.03
    assert torch.equal(noise(0), noise(0))


@pytest.mark.parametrize("method", ["ddnm", "fast", "equs+"])
def test_parallel_solver_agrees_on_the_gpu(method):
    A, settings = Downsample(4), {"method": method, "steps": 20, "precision": "float32"}
    images = (
        irkit.restore(A(X), A, solver=s, **settings).image for s in ("parallel", "sequential")
    )
    assert psnr(*images).min() > 50


def test_large_photo_goes_through_the_gpu_in_tiles():
    A, x = Downsample(2), X[0].repeat(1, 6, 6)
    result = irkit.restore(A(x), A, noise=0, tile=128, device="cuda")
    assert result.converged
    assert (A(result.image) - A(x)).abs().max() <= 1e-5


def test_large_measurement_may_lie_on_the_gpu():
    x, A = X[0].repeat(1, 12, 12).cuda(), Mask(masks.square(576, 768, 0.02))
    assert psnr(irkit.restore(A(x), A).image, x) > 30


def test_gaussian_model_follows_the_image_to_the_gpu():
    A, prior = Downsample(4), GaussianModel(Space((3, 48, 64)))
    assert psnr(irkit.restore(A(X), A, noise=0, prior=prior).image, X).min() > 18


@pytest.mark.parametrize("home", ["cpu", "cuda"])
@pytest.mark.parametrize(
    "A", [Identity(), Downsample(2), Blur(kernels.motion(9)), Mask(masks.text(96, 96))], ids=str
)
def test_real_noise_is_removed_as_well_as_on_the_cpu(A, home, tmp_path):
    x = irkit.sample_photo("astronaut")[:, 16:112, 64:160]
    irkit.save_image(irkit.degrade(x, A, noise=0.04), tmp_path / "noisy.jpg")
    y = irkit.load_image(tmp_path / "noisy.jpg").to(home)
    noise = irkit.estimate_noise(y, A.keep) if isinstance(A, Mask) else None
    gpu, cpu = (irkit.restore(y, A, noise=noise, device=d).image for d in ("cuda", "cpu"))
    assert gpu.device == y.device
    assert psnr(gpu.cpu(), x) > psnr(cpu.cpu(), x) - 0.3
