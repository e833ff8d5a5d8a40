"""The fast method's step: DDNM's, with a weight on each of its parts."""

import torch.nn.functional as F
from torch import Tensor

from irkit.fast.weights import Weights
from irkit.fast.wiener import Wiener
from irkit.schedule import Level
from irkit.step import Rule
from irkit.utils.filters import fine_detail

ITERATIONS = 2  # Of conjugate gradients, to spread a correction.


class SpreadRule(Rule):
    r"""Sharpen the estimate, spread its correction into the null space, and project it.

    .. math:: v \leftarrow v + g\, C_\sigma A^\top (A C_\sigma A^\top + \sigma_y^2 I)^{-1} (y - A v)

    That is how the Gaussian model would correct ``v``. DDNM corrects the range alone, and leaves
    the next network call to pass the news on to the null space.

    Args:
        table: The :class:`~irkit.fast.weights.Weights`, on the problem's device.
        spreads: Whether to make that correction at all.
    """

    def __init__(self, wiener: Wiener, table: Tensor, *, spreads: bool) -> None:
        self.wiener, self.spreads = wiener, spreads
        self.y, self.A, self.sigma_y = wiener.problem.y, wiener.A, wiener.problem.sigma_y
        self.noisy = bool(self.sigma_y.any())
        self.table = F.pad(table, (0, 0, 0, 1))  # No call follows the last, and no noise.

    def extrapolate(self, x0: Tensor, previous: Tensor, level: Level) -> tuple[Tensor, Tensor]:
        """Go on past ``x0``, away from the ``previous`` estimate, and remember ``x0``."""
        m = Weights.of(self.table[level.index]).extrapolation
        return x0 + m * (x0 - previous), x0

    def guide(self, x0: Tensor, level: Level) -> Tensor:
        y, A, sigma = self.y, self.A, level.b / level.a
        w = Weights.of(self.table[level.index])
        v = x0 + w.sharpening * fine_detail(x0)
        if self.spreads:
            C = self.wiener.model.covariance(sigma)
            v = v + w.spreading * self.wiener.update(y - A(v), C, self.sigma_y, ITERATIONS)[0]
        return v + A.solve(y - A(v), self._rho(w.log_damping, sigma))

    def renoise(self, eps: Tensor, z: Tensor, level: Level) -> Tensor:
        return level.b_next * self.noise(eps, z, level.index + 1, level.sigma_low.clamp(min=1e-4))

    def noise(self, eps: Tensor, z: Tensor, index: Tensor, sigma: Tensor) -> Tensor:
        """The noise for the call ``index``, in units of its level ``sigma``."""
        w = Weights.of(self.table[index])
        null, seen = w.fresh_null * z + w.kept_null * eps, w.fresh_range * z + w.kept_range * eps
        return null + self.A.solve(self.A(seen - null), self._rho(w.log_noise_damping, sigma))

    def _rho(self, log_damping: Tensor, sigma: Tensor) -> Tensor | None:
        return log_damping.exp() * (self.sigma_y / sigma) ** 2 if self.noisy else None
