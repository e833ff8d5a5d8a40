import math
from itertools import islice

import numpy as np
import pytest
import scipy.optimize
import scipy.sparse.linalg
import torch

from irkit.anderson import Anderson, TriangularAnderson, mixing_weights


def test_weights_solve_the_constrained_least_squares_problem(randn):
    G = randn(4, 9)
    gram = (G @ G.T + 0.1 * torch.eye(4)).numpy()
    sums_to_one = {"type": "eq", "fun": lambda a: a.sum() - 1}
    best = scipy.optimize.minimize(
        lambda a: a @ gram @ a, np.full(4, 0.25), constraints=sums_to_one, tol=1e-14
    )
    np.testing.assert_allclose(mixing_weights(G @ G.T, 0.1), best.x, atol=1e-6)


def test_on_a_linear_problem_each_iterate_is_gmres_and_one_more_step(randn):
    """Walker and Ni (2011), Theorem 2.2."""
    M, b = 0.25 * randn(12, 12), randn(12)
    iterates = Anderson(memory=20).iterates(lambda x: M @ x + b, torch.zeros_like(b))
    for k, (x, _) in enumerate(islice(iterates, 2, 9), 1):
        theirs = scipy.sparse.linalg.gmres(
            (torch.eye(12) - M).numpy(), b.numpy(), restart=k, maxiter=1, rtol=0
        )[0]
        torch.testing.assert_close(x, M @ torch.from_numpy(theirs) + b, rtol=0, atol=1e-7)


def test_iterates_are_scipys_on_a_nonlinear_problem(randn):
    M, b, theirs = 0.4 * randn(8, 8), randn(8), []

    def f(x):
        return torch.tanh(M @ x) + b

    scipy.optimize.anderson(
        lambda x: f(torch.from_numpy(x)).numpy() - x,
        np.zeros(8),
        iter=8,
        alpha=0.7,
        w0=0,
        M=3,  # SciPy counts differences, which are one fewer than iterates.
        line_search=None,
        callback=lambda x, _: theirs.append(x.copy()),
    )
    ours = [x for x, _ in islice(Anderson(4, beta=0.7).iterates(f, torch.zeros_like(b)), 1, 9)]
    np.testing.assert_allclose(torch.stack(ours), theirs, atol=1e-7)


@pytest.mark.parametrize("memory", [2, 5])
def test_scalar_problem_converges_though_its_small_system_is_singular(memory):
    start = torch.tensor(1.0, dtype=torch.float64)
    plain, mixed = (Anderson(m).solve(torch.cos, start, tolerance=1e-12) for m in (1, memory))
    assert mixed.converged
    assert mixed.value == pytest.approx(0.7390851332151607, abs=1e-11)
    assert len(mixed.residuals) < len(plain.residuals) / 4


def test_separate_parts_do_not_affect_each_other(randn):
    start = randn(3, 5)
    together = Anderson(3, separate=1).solve(torch.cos, start, tolerance=0, calls=5).value
    torch.testing.assert_close(
        together[1], Anderson(3).solve(torch.cos, start[1], tolerance=0, calls=5).value
    )


@pytest.mark.parametrize("G", [torch.zeros(3, 4), torch.ones(3, 4), torch.full((3, 4), math.inf)])
def test_degenerate_residuals_give_finite_weights(G):
    alpha = mixing_weights(G.double() @ G.double().T)
    assert alpha.abs().max() <= 1
    assert alpha.sum() == pytest.approx(1)


def test_status_is_honest():
    none = Anderson().solve(lambda x: x + 1, torch.zeros(3), calls=20)
    assert not none.converged
    assert Anderson(1).solve(torch.cos, torch.ones(3), calls=5).status == "out of iterations"
    assert Anderson(1).solve(torch.exp, torch.ones(3)).status == "diverged"


def test_last_residual_is_that_of_the_value_returned(randn):
    found = Anderson().solve(torch.cos, randn(6), tolerance=0, calls=4)
    residual = (found.value.cos() - found.value).square().mean().sqrt()
    assert found.residuals[-1] == pytest.approx(residual)


@pytest.mark.parametrize("memory", [1, 2, 4])
def test_triangular_mixing_in_a_moving_window_is_least_squares_for_each_state(memory, randn):
    anderson, rounds, first = TriangularAnderson(memory, ridge=0.1), [], 0
    for start, stop in [(0, 4), (1, 5), (3, 7), (4, 8), (5, 8), (6, 8)]:
        anderson.forget(start - first)
        first, (X, FX) = start, randn(2, stop - start, 2, 9)
        mixed = anderson(X, FX)
        rounds.append({k: (FX[k - start], (FX - X)[k - start]) for k in range(start, stop)})
        assert mixed[0].equal(FX[0])
        for image in range(2):
            gram = 0
            for k in range(start, stop):
                # Before a state entered, it counts as it was on entering.
                entered = next(past[k] for past in rounds if k in past)
                history = [past.get(k, entered) for past in rounds[-memory:]]
                F, G = (torch.stack(rows)[:, image] for rows in zip(*history, strict=True))
                gram = gram + G @ G.T
                alpha = (gram + 0.1 * gram[-1, -1] * torch.eye(len(G))).inverse().sum(1)
                if k > start:
                    torch.testing.assert_close(mixed[k - start, image], alpha @ F / alpha.sum())
