"""How much noise there is at each time, and which times a sampler visits."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from itertools import pairwise

import torch
from torch import Tensor

from irkit.utils.checks import whole_number

CLEAN = -1  # The time of the clean image.
GRIDS = ("uniform", "tas", "root")


@dataclass(frozen=True)
class Level:
    r"""All that a step needs to know of its place in the chain.

    The state at time ``t`` is :math:`x_t = a\,x_0 + b\,\epsilon`, with :math:`a^2 + b^2 = 1`.
    Each field is ``(N, 1, 1, 1)``. ``N`` rows may be the steps of a whole chain, one step shared
    by a batch (``N = 1``), or a different step for each image.

    Attributes:
        index: The step's place in its chain, from 0. Times can repeat; this cannot.
        t: The time that the step starts from.
        a, b: The scales of image and noise there.
        a_next, b_next: The same where the step lands.
        sigma_low: The ratio ``b / a`` that it comes down to. That is ``b_next / a_next``, unless
            time travel takes the state back up.
        kept: The weight of the predicted noise in the next state.
        fresh: The weight of new noise in it.
    """

    index: Tensor
    t: Tensor
    a: Tensor
    b: Tensor
    a_next: Tensor
    b_next: Tensor
    sigma_low: Tensor
    kept: Tensor
    fresh: Tensor

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, rows: int | slice | Tensor) -> "Level":
        return Level(*(column[rows].view(-1, 1, 1, 1) for column in self._columns()))

    def __iter__(self) -> Iterator["Level"]:
        return (self[row] for row in range(len(self)))

    def to(self, device: torch.device, dtype: torch.dtype) -> "Level":
        return Level(
            *(c.to(device, dtype if c.is_floating_point() else None) for c in self._columns())
        )

    def stacked(self) -> "Level":
        """The same rows, shaped to meet states ``(N, B, C, H, W)``."""
        return Level(*(column[..., None] for column in self._columns()))

    def with_fresh(self, c: Tensor) -> "Level":
        """The same steps, with ``c`` of fresh noise and the rest of ``b_next`` kept."""
        return replace(self, fresh=c, kept=(self.b_next**2 - c**2).clamp(min=0).sqrt())

    def _columns(self) -> list[Tensor]:
        return [getattr(self, field.name) for field in fields(self)]


class Schedule:
    r"""A diffusion that adds noise of variance :math:`\beta_t` at each time :math:`t`."""

    def __init__(self, betas: Tensor) -> None:
        if betas.ndim != 1 or not ((betas > 0) & (betas <= 1)).all():
            raise ValueError("betas must be one row of variances, each above 0 and at most 1.")
        # A variance of 1 leaves no trace of the image, and Tweedie's formula would divide by 0.
        self.betas = betas.double().cpu().where(betas.cpu() < 1, 0.999)
        self.alpha_bar = torch.cumprod(1 - self.betas, 0)

    @classmethod
    def linear(cls, length: int = 1000, first: float = 1e-4, last: float = 0.02) -> "Schedule":
        """The schedule of Ho, Jain and Abbeel (2020), which all the papers use."""
        return cls(torch.linspace(first, last, length, dtype=torch.float64))

    def __len__(self) -> int:
        return len(self.betas)

    def scales(self, t: int | Sequence[int] | Tensor) -> tuple[Tensor, Tensor]:
        r"""Return :math:`a = \sqrt{\bar\alpha_t}` and :math:`b = \sqrt{1 - \bar\alpha_t}`."""
        t = torch.as_tensor(t)
        alpha_bar = torch.where(t == CLEAN, 1.0, self.alpha_bar.to(t.device)[t])
        return alpha_bar.sqrt(), (1 - alpha_bar).sqrt()

    def uniform_grid(self, steps: int) -> list[int]:
        """``steps`` evenly spaced times that fall to 0."""
        steps = whole_number("steps", steps, 1, len(self))
        return [len(self) * k // steps for k in reversed(range(steps))]

    def tas_grid(self, steps: int) -> list[int]:
        r"""EquS's timestep-aware schedule, :math:`t_j = \lfloor 999\,(1 - j / (T - 1))^2 \rfloor`.

        It spends half of its steps in the least noisy quarter of the times, and may repeat a time.
        """
        last = whole_number("steps", steps, 1, len(self)) - 1
        if last == 0:
            return [len(self) - 1]
        return [(len(self) - 1) * k**2 // last**2 for k in range(last, -1, -1)]

    def root_grid(self, steps: int) -> list[int]:
        r"""DiffPIR's grid, :math:`t_j = 999 - \lfloor 1000 \sqrt{j / (T - 1)} \rfloor`."""
        last = max(1, whole_number("steps", steps, 1, len(self)) - 1)
        falls = (math.isqrt(len(self) ** 2 * j // last) for j in range(steps))
        return [max(0, len(self) - 1 - fall) for fall in falls]

    def sigmas(self, t: Tensor) -> Tensor:
        """The noise level ``b / a`` at the times ``t``."""
        a, b = self.scales(t)
        return b / a

    def grid(self, grid: str | Sequence[int], steps: int) -> list[int]:
        """The times of a named grid, or the given ones once they are checked."""
        if isinstance(grid, str):
            return list(getattr(self, f"{grid}_grid")(steps))
        times = [whole_number("A time of the grid", t, 0, len(self) - 1) for t in grid]
        if not times or any(t < following for t, following in pairwise(times)):
            raise ValueError(f"The grid is {times}. Give times that fall, as in [900, 500, 0].")
        return times

    def levels(self, times: Sequence[int], lows: Sequence[int] | None = None) -> Level:
        """The deterministic chain that visits ``times`` and then the clean image.

        Args:
            times: Where each step starts, and so where the one before it lands.
            lows: The time that each step comes down to, where that is not where it lands.
        """
        landings = [*times[1:], CLEAN]
        (a, b), (a_next, b_next) = self.scales(times), self.scales(landings)
        a_low, b_low = self.scales(landings if lows is None else lows)
        index, t = torch.arange(len(times)), torch.tensor(times)
        return Level(index, t, a, b, a_next, b_next, b_low / a_low, b_next, torch.zeros_like(a))[:]

    def levels_at(self, sigmas: Tensor) -> Level:
        """The deterministic chain through the noise levels ``sigmas``, which may lie between times.

        Each step's time is the nearest one. Its scales can be differentiated by ``sigmas``.
        """
        known = self.sigmas(torch.arange(len(self)))
        sigmas = sigmas.double().clamp(known[0], known[-1])
        t = (sigmas.log()[:, None] - known.log()).abs().argmin(1)
        low = torch.cat([sigmas[1:], sigmas.new_zeros(1)])
        a, a_next = (1 + sigmas**2).rsqrt(), (1 + low**2).rsqrt()
        b, b_next = a * sigmas, a_next * low
        return Level(torch.arange(len(t)), t, a, b, a_next, b_next, low, b_next, 0 * a)[:]
