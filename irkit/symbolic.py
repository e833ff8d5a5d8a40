"""A proof of Propositions 1 and 2, by running irkit's own step on sympy's symbols.

Images and matrices are symbols that do not commute. The network is an unknown function, and of
the operator only one thing is known: ``P = A†A`` satisfies ``P² = P``. Two expressions are then
equal for every network and operator exactly if they multiply out to the same terms.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import sympy
from sympy import Expr, Symbol

from irkit import unrolled
from irkit.ddnm import Projection
from irkit.ddnm_plus import ScalarRule
from irkit.operators.matrix import ClosedForm
from irkit.problem import Problem
from irkit.schedule import Level
from irkit.step import Rule, Step

A, A_dagger, P, y = sympy.symbols("A A^{\\dagger} P y", commutative=False)
N = 1 - P


class ProofError(AssertionError):
    """The two sides of a claim differ."""


@dataclass(frozen=True)
class Algebra:
    """The symbols of one chain, and the rules for comparing expressions in them.

    States are numbered as in the paper, from ``x_T`` down to ``x_0``; ``s`` may be a symbol.

    Attributes:
        noisy: Guidance is weighted by a matrix ``Σ_s``, and the noise that is put back is any
            function of ``eps`` and ``z``, as in DDNM+.
        varying: ``Σ_s`` may differ from step to step.
        idempotent: Grant that ``P² = P``.
    """

    noisy: bool = False
    varying: bool = True
    idempotent: bool = True

    def a(self, s: Any) -> Expr:
        return _indexed("a", s)

    def z(self, s: Any) -> Expr:
        return _indexed("z", s, commutative=False)

    def Sigma(self, s: Any) -> Expr:
        return _indexed("Sigma", s if self.varying else "", commutative=False)

    def M(self, s: Any) -> Expr:
        return 1 - self.Sigma(s) * P if self.noisy else N

    def level(self, s: Any) -> Level:
        """The step from state ``s``. Its weights are free symbols, so any ``eta`` and grid fit."""
        b, kept, fresh, low = (_indexed(name, s) for name in ("b", "kept", "fresh", "sigma"))
        return Level(s, s, self.a(s), b, self.a(s - 1), _indexed("b", s - 1), low, kept, fresh)

    def network(self, x_t: Expr, level: Level) -> Expr:
        """An unknown function: one symbol for each different argument, and nothing else known."""
        return self._unknown("epsilon", level.t, x_t)

    @cached_property
    def rule(self) -> Rule:
        """The library's rule for DDNM or DDNM+, on a symbolic operator."""
        operator = ClosedForm(lambda x: A * x, lambda v: A.adjoint() * v, lambda v: A_dagger * v)
        if not self.noisy:
            return Projection(y, operator)
        algebra = self

        class Weighted(ScalarRule):
            def strength(self, level: Level) -> Expr:
                return algebra.Sigma(level.t)

            def renoise(self, eps: Expr, z: Expr, level: Level) -> Expr:
                return algebra._unknown("n", level.t, eps)

        return Weighted(Problem(y, operator, Symbol("sigma_y"), Symbol("space")))

    def step(self, x: Expr, s: Any) -> Expr:
        """``x_{s-1}``, from :class:`irkit.step.Step`."""
        return self.normal(Step(self.network, self.rule)(x, self.level(s), self.z(s)))

    def u(self, x: Expr, s: Any) -> Expr:
        """``u_s`` of the state ``x``, written as in the paper and not through the library."""
        level = self.level(s)
        eps = self.network(x, level)
        if self.noisy:
            measured, noise = self.Sigma(s) * A_dagger * y, self._unknown("n", s, eps)
        else:
            measured, noise = A_dagger * y, level.kept * eps + level.fresh * self.z(s)
        return self.a(s - 1) * (measured - level.b / self.a(s) * self.M(s) * eps) + noise

    def normal(self, expression: Expr) -> Expr:
        """Multiply out, write ``A†A`` as ``P``, and use ``P² = P`` if that is granted."""
        terms = []
        for term in sympy.Add.make_args(sympy.expand(expression)):
            scalars, factors = term.args_cnc()
            word: list[Expr] = []
            for factor in factors:
                if factor == A and word[-1:] == [A_dagger]:
                    word.pop()
                    factor = P
                if self.idempotent and factor.as_base_exp()[0] == P:
                    word += [] if word[-1:] == [P] else [P]
                else:
                    word.append(factor)
            terms.append(sympy.Mul(*scalars, *word))
        return sympy.Add(*terms)

    def require(self, left: Expr, right: Expr, claim: str) -> None:
        if (gap := self.normal(left - right)) != 0:
            first = sympy.Add.make_args(gap)[0]
            raise ProofError(f"{claim} fails: the sides differ by terms such as {first}")

    @cached_property
    def _arguments(self) -> dict[tuple[str, Any], list[Expr]]:
        return {}

    def _unknown(self, name: str, s: Any, argument: Expr) -> Expr:
        seen, argument = self._arguments.setdefault((name, s), []), self.normal(argument)
        if argument not in seen:
            seen.append(argument)
        return _indexed(name + "'" * seen.index(argument), s, commutative=False)


