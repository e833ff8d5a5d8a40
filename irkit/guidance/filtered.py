"""Methods that filter the residual ``y − A x0`` and add it to the estimate, with no gradient."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor

from irkit.method import Method
from irkit.operators.probing import spectral_norm
from irkit.priors.base import Prior
from irkit.problem import Problem
from irkit.schedule import Level
from irkit.step import Rule, Step
from irkit.utils.checks import number


def surviving(kept: Tensor, level: Level) -> Tensor:
    r"""The fraction of a correction that reaches the next state, if the noise is recomputed.

    :math:`\hat\epsilon = (x_t - a \hat{x}_0) / b` is :math:`\epsilon` less :math:`a / b` times the
    correction, so keeping :math:`\hat\epsilon` takes some of the correction back.
    """
    return 1 - kept * level.a / (level.b * level.a_next)


@dataclass(frozen=True)
class BackProjection(Rule):
    r""":math:`\hat{x}_0 = x_0 + \rho A^\top (y - A x_0)`: one step of gradient descent."""

    problem: Problem
    rho: float
    affine = True

    def guide(self, x0: Tensor, level: Level) -> Tensor:
        y, A = self.problem.y, self.problem.A
        return x0 + self.rho * A.adjoint(y - A(x0))


@dataclass(frozen=True)
class Proximal(Rule):
    r"""The image that minimises :math:`\|y - A x\|^2 + \rho \|x - x_0\|^2`.

    .. math:: \hat{x}_0 = x_0 + A^\top (A A^\top + \rho I)^{-1} (y - A x_0), \qquad
              \rho = \lambda \sigma_n^2 a^2 / b^2
    """

    problem: Problem
    weight: float

    def guide(self, x0: Tensor, level: Level) -> Tensor:
        y, A = self.problem.y, self.problem.A
        sigma_n = (self.problem.sigma_y / 2).clamp(min=0.001)  # The paper's is on [0, 1].
        rho = self.weight * (sigma_n * level.a / level.b) ** 2
        return x0 + surviving(level.kept, level) * A.solve(y - A(x0), rho)


@dataclass(frozen=True)
class Preconditioned(Rule):
    r"""Move from the pseudo-inverse, which is quick, to the adjoint, which is safe under noise.

    .. math:: \hat{x}_0 = x_0 + \mu \left[(1 - \delta) A^\top (A A^\top + \kappa I)^{-1}
              + \delta A^\top\right] (y - A x_0)
    """

    problem: Problem
    method: "DDPG"

    def delta(self, level: Level) -> Tensor:
        return (self.problem.sigma_y > 0) * level.a_next ** (2 * self.method.gamma)

    def kept(self, level: Level) -> Tensor:
        return torch.where(self.problem.sigma_y > 0, self.delta(level), 1) * level.kept

    def guide(self, x0: Tensor, level: Level) -> Tensor:
        y, A, sigma_y = self.problem.y, self.problem.A, self.problem.sigma_y
        r, delta = y - A(x0), self.delta(level)
        kappa = (self.method.damping * sigma_y**2).clamp(min=1e-4)
        correction = (1 - delta) * A.solve(r, kappa) + delta * A.adjoint(r)
        # Under noise the last step corrects nothing.
        fading = (level.b_next / level.b) ** 2 if self.method.fade else level.b_next.sign()
        mu = torch.where(sigma_y > 0, fading, 1)
        return x0 + surviving(self.kept(level), level) * mu * correction

    def renoise(self, eps: Tensor, z: Tensor, level: Level) -> Tensor:
        return self.kept(level) * eps + level.fresh * z


@dataclass(frozen=True)
class CDDB(Method):
    """CDDB's guidance on DDNM's step, as EquS compares it. No diffusion bridge is involved.

    It equals DDNM where every singular value is 0 or 1, and corrects too little elsewhere.

    References:
        Chung, Kim and Ye (2023), Direct diffusion bridge using data consistency.
    """

    rho: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        number("rho", self.rho, 0, 1e6, above=True)

    def step(self, prior: Prior, problem: Problem) -> Step:
        _check_descends("CDDB", problem, self.rho)
        return Step(prior, BackProjection(problem, self.rho))


@dataclass(frozen=True)
class _WithZeta(Method):
    """A method whose paper gives the fresh noise's fraction of the variance, ``zeta = eta²``."""

    eta: float = field(default=0.0, init=False, repr=False)
    zeta: float = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "eta", number("zeta", self.zeta, 0, 1) ** 0.5)
        super().__post_init__()


@dataclass(frozen=True)
class DiffPIR(_WithZeta):
    """Plug-and-play restoration with a diffusion prior: a proximal step on the measurement.

    The authors' code clips the estimate to [-1, 1] and skips the last proximal step. This class
    does neither.

    Attributes:
        zeta: The fraction of fresh noise, as a variance.
        weight: The paper's λ. More trusts the prior more.

    References:
        Zhu et al. (2023), Denoising diffusion models for plug-and-play image restoration.
    """

    zeta: float = 0.3
    weight: float = 7.0
    grid: str | Sequence[int] = field(default="root", kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        number("weight", self.weight, 0, 1e6, above=True)

    def step(self, prior: Prior, problem: Problem) -> Step:
        return Step(prior, Proximal(problem, self.weight))

    def start(self, problem: Problem, level: Level, z: Tensor) -> Tensor:
        return level.a * problem.A.adjoint(problem.y) + level.b * z


@dataclass(frozen=True)
class DDPG(_WithZeta):
    """Denoising diffusion with iteratively preconditioned guidance.

    The paper has other settings for each task; :mod:`irkit.tasks` holds them.

    Attributes:
        zeta: The fraction of fresh noise, as a variance.
        gamma: Under noise, the adjoint's fraction is ``a_next ** (2 * gamma)``.
        damping: The paper's η̃: ``kappa`` is this times the noise's variance.
        fade: Under noise, scale the correction by ``(b_next / b)²``.

    References:
        Garber and Tirer (2024), Image restoration by denoising diffusion models with iteratively
        preconditioned guidance.
    """

    zeta: float = 0.7
    gamma: float = 10.0
    damping: float = 0.7
    fade: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        number("gamma", self.gamma, 0, 1e6)
        number("damping", self.damping, 0, 1e6)

    def step(self, prior: Prior, problem: Problem) -> Step:
        if problem.sigma_y.any():
            _check_descends("DDPG", problem, 1.0)
        return Step(prior, Preconditioned(problem, self))


def _check_descends(name: str, problem: Problem, rho: float) -> None:
    """A gradient step longer than twice the curvature's inverse makes the residual grow."""
    if rho * (s := spectral_norm(problem.A, problem.space)) ** 2 > 2:
        raise ValueError(
            f"{name} would diverge: it steps by {rho:g} Aᵀ, and the norm of A is {s:.3g}. "
            "Divide A and y by that, or use method='ddnm'."
        )
