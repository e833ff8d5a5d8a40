import pytest
import torch

import irkit
from irkit import DDNM, Parallel
from irkit.book import toy_prior
from irkit.metrics import agreement, psnr
from irkit.operators import BlockCS, Blur, Downsample, Grayscale, Mask, kernels, masks
from irkit.priors import GaussianMixture
from irkit.problem import Problem
from irkit.spectral import GaussianModel
from irkit.utils.space import Space

OPERATORS = [
    Downsample(4),
    Mask(masks.text(16, 16)),
    Blur(kernels.uniform(), "zero", 0.03),
    Blur(kernels.motion(5)),
    BlockCS(0.25),
    Grayscale(),
]


def both(y, A, solver="parallel", **settings):
    settings |= {"progress": False, "precision": "float32"}
    return [irkit.restore(y, A, solver=s, **settings) for s in (solver, "sequential")]


@pytest.mark.parametrize("noise", [0.0, 0.05])
@pytest.mark.parametrize("method", [None, "deqir"])
@pytest.mark.parametrize("A", OPERATORS, ids=str)
def test_parallel_agrees_with_sequential(A, method, noise, photo, check_restored):
    y = irkit.degrade(photo[:, 16:32, 16:32], A, noise=noise)
    parallel, sequential = both(y, A, method=method, steps=25, noise=noise)
    assert parallel.converged
    assert psnr(parallel.image, sequential.image) > 50
    assert parallel.rounds < sequential.rounds <= parallel.network_calls
    if noise or A is not OPERATORS[3]:  # That blur is otherwise invertible.
        lead = -7 if method == "deqir" else -3  # With no fresh noise, it invents strong colours.
        check_restored(parallel.image, photo[:, 16:32, 16:32], A, y, lead=lead)


def test_batch_with_time_travel_and_a_mask_and_noise_for_each_image(photo, check_restored):
    x = torch.stack(photo[:, :16].split(16, -1)[:2])
    A = Mask(torch.stack([masks.random(16, 16, seed=s) for s in (0, 1)])[:, None])
    method = DDNM(steps=12, travel=3, repeats=2)
    parallel, sequential = both(A(x), A, method=method, noise=[0, 0.05], seed=[3, 4])
    assert psnr(parallel.image, sequential.image).min() > 50
    check_restored(parallel.image, x, A, lead=2)


@pytest.mark.parametrize("window", [1, 4])
def test_window_bounds_the_batch_and_calls_are_counted(window, tiny, photo, monkeypatch):
    sizes, denoise = [], type(tiny).denoise
    monkeypatch.setattr(
        type(tiny), "denoise", lambda self, x, s: sizes.append(len(x)) or denoise(self, x, s)
    )
    parallel, sequential = both(photo[:, :4, :4], Downsample(4), Parallel(window), steps=20)
    del sizes[-20:]
    assert (max(sizes), sum(sizes), len(sizes)) == (window, parallel.network_calls, parallel.rounds)
    assert psnr(parallel.image, sequential.image) > 50


def test_settled_states_leave_the_batch(tiny, photo):
    problem = Problem.of(photo[None, :, :4, :4], Downsample(4)).from_unit_range()
    sizes = [len(r.states) for r in Parallel().rounds(DDNM(steps=25).chain(tiny, problem))]
    assert sizes[0] == 25
    assert sizes[-1] < 25 - len(sizes)


def test_one_round_is_enough_if_the_prior_is_the_model(randn):
    prior, A = GaussianModel(Space((3, 8, 8), torch.float64)), Downsample(2)
    chain = DDNM(steps=30).chain(prior, Problem.of(randn(1, 3, 4, 4), A, 0.1))
    solved = Parallel().solve(chain)
    assert solved.rounds == 1
    torch.testing.assert_close(solved.x_0, chain.run())


@pytest.mark.parametrize("carry", ["gaussian", "fixed", "none"])
@pytest.mark.parametrize("eta", [0, 0.85])
@pytest.mark.parametrize("seed", range(8))
def test_no_early_stop_on_a_prior_unlike_the_model(seed, eta, carry, mixture):
    A = Downsample(2, "average")
    problem = Problem.of(A(mixture.sample(1, seed)), A, shape=mixture.shape)
    chain = DDNM(eta, 25).chain(mixture, problem, seed)
    solved = Parallel(carry=carry).solve(chain)
    assert solved.rounds <= 25
    assert agreement(solved.x_0, chain.run()) > 50
    torch.testing.assert_close(A(chain.run()), problem.y)


@pytest.mark.parametrize("eta", [0, 0.85])
def test_no_early_stop_on_two_pixels_with_several_modes(eta):
    toy, A = toy_prior(), Downsample(2, "average")
    problem = Problem.of(torch.zeros(1, 1, 1, 1).double(), A, shape=toy.shape)
    for seed in range(25):
        chain = DDNM(eta, 25).chain(toy, problem, seed)
        assert agreement(Parallel().solve(chain).x_0, chain.run()) > 50


def test_network_that_returns_nan_is_not_called_converged(mixture, monkeypatch):
    monkeypatch.setattr(GaussianMixture, "denoise", lambda self, x, sigma: x * torch.nan)
    A = Downsample(2, "average")
    chain = DDNM(steps=5).chain(mixture, Problem.of(A(mixture.sample(1)), A, shape=mixture.shape))
    assert not Parallel().solve(chain).converged
