"""One training run's state: the network, its running average and the optimisers."""

import copy
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from irkit.priors.unet import UNet
from irkit.training.batches import Crops
from irkit.training.objective import denoising_loss
from irkit.training.optimiser import Optimiser
from irkit.training.settings import Settings
from irkit.utils.hardware import has_bfloat16


class Trainer:
    """Takes optimiser steps. Each depends on the seed and its number alone, so a run resumes."""

    def __init__(self, settings: Settings, device: torch.device, start: UNet | None = None) -> None:
        self.settings, self.device, self.done = settings, device, 0
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(settings.seed)
            self.network = UNet(settings.widths, settings.depths)
        if start is not None:
            self.network.load_state_dict(start.state_dict())
        self.network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.average = copy.deepcopy(self.network).requires_grad_(False)
        self.optimiser = Optimiser(self.network, settings.steps, settings.rate)

    def step(self, batch: Sequence[Crops]) -> Tensor:
        """Learn from one batch of crops, and return its loss."""
        (seed,) = np.random.SeedSequence([self.settings.seed, self.done]).generate_state(1)
        generator = torch.Generator(self.device).manual_seed(int(seed))
        pixels = sum(crops.x0.numel() for crops in batch)
        loss = torch.stack([self._loss(c, generator) * c.x0.numel() / pixels for c in batch]).sum()
        self.optimiser.step(loss, self.done)
        self.done += 1
        self._update_average()
        return loss.detach()

    def _loss(self, crops: Crops, generator: torch.Generator) -> Tensor:
        x0, sigma, chroma = (tensor.to(self.device, non_blocking=True).float() for tensor in crops)
        n = torch.empty_like(x0).normal_(generator=generator)
        n = n.mean(1, keepdim=True).lerp(n, chroma)
        with torch.autocast(self.device.type, torch.bfloat16, enabled=has_bfloat16(self.device)):
            estimate = self.network(x0 + sigma * n, sigma)
        return denoising_loss(estimate, x0, sigma)

    @torch.no_grad()
    def _update_average(self) -> None:
        """Average over the last fiftieth of the steps so far."""
        for mean, now in zip(self.average.parameters(), self.network.parameters(), strict=True):
            mean.lerp_(now, min(1.0, 50 / self.done))

    def state(self) -> dict[str, Tensor]:
        """Everything that :meth:`resume` needs."""
        state = {"done": torch.tensor(self.done)}
        state |= self.network.state_dict(prefix="network.")
        state |= self.average.state_dict(prefix="average.")
        for name, optimiser in self.optimiser.parts.items():
            for index, buffers in optimiser.state_dict()["state"].items():
                state |= {f"{name}.{index}.{key}": value for key, value in buffers.items()}
        return state

    def resume(self, state: dict[str, Tensor]) -> None:
        """Go on from a stored :meth:`state`."""

        def under(prefix: str) -> dict[str, Tensor]:
            return {k.removeprefix(prefix): v for k, v in state.items() if k.startswith(prefix)}

        self.done = int(state["done"])
        self.network.load_state_dict(under("network."))
        self.average.load_state_dict(under("average."))
        for name, optimiser in self.optimiser.parts.items():
            buffers = {
                # The fused optimiser needs each buffer laid out in memory as its parameter is.
                index: {
                    key: torch.empty_like(parameter).copy_(value) if value.ndim else value
                    for key, value in under(f"{name}.{index}.").items()
                }
                for index, parameter in enumerate(optimiser.param_groups[0]["params"])
            }
            optimiser.load_state_dict(optimiser.state_dict() | {"state": buffers})
