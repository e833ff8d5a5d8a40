"""The one step that every sampler is made of."""

from collections.abc import Callable
from dataclasses import dataclass

from torch import Tensor

from irkit.schedule import Level


class Rule:
    """What sets a method apart: how it corrects the estimate, and how it puts noise back.

    As it stands this rule corrects nothing, which is plain DDIM.
    """

    affine = True  # Whether guide is affine in x0. Each subclass has to say so for itself.

    def guide(self, x0: Tensor, level: Level) -> Tensor:
        """Bring the estimate ``x0`` closer to the measurement."""
        return x0

    def renoise(self, eps: Tensor, z: Tensor, level: Level) -> Tensor:
        """The noise of the next state, from the predicted noise ``eps`` and a fresh draw ``z``."""
        return level.kept * eps + level.fresh * z


@dataclass(frozen=True)
class Step:
    """A pure function from one state of the chain to the next.

    It draws no random numbers and keeps no state, and each row of a batch may be at its own level.
    """

    prior: Callable[[Tensor, Level], Tensor]
    rule: Rule

    def __call__(self, x_t: Tensor, level: Level, z: Tensor) -> Tensor:
        eps = self.prior(x_t, level)
        x0 = (x_t - level.b * eps) / level.a  # Tweedie's formula.
        x0_hat = self.rule.guide(x0, level)
        return level.a_next * x0_hat + self.rule.renoise(eps, z, level)

    def given(self, eps: Tensor) -> "Step":
        """This step once the network has answered ``eps``."""
        return Step(lambda x_t, level: eps, self.rule)
