"""A prior for which everything has a closed form: the oracle of the tests and the book."""

import copy
import math
from collections.abc import Sequence

import torch
from torch import Tensor

from irkit.operators.base import Operator
from irkit.priors.base import Prior
from irkit.utils.space import Space

MAX_VALUES = 4096  # In one image. The covariances are dense.


class GaussianMixture(Prior):
    r"""The distribution :math:`\sum_k w_k\, N(\mu_k, \Sigma_k)` over small images.

    Like every prior it is on [-1, 1], and so is all that its methods take and return. It computes
    in float64.

    Args:
        weights: ``(K,)``. They are scaled to sum to 1.
        means: ``(K, C, H, W)``.
        covariances: ``(K, d, d)``, over the ``d`` values of a flattened image.
    """

    def __init__(
        self, weights: Tensor | Sequence[float], means: Tensor, covariances: Tensor
    ) -> None:
        self.means, self.covariances = means.double().clone(), covariances.double().clone()
        weights = torch.as_tensor(weights, dtype=torch.float64, device=means.device)
        count, d = len(means), means[0].numel()
        if means.ndim != 4 or weights.shape != (count,) or covariances.shape != (count, d, d):
            raise ValueError(
                f"Got shapes {tuple(weights.shape)}, {tuple(means.shape)} and "
                f"{tuple(covariances.shape)}. Expected weights (K,), means (K, C, H, W) and "
                "covariances (K, d, d), with d = C·H·W."
            )
        if d > MAX_VALUES:
            raise ValueError(f"The images have {d} values. Use at most {MAX_VALUES}.")
        if not ((weights >= 0).all() and weights.sum() > 0):
            raise ValueError(f"The weights are {weights.tolist()}. Use none below 0, not all 0.")
        self.weights = weights / weights.sum()
        variances, self.axes = torch.linalg.eigh(self.covariances)
        slack = 1e-6 * (1 + variances.max())
        if variances.min() < -slack or (covariances - covariances.mT).abs().max() > slack:
            raise ValueError("A covariance is not symmetric and positive. Build it as L @ L.T.")
        self.variances = variances.clamp(min=0)
        self.shape = tuple(means.shape[1:])
        self.channels, self.size, self.device = self.shape[0], self.shape[1:], means.device

    def denoise(self, x: Tensor, sigma: Tensor | float) -> Tensor:
        r"""Each component's Wiener estimate, weighted by how likely it is to have made ``x``."""
        offsets, spread, log_joint = self._components(x, sigma)
        shrunk = torch.einsum("kij,bkj->bki", self.axes, offsets * self.variances / spread)
        estimates = self.means.flatten(1) + shrunk
        return (log_joint.softmax(1)[..., None] * estimates).sum(1).view(x.shape).to(x.dtype)

    def log_prob(self, x: Tensor, sigma: Tensor | float = 0.0) -> Tensor:
        r"""The log density of :math:`x_0 + \sigma n` at each image of the batch ``x``."""
        return self._components(x, sigma)[2].logsumexp(1)

    def sample(self, count: int, seed: int = 0) -> Tensor:
        """Draw ``count`` images exactly."""
        generator = torch.Generator(self.device).manual_seed(seed)
        chosen = torch.multinomial(self.weights, count, replacement=True, generator=generator)
        x = self.means.new_empty(count, self.axes.shape[-1]).normal_(generator=generator)
        for k, (axes, variances) in enumerate(zip(self.axes, self.variances, strict=True)):
            x[chosen == k] = (x[chosen == k] * variances.sqrt()) @ axes.T
        return self.means[chosen] + x.view(count, *self.shape)

    @property
    def mean(self) -> Tensor:
        """The mean image, ``(C, H, W)``."""
        return torch.einsum("k,kchw->chw", self.weights, self.means)

    @property
    def covariance(self) -> Tensor:
        """The covariance of the flattened image, ``(d, d)``."""
        offsets = (self.means - self.mean).flatten(1)
        spread = self.covariances + offsets[:, :, None] * offsets[:, None, :]
        return torch.einsum("k,kij->ij", self.weights, spread)

    def posterior(self, y: Tensor, A: Operator, sigma_y: float = 0.0) -> "GaussianMixture":
        r"""The exact distribution of :math:`x` given one measurement :math:`y = A x + \sigma_y n`.

        It is a mixture again: each component is conditioned on ``y``, and reweighted by how well
        it predicts ``y``.
        """
        space = A.space_behind(y, self.shape)
        d = self.axes.shape[-1]
        dense = A(space.adopt(torch.eye(d)).view(d, *self.shape)).reshape(d, -1).T.double()
        if y.numel() != len(dense):
            raise ValueError(f"y has shape {tuple(y.shape)}. Give one measurement, not a batch.")
        # Keep the independent rows only: the others say nothing about x.
        U, s, _ = torch.linalg.svd(dense, full_matrices=False)
        U = U[:, s > s[0] * d * torch.finfo(y.dtype).eps]
        M, measured = U.T @ dense, U.T @ y.double().flatten()

        residual = measured - self.means.flatten(1) @ M.T
        S = M @ self.covariances @ M.T + sigma_y**2 * torch.eye(len(M)).to(M)
        gain = torch.linalg.solve(S, M @ self.covariances).mT
        surprise = (residual * torch.linalg.solve(S, residual[..., None])[..., 0]).sum(1)
        covariances = self.covariances - gain @ M @ self.covariances
        return GaussianMixture(
            (self.weights.log() - (surprise + S.logdet()) / 2).softmax(0),
            self.means + (gain @ residual[..., None]).view_as(self.means),
            (covariances + covariances.mT) / 2,
        )

    def prepared(self, space: Space, precision: str = "auto") -> "GaussianMixture":
        moved = copy.copy(self)
        moved.device = space.device
        for name in ("weights", "means", "covariances", "axes", "variances"):
            setattr(moved, name, getattr(self, name).to(space.device))
        return moved

    def _components(self, x: Tensor, sigma: Tensor | float) -> tuple[Tensor, Tensor, Tensor]:
        """``x`` along each component's axes, its variance there, and log p(x, component)."""
        sigma = torch.as_tensor(sigma, dtype=torch.float64, device=x.device).reshape(-1, 1, 1)
        centred = x.double().flatten(1)[:, None] - self.means.flatten(1)
        offsets = torch.einsum("kij,bki->bkj", self.axes, centred)
        spread = self.variances + sigma**2
        log_density = -(offsets**2 / spread + (2 * math.pi * spread).log()).sum(2) / 2
        return offsets, spread, self.weights.log() + log_density
