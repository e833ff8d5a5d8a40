"""DDNM and DDNM+ against the published rules, written out with dense matrices."""

import math

import pytest
import torch

from irkit import DDNM
from irkit.metrics import sliced_wasserstein
from irkit.operators import Blur, Downsample, Function, Mask
from irkit.problem import Problem
from irkit.schedule import Schedule

SHAPE = (1, 2, 3)
KERNEL = torch.tensor([[0.5, 0.3], [0.05, 0.15]])
OPERATORS = {
    "mask": Mask(torch.tensor([[1, 0, 1], [0, 0, 1]])),
    "average": Downsample(2, "average"),
    "separable": Blur(torch.tensor([[0.3, 0.45, 0.25]])),
    "fourier": Blur(KERNEL, "circular"),
}


def dense(A):
    return A(torch.eye(6).double().view(6, *SHAPE)).flatten(1).T


def posed(A, mixture, randn, sigma_y):
    y = A(mixture.sample(1))
    return Problem.of(y + sigma_y * randn(*y.shape), A, sigma_y, SHAPE)


def steps_of(chain, mixture, randn):
    """Each step from a random state: its result, then x0, eps, z, a' and b'."""
    for level in chain.levels:
        x_t, z = randn(2, 1, *SHAPE)
        x0 = mixture.denoise(x_t / level.a, level.b / level.a)
        vectors = chain.step(x_t, level, z), x0, (x_t - level.a * x0) / level.b, z
        yield *(v.flatten() for v in vectors), float(level.a_next), float(level.b_next)


@pytest.mark.parametrize("name", OPERATORS)
@pytest.mark.parametrize("eta", [0.0, 0.85])
def test_ddnm_step(name, eta, mixture, randn):
    problem, M = posed(OPERATORS[name], mixture, randn, 0.0), dense(OPERATORS[name])
    pinv = torch.linalg.pinv(M)
    chain = DDNM(eta, steps=10).chain(mixture, problem)
    for found, x0, eps, z, a, b in steps_of(chain, mixture, randn):
        x0_hat = pinv @ problem.y.flatten() + (torch.eye(6) - pinv @ M) @ x0
        torch.testing.assert_close(found, a * x0_hat + b * (eta * z + (1 - eta**2) ** 0.5 * eps))


@pytest.mark.parametrize("name", OPERATORS)
@pytest.mark.parametrize("sigma_y", [0.02, 0.4])
def test_ddnm_plus_step(name, sigma_y, mixture, randn):
    problem, M = posed(OPERATORS[name], mixture, randn, sigma_y), dense(OPERATORS[name])
    squares, V = torch.linalg.eigh(M.T @ M)
    eta, root = 0.85, (1 - 0.85**2) ** 0.5

    def weights(s, a, b):
        if s < 1e-6:
            return 0, eta * b, root * b
        nu = a * sigma_y / s
        return (1, math.sqrt(b**2 - nu**2), 0) if b >= nu else (root * b / nu, eta * b, 0)

    chain = DDNM(steps=25).chain(mixture, problem)
    for found, x0, eps, z, a, b in steps_of(chain, mixture, randn):
        table = [weights(s, a, b) for s in squares.clamp(min=0).sqrt().tolist()]
        Sigma, D, E = (V * column @ V.T for column in torch.tensor(table, dtype=V.dtype).T)
        x0_hat = x0 + Sigma @ torch.linalg.pinv(M) @ (problem.y.flatten() - M @ x0)
        torch.testing.assert_close(found, a * x0_hat + D @ z + E @ eps)


