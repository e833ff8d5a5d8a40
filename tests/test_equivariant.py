import pytest
import torch

import irkit
from irkit import DDNM, Equivariance
from irkit.equivariant import PRESETS, TRANSFORMS, equivariance_error
from irkit.metrics import psnr
from irkit.operators import BlockCS, Downsample
from irkit.priors import Prior
from irkit.problem import Problem
from irkit.spectral import GaussianModel
from irkit.utils.space import Space

SPACE = Space((3, 8, 8), torch.float64)


@pytest.fixture
def problem(randn):
    return Problem.of(BlockCS(0.25)(0.3 * randn(2, *SPACE.shape)), BlockCS(0.25))


@pytest.mark.parametrize("name", PRESETS)
def test_exactly_equivariant_prior_is_unchanged_except_by_the_released_code(name, problem):
    plain, wrapped = (
        DDNM(steps=6, equivariance=e).chain(GaussianModel(SPACE), problem).run()
        for e in (None, name)
    )
    assert torch.allclose(plain, wrapped, atol=1e-5) == (name != "released")


def test_released_code_differs_only_through_the_kept_noise(problem, tiny):
    right, released = (
        DDNM(1.0, 6, equivariance=e).chain(tiny.prepared(SPACE), problem).run()
        for e in ("flip", "released")
    )
    torch.testing.assert_close(right, released)


@pytest.mark.parametrize("steps", [4, 5])
def test_views_alternate_and_the_last_is_flipped(steps, problem):
    seen = []

    class Spy(Prior):
        def denoise(self, x, sigma):
            seen.append(x * (1 + sigma**2).rsqrt())
            return 0 * x

    states = list(DDNM(steps=steps, equivariance="flip").chain(Spy(), problem).states())
    assert len(seen) == steps
    for k in range(steps):
        torch.testing.assert_close(seen[k], states[k].flip(-1) if (steps - k) % 2 else states[k])


def test_average_over_a_group_is_exactly_equivariant(problem, tiny, randn):
    prior, x = tiny.prepared(SPACE), randn(2, *SPACE.shape)
    assert equivariance_error(prior.denoise, x, torch.tensor(0.5)).abs().max() > 1e-3
    chain = DDNM(steps=4, equivariance="average").chain(prior, problem)
    eps, level = chain.step.prior, chain.levels[2]
    torch.testing.assert_close(eps(x.flip(-1), level), eps(x, level).flip(-1))


@pytest.mark.parametrize("name", TRANSFORMS)
def test_transform_is_undone(name, randn):
    x, T = randn(2, 3, 5, 5), TRANSFORMS[name]
    assert T.undo(T.do(x)).equal(x)
    assert not T.do(x).equal(x)


@pytest.mark.parametrize("noise", [0, 0.05])
@pytest.mark.parametrize(
    "method",
    ["equs+", "ddrm-equs+", "cddb-equs", "ddpg-equs", "diffpir", "ddnm:equivariance=random"],
)
def test_parallel_solver_finds_the_sequential_result(method, noise, photo):
    A = Downsample(2)
    y, settings = A(photo[:, :16, :16]), {"steps": 12, "precision": "float32", "progress": False}
    sequential, parallel = (
        irkit.restore(y, A, method=method, noise=noise, solver=solver, **settings)
        for solver in ("sequential", "parallel")
    )
    assert psnr(parallel.image, sequential.image) > 50
    assert parallel.rounds < sequential.rounds == sequential.network_calls == 12


def test_only_averaging_costs_calls(photo):
    views = Equivariance(["flip", "rotate-half"], "average")
    result = irkit.restore(
        photo[:, :4, :6], Downsample(2), method="ddnm", steps=3, equivariance=views
    )
    assert (result.network_calls, result.rounds) == (9, 3)


def test_quarter_turn_of_an_oblong_is_refused(photo):
    with pytest.raises(ValueError, match="rotate-half"):
        irkit.restore(photo[:, :4, :6], Downsample(2), equivariance="rotate")
