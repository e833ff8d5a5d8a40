"""Fitting the fast method's step weights by gradient descent, with the network frozen."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from irkit.fast.method import Planned
from irkit.metrics.perceptual import perceptual_distance
from irkit.priors import Prior
from irkit.priors.wrappers import Wrapper
from irkit.schedule import Level
from irkit.training.examples import Examples
from irkit.utils.hardware import has_bfloat16
from irkit.utils.space import Space

FLOORS = 1e-5, 0.01  # Of MSE and LPIPS. Without them, flat crops would decide everything.
RECOMPUTED = 128**2  # From this many pixels on, only one call's activations are held at a time.


@dataclass(frozen=True)
class Fitter:
    """Lowers ``log MSE + perceptual · log LPIPS`` on the ``examples``."""

    prior: Prior
    examples: Examples
    rng: np.random.Generator
    tick: Callable[[], object]

    def descend(self, start: Tensor, perceptual: float, iterations: int, rate: float) -> Tensor:
        """The table of weights that Adam reaches from ``start``."""
        table = start.clone().requires_grad_()
        adam = torch.optim.Adam([table], betas=(0.8, 0.95))
        for done in range(iterations):
            adam.param_groups[0]["lr"] = rate * (1 - done / iterations)
            adam.zero_grad()
            self._loss(table, perceptual).backward()
            if torch.nn.utils.clip_grad_norm_([table], 1 + perceptual).isfinite():
                adam.step()
            self.tick()
        return table.detach()

    def _loss(self, table: Tensor, perceptual: float) -> Tensor:
        x, problem = self.examples.draw(self.rng)
        seeds = self.rng.integers(2**31, size=len(x))
        chain = Planned(table, self.examples.conditions).chain(self.prior, problem, seeds)
        *_, result = chain.states()  # Unlike run, this keeps the autograd graph.
        loss = ((result - x).square().mean() + FLOORS[0]).log()
        if not perceptual:
            return loss
        with torch.autocast(x.device.type, torch.bfloat16, enabled=has_bfloat16(x.device)):
            distance = perceptual_distance(result.clamp(-1, 1), x)
        return loss + perceptual * (distance.float().mean() + FLOORS[1]).log()


class Differentiable(Wrapper):
    """``prior``, with the gradient by its noise level that fitting needs, in bounded memory.

    Args:
        timed: The network is told a whole time, which has no gradient. A finite difference
            stands in for it, at the price of one more call.
    """

    def __init__(self, prior: Prior, *, timed: bool) -> None:
        super().__init__(prior)
        self.timed = timed

    def denoise(self, x: Tensor, sigma: Tensor) -> Tensor:
        return self.prior.denoise(x, sigma)

    def check_gradient(self, space: Space) -> None:
        """Refuse a prior that autograd cannot follow."""
        x, reason = space.random().requires_grad_(), "its result has no gradient"
        try:
            if self.denoise(x, x.new_tensor(0.3)).requires_grad:
                return
        except RuntimeError as error:
            if "grad" not in (reason := str(error)):
                raise
        raise ValueError(f"Fitting needs a prior that autograd can follow, but {reason}.")

    def __call__(self, x_t: Tensor, level: Level) -> Tensor:
        if x_t[0, 0].numel() >= RECOMPUTED:
            eps: Tensor = checkpoint(self.prior, x_t, level, use_reentrant=False)
        else:
            eps = self.prior(x_t, level)
        if not self.timed:
            return eps
        log_sigma = (level.b / level.a).log()
        with torch.no_grad():
            later = (level.t + 1 + level.t // 5).clamp(max=len(self.schedule) - 1)
            rise = (self.schedule.sigmas(later) / self.schedule.sigmas(level.t)).log().to(eps)
            slope = (self.prior(x_t, replace(level, t=later)) - eps) / rise.clamp(min=1e-3)
        return eps + slope * (log_sigma - log_sigma.detach())
