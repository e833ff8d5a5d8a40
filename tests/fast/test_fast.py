import pytest
import torch

import irkit
from irkit import Fast
from irkit.fast.wiener import Wiener
from irkit.metrics import psnr
from irkit.operators import BlockCS, Blur, Downsample, Grayscale, Mask, kernels, masks
from irkit.problem import Problem

SHAPE = (3, 4, 6)
UNITS = torch.eye(72, dtype=torch.float64).view(72, *SHAPE)


@pytest.mark.parametrize("sigma_y", [0.0, 0.1])
@pytest.mark.parametrize(
    "A", [Mask(masks.random(4, 6)), Downsample(2, "average"), BlockCS(0.25), Downsample(2)], ids=str
)
def test_update_is_the_gaussian_posterior_mean(A, sigma_y, randn):
    r = A(randn(2, *SHAPE))
    wiener = Wiener(Problem.of(r, A, sigma_y))
    gain = wiener.model.covariance(0.2)
    C, M = wiener.model.filter(UNITS, gain).flatten(1), A(UNITS).flatten(1).T
    K = M @ C @ M.T + sigma_y**2 * torch.eye(len(M), dtype=M.dtype)
    expected = r.flatten(1) @ (C @ M.T @ torch.linalg.pinv(K, hermitian=True)).T
    found, explained = wiener.update(r, gain, sigma_y, iterations=200)
    torch.testing.assert_close(explained, A(found))
    torch.testing.assert_close(found.flatten(1), expected, atol=1e-5, rtol=0)


def test_opposite_edges_are_no_neighbours():
    x = torch.zeros(1, 3, 64, 64)
    x[..., 32, 0] = 1
    model = Wiener(Problem.of(x, Mask(torch.ones(64, 64)))).model
    spread = model.filter(x, model.covariance(0.3))[0, 0, 32]
    assert spread[-1].abs() < 0.02 * spread[1]


def test_step_meets_the_measurement_and_moves_the_null_space(tiny, photo):
    A = Mask(masks.random(48, 64))
    problem, x0 = Problem.of(A(photo[None]), A), 0 * photo[None]
    chain = Fast().chain(tiny, problem)
    corrected = chain.step.rule.guide(x0, chain.levels[0])
    torch.testing.assert_close(A(corrected), problem.y)
    assert psnr(corrected, photo[None]) > psnr(A(photo), photo) + 6


@pytest.mark.parametrize(
    ("A", "noise", "steps", "wide"),
    [
        (Downsample(4), 0, 10, False),
        (Downsample(4), 0.02, 10, False),
        (Downsample(4), 0.05, 20, False),
        (Mask(masks.text(128, 128)), 0, 10, False),
        (BlockCS(0.25), 0, 10, False),
        (Mask(masks.square(128, 128, 0.5)), 0, 20, True),
        (Grayscale(), 0, 20, True),
    ],
    ids=str,
)
def test_plan_follows_the_problem(A, noise, steps, wide, tiny):
    problem = Problem.of(A(torch.zeros(1, 3, 128, 128)), A, 2 * noise)
    plan = Fast().planned(tiny, problem)
    assert (plan.steps, plan.first > 2) == (steps, wide)
    assert Fast(steps=7, first=0.3).planned(tiny, problem).levels(tiny.schedule).t[0] < 100


@pytest.mark.parametrize(
    ("A", "noise"),
    [
        (Downsample(4), 0),
        (Mask(masks.text(48, 64)), 0),
        (BlockCS(0.25), 0),
        (Blur(kernels.uniform(), "zero", 0.03), 0),
        (Blur(kernels.gaussian(1.5)), 0.05),
        (Blur(kernels.motion(11)), 0.05),
    ],
    ids=str,
)
def test_it_is_the_default_and_comes_near_ddnm_100(A, noise, photo, check_restored):
    y = irkit.degrade(photo, A, noise=noise)
    default, fast, ddnm = (
        irkit.restore(y, A, noise=noise, method=m) for m in (None, "fast", "ddnm")
    )
    assert default.image.equal(fast.image)
    assert fast.network_calls <= 20
    assert psnr(fast.image, photo) > psnr(ddnm.image, photo) - 0.3
    check_restored(fast.image, photo, A, y, lead=0.2)


def test_each_image_of_a_batch_gets_its_own_plan(photo):
    keep = torch.stack([masks.text(48, 64), masks.square(48, 64, 0.8)])[:, None]
    x = torch.stack([photo, photo[:1].expand(3, -1, -1)])
    together = irkit.restore(x, Mask(keep), precision="float32")
    alone = [irkit.restore(x[i], Mask(keep[i]), precision="float32") for i in range(2)]
    assert [result.network_calls for result in (*alone, together)] == [10, 20, 20]
    torch.testing.assert_close(together.image, torch.stack([result.image for result in alone]))


@pytest.mark.parametrize("noise", [0, 0.05])
@pytest.mark.parametrize("A", [Downsample(4), Mask(masks.text(48, 64)), BlockCS(0.25)], ids=str)
def test_parallel_solver_agrees(A, noise, photo, check_restored):
    sequential, parallel = (
        irkit.restore(A(photo), A, noise=noise, solver=solver, precision="float32").image
        for solver in ("sequential", "parallel")
    )
    assert psnr(parallel, sequential) > 50
    check_restored(parallel, photo, A, lead=-2)


@pytest.mark.parametrize("settings", [{"temperature": 2}, {"first": 0}, {"grid": "tas"}], ids=str)
def test_bad_settings_are_refused(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        Fast(**settings)
