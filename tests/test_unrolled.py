from itertools import islice

import pytest
import torch

import irkit
from irkit import DDNM, DeqIR, Parallel
from irkit.metrics import psnr
from irkit.operators import Blur, Downsample, Mask
from irkit.problem import Problem
from irkit.unrolled import Unrolled
from irkit.utils.seeding import START

OPERATORS = [
    Downsample(2, "average"),
    Mask(torch.tensor([[[[1, 0, 1], [0, 0, 1]]], [[[0, 1, 1], [1, 0, 0]]]])),
    Blur(torch.tensor([[0.5, 0.3], [0.05, 0.15]]), "circular"),
]
METHODS = [
    DDNM(0, 8),
    DDNM(0.85, 8, rule="scalar"),
    DDNM(steps=6, travel=2, repeats=2),
    DeqIR(steps=8, estimate=torch.full((1, 2, 3), 0.7), inject_at=250, weight=0.6),
]


def chain_for(mixture, method, A=OPERATORS[0], sigma_y=0.0):
    problem = Problem.of(A(mixture.sample(2)), A, sigma_y, mixture.shape)
    return method.chain(mixture, problem, [0, 1])


@pytest.mark.parametrize("sigma_y", [0.0, 0.3])
@pytest.mark.parametrize("A", OPERATORS, ids=str)
@pytest.mark.parametrize("method", METHODS, ids=range(len(METHODS)))
def test_each_plain_round_makes_one_more_state_exact(method, A, sigma_y, mixture, randn):
    chain = chain_for(mixture, method, A, sigma_y)
    x_T, *states = chain.states()
    F, truth = Unrolled(chain, x_T), torch.stack(states)
    X = randn(*truth.shape)
    assert (F(X) - truth).abs().max() > 1e-6
    for k in range(1, len(truth) + 1):
        X = F(X)
        torch.testing.assert_close(X[:k], truth[:k], rtol=0, atol=1e-9)


def test_carrying_with_the_network_held_fixed_is_proposition_1(mixture):
    chain = chain_for(mixture, DDNM(0.5, 8))
    F = Unrolled(chain, chain.noise(START))
    X = F.start()
    for found in islice(Parallel(tolerance=0, memory=1, carry="fixed").rounds(chain), 4):
        X = F(X)
        torch.testing.assert_close(found.states, X[found.first :])


def test_deqir_is_algorithm_1(mixture):
    """The released solver, with its bordered linear system, one state at a time."""
    method = DeqIR(steps=10, rounds=8, tolerance=0)
    chain = chain_for(mixture, method)
    F = Unrolled(chain, chain.noise(START))
    Xs = [F.start()]
    Fs = [F(Xs[0])]
    while len(Xs) < 8:
        X = torch.empty_like(Fs[0])
        for index in [(k, b) for k in range(10) for b in range(2)]:
            x, f = (torch.stack([v[index].flatten() for v in past[-5:]]) for past in (Xs, Fs))
            H = torch.ones(len(x) + 1, len(x) + 1).double()
            H[0, 0], H[1:, 1:] = 0, (f - x) @ (f - x).T + 1e-3 * torch.eye(len(x)).double()
            X[index] = (torch.linalg.inv(H)[1:, 0] @ f).view(mixture.shape)
        Xs.append(X)
        Fs.append(F(X))
    solved = method.solver.solve(chain)
    torch.testing.assert_close(solved.x_0, Xs[-1][-1], rtol=0, atol=1e-4)
    assert (solved.network_calls, solved.rounds, solved.converged) == (80, 8, False)


@pytest.mark.parametrize("noise", [0.0, 0.05])
def test_deqir_says_whether_it_reached_sequential_ddnm(noise, photo):
    y, A = photo[:, :8, :8], Downsample(2)
    settings = {"noise": noise, "precision": "float32", "progress": False}
    truth = irkit.restore(y, A, method=DDNM(0, 10), **settings).image
    early = irkit.restore(y, A, method=DeqIR(steps=10, rounds=3), **settings)
    late = irkit.restore(y, A, method=DeqIR(steps=10, rounds=200, tolerance=1e-4), **settings)
    assert (early.converged, early.rounds, early.network_calls) == (False, 3, 30)
    assert late.converged
    assert psnr(early.image, truth) < 50 < psnr(late.image, truth)


def test_published_defaults():
    method = DeqIR()
    assert (method.steps, method.eta, method.rounds, method.anderson.memory) == (25, 0, 15, 5)


def test_injected_estimate_draws_the_result_toward_it(photo):
    A, x = Downsample(4), photo[:, :24, :24]

    def run(estimate):
        method = DeqIR(estimate=estimate)
        return irkit.restore(A(x), A, method=method, solver="sequential", noise=0).image

    def other_method(y):
        torch.testing.assert_close(y, A(x)[None])
        return A.pinv(y)

    g = A.pinv(A(x))
    torch.testing.assert_close(run(other_method), run(g), rtol=0, atol=0.02)
    assert psnr(run(g), g) > psnr(run(None), g) + 3
    assert (A(run(g)) - A(x)).abs().max() < 1e-5
    with pytest.raises(ValueError, match=r"estimate has shape \(3, 6, 6\)"):
        run(A(x))


def test_too_many_states_are_refused_at_once():
    with pytest.raises(ValueError, match="solver='parallel'"):
        irkit.restore(torch.rand(3, 256, 256), Downsample(4, "average"), method="deqir")
