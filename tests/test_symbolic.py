import pytest

from irkit import symbolic, unrolled
from irkit.step import Step
from irkit.symbolic import (
    Algebra,
    ProofError,
    proposition_1,
    proposition_2,
    prove,
    prove_by_induction,
    with_exponent,
)


@pytest.mark.parametrize("T", range(1, 7))
@pytest.mark.parametrize(("claim", "noisy"), [(proposition_1, False), (proposition_2, True)])
def test_proposition_holds_in_full(claim, noisy, T):
    result = prove(claim, T, Algebra(noisy))[-1]
    # The network really took part, once at each state.
    asked = {s.name for s in result.free_symbols if s.name.startswith("epsilon")}
    assert asked == {f"epsilon_{s}" for s in range(1, T + 1)}


@pytest.mark.parametrize("noisy", [False, True])
def test_induction_holds_for_the_step_and_fails_for_a_broken_one(noisy, monkeypatch):
    prove_by_induction(Algebra(noisy))
    step = Step.__call__
    monkeypatch.setattr(Step, "__call__", lambda self, x, level, z: step(self, x, level, z) + z)
    with pytest.raises(ProofError, match="base case"):
        prove_by_induction(Algebra(noisy))
    with pytest.raises(ProofError, match="formula"):
        prove(proposition_2, 2, Algebra(noisy))


def test_wrong_coefficient_fails():
    def wrong(c, x_T, u, T, j):
        carried = sum(c.a(j) / c.a(s + 1) * symbolic.N * u[s + 1] for s in range(j, T))
        return c.a(j) / c.a(T) * symbolic.N * x_T + symbolic.P * u[j + 1] + carried

    with pytest.raises(ProofError):
        prove(wrong, 2, Algebra())


@pytest.mark.parametrize("noisy", [False, True])
def test_exponent_fails_as_printed_and_holds_as_corrected(noisy):
    prove(with_exponent(lambda j, s: s - j), 4, Algebra(noisy, varying=False))
    with pytest.raises(ProofError):
        prove(with_exponent(lambda j, s: j - s), 4, Algebra(noisy, varying=False))


def test_powers_fail_once_sigma_varies():
    with pytest.raises(ProofError):
        prove(with_exponent(lambda j, s: s - j), 2, Algebra(noisy=True))


def test_only_proposition_1_needs_an_idempotent_projector():
    prove(proposition_2, 3, Algebra(noisy=True, idempotent=False))
    with pytest.raises(ProofError):
        prove(proposition_1, 2, Algebra(idempotent=False))
    with pytest.raises(ProofError, match="induction step"):
        prove_by_induction(Algebra(idempotent=False))


def test_mistake_in_the_librarys_sweep_fails(monkeypatch):
    monkeypatch.setattr(unrolled, "linear_part", lambda rule, v, level: v)
    with pytest.raises(ProofError, match="library"):
        prove(proposition_1, 2, Algebra())


def test_network_is_an_unknown_function():
    c, x, other = Algebra(), symbolic.y, symbolic.P * symbolic.y
    eps = c.network(other, c.level(1))
    assert eps == c.network(symbolic.P * other, c.level(1))
    assert eps not in (c.network(x, c.level(1)), c.network(other, c.level(2)))