@pytest.mark.parametrize("A", [OPERATORS["mask"], Function(lambda x: x[..., :2])], ids=str)
def test_scalar_step(A, mixture, randn):
    problem, M, eta = posed(A, mixture, randn, 0.3), dense(A), 0.85
    chain = DDNM(steps=25, rule="scalar").chain(mixture, problem)
    for found, x0, eps, z, a, b in steps_of(chain, mixture, randn):
        lam = min(1, b / (a * 0.3))
        gamma = math.sqrt(max(0, b**2 - (a * lam * 0.3) ** 2))
        x0_hat = x0 + lam * torch.linalg.pinv(M) @ (problem.y.flatten() - M @ x0)
        expected = a * x0_hat + gamma * (eta * z + (1 - eta**2) ** 0.5 * eps)
        torch.testing.assert_close(found, expected)


def test_damped_step(mixture, randn):
    problem, M = posed(Blur(KERNEL), mixture, randn, 0.1), dense(Blur(KERNEL))
    chain = DDNM(eta=1, steps=10).chain(mixture, problem)
    for found, x0, _, z, a, b in list(steps_of(chain, mixture, randn))[:-1]:
        gram = M @ M.T + (0.2 * a / b) ** 2 * torch.eye(6).double()
        x0_hat = x0 + M.T @ torch.linalg.solve(gram, problem.y.flatten() - M @ x0)
        torch.testing.assert_close(found, a * x0_hat + b * z)


def test_svd_rule_is_refused_without_an_svd(mixture, randn):
    with pytest.raises(ValueError, match="fast SVD"):
        DDNM(rule="svd").chain(mixture, posed(Blur(KERNEL), mixture, randn, 0.1))


def test_time_travel_visits_the_published_times():
    levels = DDNM(steps=5, travel=2, repeats=2).levels(Schedule.linear())
    assert levels.t.flatten().tolist() == [800, 600, 800, 600, 400, 200, 400, 200, 0]


@pytest.mark.parametrize(
    ("T", "length", "repeats"), [(100, 1, 1), (100, 10, 3), (25, 4, 2), (7, 9, 2)]
)
def test_time_travel_costs_the_published_calls(T, length, repeats):
    levels = DDNM(steps=T, travel=length, repeats=repeats).levels(Schedule.linear())
    assert len(levels) == T + (repeats - 1) * length * (math.ceil(T / length) - 1)


@pytest.mark.parametrize(("rule", "sigma_y"), [("auto", 0), ("svd", 0.3), ("scalar", 0.3)])
def test_travelling_step_is_a_plain_step_and_then_the_forward_jump(rule, sigma_y, mixture, randn):
    problem = posed(OPERATORS["mask"], mixture, randn, sigma_y)
    plain = DDNM(steps=20, rule=rule).chain(mixture, problem)
    travelling = DDNM(steps=20, rule=rule, travel=3, repeats=2).chain(mixture, problem)
    x_t = randn(1, *SHAPE).expand(7, *SHAPE)
    z = torch.cat([torch.zeros(1, 6), torch.eye(6)]).double().view(7, *SHAPE)

    def moments(chain, level):  # The step is affine in z.
        x = chain.step(x_t, level, z).flatten(1)
        return x[0], (x[1:] - x[0]).T @ (x[1:] - x[0])

    for level in travelling.levels:
        twin = plain.levels[int((plain.levels.t == level.t).flatten().nonzero())]
        mean, covariance = moments(plain, twin)
        r = float(level.a_next / twin.a_next)
        expected = r * mean, r**2 * covariance + (1 - r**2) * torch.eye(6).double()
        torch.testing.assert_close(moments(travelling, level), expected)


def test_ddnm_lies_between_the_exact_posterior_and_a_blind_fill(mixture):
    A, count = OPERATORS["mask"], 1000
    y = A(mixture.sample(1, seed=1))
    exact = mixture.posterior(y[0], A)
    problem = Problem.of(y.expand(count, *SHAPE), A)
    samples, reference = DDNM().chain(mixture, problem, range(count)).run(), exact.sample(count)
    chance = sliced_wasserstein(exact.sample(count, seed=1), reference)
    blind = sliced_wasserstein(y + mixture.sample(count) * ~A.keep, reference)
    assert 2 * chance < sliced_wasserstein(samples, reference) < blind
