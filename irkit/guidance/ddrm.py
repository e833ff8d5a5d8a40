"""DDRM: treat each singular direction by how noisy its measurement is."""

from dataclasses import dataclass

import torch
from torch import Tensor

from irkit.ddnm_plus import SpectralRule
from irkit.method import Method
from irkit.operators.matrix import Diagonalised
from irkit.priors.base import Prior
from irkit.problem import Problem
from irkit.schedule import Level
from irkit.step import Step
from irkit.utils.checks import number


class DDRMRule(SpectralRule):
    """DDNM+'s rule, which it equals at ``eta_b = 1`` wherever ``y`` is noisy."""

    affine = True

    def __init__(self, problem: Problem, eta: float, eta_b: float) -> None:
        if not isinstance(problem.A, Diagonalised):
            raise ValueError(
                "DDRM needs an operator with a fast SVD, and this one has none. Use "
                "method='ddnm', or for a blur boundary='circular'."
            )
        super().__init__(problem.y, problem.A, problem.sigma_y, eta)
        self.eta_b = eta_b
        self.noisy = self.seen  # What y sees never keeps the predicted noise, even if y is exact.

    def strength(self, level: Level) -> Tensor:
        full = super().strength(level)
        return torch.where(level.sigma_low >= self.nu, self.eta_b * full, full)

    def start(self, level: Level, z: Tensor) -> Tensor:
        """Centre the first state on ``y``, wherever that is less noisy than the state."""
        spread = (level.b**2 - (level.a * self.nu) ** 2).clamp(min=0).sqrt()
        change = level.a * self.y_bar + (spread - level.b) * self.A.Vt(z)
        return level.b * z + self.A.V(self.seen * (spread > 0) * change)


@dataclass(frozen=True)
class DDRM(Method):
    """Denoising diffusion restoration models. The operator needs a fast SVD.

    Attributes:
        eta_b: The fraction of the full correction, while the state is noisier than ``y``.

    References:
        Kawar, Elad, Ermon and Song (2022), Denoising diffusion restoration models.
    """

    steps: int = 20
    eta_b: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        number("eta_b", self.eta_b, 0, 1)

    @property
    def projects(self) -> bool:
        return self.eta_b == 1

    def step(self, prior: Prior, problem: Problem) -> Step:
        return Step(prior, DDRMRule(problem, self.eta, self.eta_b))

    def start(self, problem: Problem, level: Level, z: Tensor) -> Tensor:
        return DDRMRule(problem, self.eta, self.eta_b).start(level, z)
