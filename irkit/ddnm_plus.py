"""DDNM+ for noisy measurements: correct only as far as the next state has room for noise.

A correction brings the noise of y along. While the next state is meant to be noisier than that,
it counts toward the noise that is added anyway; later the correction has to shrink.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from irkit.operators.matrix import ClosedForm, Diagonalised
from irkit.problem import Problem
from irkit.schedule import Level
from irkit.step import Rule


class SpectralRule(Rule):
    r"""DDNM+ with its own weights for each singular value :math:`s`.

    A full correction brings in noise :math:`\nu = \sigma_y / s`. Directions that y does not see,
    and images with no noise, are treated as DDNM treats them.
    """

    affine = True

    def __init__(self, y: Tensor, A: Diagonalised, sigma_y: Tensor, eta: float) -> None:
        self.A, self.eta = A, eta
        self.y_bar = A.s_inv * A.Ut(y)
        self.nu = sigma_y * A.gain
        self.seen = A.s > 0
        self.noisy = self.seen & (sigma_y > 0)

    def strength(self, level: Level) -> Tensor:
        r""":math:`\lambda`, the fraction of the full correction that is made."""
        shrunk = (1 - self.eta**2) ** 0.5 * level.sigma_low / self.nu
        return torch.where(level.sigma_low >= self.nu, 1, shrunk)

    def correction(self, x0: Tensor, level: Level) -> Tensor:
        return self.strength(level) * self.seen * (self.y_bar - self.A.Vt(x0))

    def room(self, total: Tensor, level: Level) -> Tensor:
        """How much more noise makes ``total``, with what the correction has brought."""
        brought = level.a_next * self.strength(level) * self.nu
        return (total**2 - brought**2).clamp(min=0).sqrt()

    def guide(self, x0: Tensor, level: Level) -> Tensor:
        return x0 + self.A.V(self.correction(x0, level))

    def renoise(self, eps: Tensor, z: Tensor, level: Level) -> Tensor:
        # Where y is noisy, its noise takes the place of eps, and z fills what room is left.
        noise = super().renoise(eps, z, level)
        return self.A.replaced(noise, self.noisy, self.room(level.b_next, level), z)


@dataclass(frozen=True)
class ScalarRule(Rule):
    r"""DDNM+ with one weight for the whole image. It needs only :math:`A` and :math:`A^\dagger`.

    It takes :math:`A^\dagger n` for white noise of variance :math:`\sigma_y^2`. That holds for
    masks and roughly for averages; under a blur it is far off, and the result is amplified noise.
    """

    problem: Problem

    @property
    def affine(self) -> bool:  # type: ignore[override]
        return isinstance(self.problem.A, ClosedForm)  # Conjugate gradients are not.

    def strength(self, level: Level) -> Tensor:
        sigma_y = self.problem.sigma_y
        return torch.where(level.sigma_low >= sigma_y, 1, level.sigma_low / sigma_y)

    def guide(self, x0: Tensor, level: Level) -> Tensor:
        y, A = self.problem.y, self.problem.A
        return x0 + self.strength(level) * A.solve(y - A(x0))

    def renoise(self, eps: Tensor, z: Tensor, level: Level) -> Tensor:
        brought = self.strength(level) * self.problem.sigma_y
        room = (1 - (brought / level.sigma_low.clamp(min=1e-12)) ** 2).clamp(min=0)
        kept = level.kept * room.sqrt()
        fresh = (level.b_next**2 - (level.a_next * brought) ** 2 - kept**2).clamp(min=0).sqrt()
        return kept * eps + fresh * z


@dataclass(frozen=True)
class DampedRule(Rule):
    r"""The correction for an operator with no fast SVD. This form is irkit's own.

    .. math:: \hat{x}_0 = x_0 + (A^\top A + \rho I)^{-1} A^\top (y - A x_0), \qquad
              \rho = (2 \sigma_y / \varsigma)^2

    Here :math:`\varsigma` is the next noise level. Like :class:`SpectralRule`, it backs off in
    the directions where :math:`\sigma_y / s` is large, but it never has to find them. It cannot
    make room for the noise that it brings in, so the factor 2 keeps that below a sixteenth of the
    next state's variance. With no noise it is DDNM's projection, cut off after a few iterations.
    """

    problem: Problem
    factor: float = 2.0

    def guide(self, x0: Tensor, level: Level) -> Tensor:
        y, A, sigma_y = self.problem.y, self.problem.A, self.problem.sigma_y
        rho = (self.factor * sigma_y / level.sigma_low.clamp(min=1e-4)) ** 2
        return x0 + A.solve(y - A(x0), rho)
