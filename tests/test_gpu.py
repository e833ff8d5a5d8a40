"""These need a CUDA GPU, and only the core's own dependencies short of pyvips."""

import pytest
import torch

import irkit
from irkit.metrics import psnr
from irkit.noise import START
from irkit.operators import BlockCS, Blur, Downsample, Grayscale, Mask, kernels, masks
from irkit.problem import Problem

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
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
    gpu.step(x_t, level, x_t)  # Libraries may wait while they set themselves up.
    torch.cuda.set_sync_debug_mode("error")
    try:
        z = gpu.noise(7)
        found = gpu.step(x_t, level, z)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert (
        psnr(found.cpu(), cpu.step(x_t.cpu(), level.to("cpu", torch.float32), z.cpu())).min() > 60
    )