# A claim gives x_j from the algebra, x_T, the offsets u_s by their s, and T and j.
Claim = Callable[[Algebra, Expr, dict[int, Expr], int, int], Expr]


def proposition_1(c: Algebra, x_T: Expr, u: dict[int, Expr], T: int, j: int) -> Expr:
    carried = sum(c.a(j) / c.a(s) * N * u[s + 1] for s in range(j, T))
    return c.a(j) / c.a(T) * N * x_T + P * u[j + 1] + carried


def proposition_2(c: Algebra, x_T: Expr, u: dict[int, Expr], T: int, j: int) -> Expr:
    def product(s: int) -> Expr:  # M_{j+1} ··· M_s, which is I when s = j.
        return sympy.Mul(*(c.M(i) for i in range(j + 1, s + 1)))

    carried = sum(c.a(j) / c.a(s) * product(s) * u[s + 1] for s in range(j, T))
    return c.a(j) / c.a(T) * product(T) * x_T + carried


def with_exponent(exponent: Callable[[int, int], int]) -> Claim:
    """Proposition 2 for a constant ``Σ``, with ``M`` raised to ``exponent(j, s)`` in the sum.

    The paper prints ``j - s``, with ``j = T - k``. The right one is ``s - j``.
    """

    def claim(c: Algebra, x_T: Expr, u: dict[int, Expr], T: int, j: int) -> Expr:
        M = c.M(T)
        carried = sum(c.a(j) / c.a(s) * M ** exponent(j, s) * u[s + 1] for s in range(j, T))
        return c.a(j) / c.a(T) * M ** (T - j) * x_T + carried

    return claim


def prove(claim: Claim, T: int, c: Algebra) -> list[Expr]:
    """Show that ``claim`` gives every state of a chain of ``T`` steps, and return the states.

    Also show that :mod:`irkit.unrolled` computes ``claim`` for any guess of the states, not only
    at the fixed point. Raises :class:`ProofError` if either is false.
    """
    x = {T: _indexed("x", T, commutative=False)}
    for s in range(T, 0, -1):
        x[s - 1] = c.step(x[s], s)
    u = {s: c.u(x[s], s) for s in range(1, T + 1)}
    for j in reversed(range(T)):
        c.require(claim(c, x[T], u, T, j), x[j], f"The formula for x_{j} of {T}")

    guess = {s: _indexed("X", s, commutative=False) for s in range(1, T)} | {T: x[T]}
    u = {s: c.u(guess[s], s) for s in guess}
    for j, found in zip(reversed(range(T)), _library_round(c, guess, T), strict=True):
        c.require(claim(c, x[T], u, T, j), found, f"The library's x_{j} of {T}")
    return [x[s] for s in range(T, -1, -1)]


def prove_by_induction(c: Algebra) -> None:
    """Prove Proposition 1, or 2 if ``c`` is noisy, for every ``T`` and ``j``.

    Both give ``x_j`` through a bracket, which gains one term from state ``j + 1`` to ``j``:

    1. ``x_j = a_j N R_j + P u_{j+1}``, with ``R_T = x_T / a_T`` and
       ``R_j = R_{j+1} + u_{j+1} / a_j``.
    2. ``x_j = a_j R_j``, with the same ``R_T`` and ``R_j = M_{j+1} R_{j+1} + u_{j+1} / a_j``.

    The bracket so far and the previous ``u`` are free symbols, so they stand for any length.
    """
    T, j = sympy.symbols("T j", integer=True)
    x_T, R, u_before = sympy.symbols("x_T R u", commutative=False)

    def formula(R: Expr, u: Expr, j: Any) -> Expr:
        return c.a(j) * R if c.noisy else c.a(j) * N * R + P * u

    cases = {
        "The base case": (T - 1, x_T, x_T / c.a(T)),
        "The induction step": (j, formula(R, u_before, j + 1), R),
    }
    for name, (j, x_above, R_above) in cases.items():
        u = c.u(x_above, j + 1)
        R_j = (c.M(j + 1) * R_above if c.noisy else R_above) + u / c.a(j)
        c.require(formula(R_j, u, j), c.step(x_above, j + 1), name)


def _library_round(c: Algebra, X: dict[int, Expr], T: int) -> Iterator[Expr]:
    levels = [c.level(s) for s in range(T, 0, -1)]
    offsets = [
        unrolled.offset(c.rule, c.network(X[s], level), c.z(s), level)
        for s, level in zip(range(T, 0, -1), levels, strict=True)
    ]
    sweep = unrolled.proposition_2 if c.noisy else unrolled.proposition_1
    return sweep(c.rule, X[T], offsets, levels)


def _indexed(name: str, s: Any, *, commutative: bool = True) -> Expr:
    return Symbol(f"{name}_{s}".replace(" ", "").rstrip("_"), commutative=commutative)
