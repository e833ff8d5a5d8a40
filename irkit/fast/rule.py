"""The fast method's step: DDNM+, with each correction carried into the null space."""

from torch import Tensor

from irkit.ddnm_plus import SpectralRule
from irkit.fast.wiener import Wiener
from irkit.operators.matrix import Diagonalised, OrthogonalRows
from irkit.schedule import Level

ETA = 0.85  # DDNM+'s, for the strength of a noisy correction alone.


class SpreadRule(SpectralRule):
    r"""Let a correction of the range move what the Gaussian model says moves with it.

    .. math:: \hat{x}_0 = x_0 + \delta + N\, C_\sigma A^\top (A C_\sigma A^\top)^{-1} A \delta

    Here :math:`\delta` is DDNM+'s correction. DDNM stops there, and leaves the next network call
    to pass the news on to the null space.
    """

    def __init__(self, wiener: Wiener, A: Diagonalised, iterations: int, fraction: float) -> None:
        super().__init__(wiener.problem.y, A, wiener.problem.sigma_y, ETA)
        self.wiener, self.fraction = wiener, fraction
        self.iterations = iterations if isinstance(A, OrthogonalRows) else 0

    def guide(self, x0: Tensor, level: Level) -> Tensor:
        A, delta = self.A, self.correction(x0, level)
        if self.iterations:
            C = self.wiener.model.covariance(level.b / level.a)
            spread, explained = self.wiener.update(A.s * delta, C, 0.0, self.iterations)
            x0, delta = x0 + spread, delta - A.s_inv * explained  # Keeps its null part only.
        return x0 + A.V(delta)

    def renoise(self, eps: Tensor, z: Tensor, level: Level) -> Tensor:
        """What ``y`` sees gets only a ``fraction`` of the noise, so the network sees more of it."""
        room = self.room(self.fraction * level.b_next, level)
        return self.A.replaced(level.kept * eps + level.fresh * z, self.seen, room, z)
