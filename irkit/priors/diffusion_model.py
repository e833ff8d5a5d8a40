"""A network that is told a time, as most published ones are, as a prior."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Self

import torch
from torch import Tensor, nn

from irkit.priors.runner import Network, PriorWithRunner, Runner
from irkit.schedule import Level, Schedule
from irkit.utils.checks import choice, whole_number
from irkit.utils.space import Space

PIXELS = {"cpu": 2**13, "cuda": 2**21}  # In one pass through the network, which bounds memory.


class DiffusionModel(PriorWithRunner):
    """The prior of ``network(x_t, t)``, for images on [-1, 1] and whole times ``t`` of shape (B,).

    Args:
        network: A module or a function. Output channels past the image's are ignored.
        predicts: The noise (``"epsilon"``), the clean image (``"sample"``) or the velocity
            (``"v_prediction"``).
        schedule: The one it was trained on; by default the linear one of 1000 times.
        channels: Of its images.
        size: Their side or ``(H, W)``; by default any.
        copy: Work on a copy of a module, which irkit freezes and puts in evaluation mode.
        graphs: On a GPU, replay small batches as CUDA graphs. The network must then never wait
            for the host, and do the same work whenever the shapes are the same.
    """

    tileable = True

    def __init__(
        self,
        network: Network,
        *,
        predicts: str = "epsilon",
        schedule: Schedule | None = None,
        channels: int = 3,
        size: int | Sequence[int] | None = None,
        copy: bool = True,
        graphs: bool = False,
    ) -> None:
        self.predicts = choice("predicts", predicts, ("epsilon", "sample", "v_prediction"))
        self.channels = whole_number("channels", channels, 1)
        self.size = None if size is None else (size, size) if isinstance(size, int) else (*size,)
        self.schedule = schedule or self.schedule
        if isinstance(network, nn.Module):
            network = (deepcopy(network) if copy else network).eval().requires_grad_(False)
            self.device = next(network.parameters(), torch.empty(0)).device
        self.run = Runner(network, PIXELS, graphs=graphs)
        sigmas = self.schedule.sigmas(torch.arange(len(self.schedule)))
        self.log_sigmas = sigmas.log().to(self.device)

    def __call__(self, x_t: Tensor, level: Level) -> Tensor:
        return self._noise(x_t, level.t, level.a, level.b)

    def denoise(self, x: Tensor, sigma: Tensor | float) -> Tensor:
        sigma = torch.as_tensor(sigma, dtype=x.dtype, device=x.device).reshape(-1, 1, 1, 1)
        sigma = sigma.clamp(min=1e-12)
        t = (sigma.log() - self.log_sigmas).abs().argmin(-1)  # The nearest time that was trained.
        a = (1 + sigma**2).rsqrt()
        return x.where(sigma <= 1e-12, x - sigma * self._noise(a * x, t, a, a * sigma))

    def to(self, space: Space, precision: str) -> Self:
        ready = super().to(space, precision)
        ready.log_sigmas = self.log_sigmas.to(space.device)
        return ready

    def fingerprint(self) -> str:
        schedule = f"{len(self.schedule)} times to σ = {self.log_sigmas[-1].exp():.4g}"
        return f"{self.run.fingerprint() or super().fingerprint()}, {self.predicts}, {schedule}"

    def _noise(self, x_t: Tensor, t: Tensor, a: Tensor, b: Tensor) -> Tensor:
        # Further channels hold a learnt variance, which no method here uses.
        output = self.run(x_t, t)[:, : self.channels].to(x_t.dtype).contiguous()
        if output.shape != x_t.shape:
            raise ValueError(
                f"For images of shape {tuple(x_t.shape)}, the network returns "
                f"{tuple(output.shape)}. Expected the same shape, or more channels."
            )
        if self.predicts == "sample":
            return (x_t - a * output) / b
        return a * output + b * x_t if self.predicts == "v_prediction" else output
