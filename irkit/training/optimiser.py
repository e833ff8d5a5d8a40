"""Muon for a network's inner convolutions and AdamW for the rest, on one schedule."""

import torch
from torch import nn

MUON_RATE, ADAM_RATE = 0.005, 0.001
WARMUP = 100  # Steps over which the rates rise.


class Optimiser:
    """Updates a channels-last ``network``, with rates that fall to zero over ``steps``."""

    def __init__(self, network: nn.Module, steps: int, rate: float = 1.0) -> None:
        self.network, self.steps, self.rate = network, steps, rate
        named = dict(network.named_parameters())
        inner = [n for n, p in named.items() if p.ndim == 4 and not n.startswith(("head", "tail"))]
        self.kernels = [named.pop(name) for name in inner]
        # Muon takes matrices only. These views share their memory with the kernels.
        self.matrices = [k.detach().permute(0, 2, 3, 1).view(len(k), -1) for k in self.kernels]
        self.parts: dict[str, torch.optim.Optimizer] = {
            "muon": torch.optim.Muon(self.matrices, MUON_RATE, weight_decay=0.03),
            "adam": torch.optim.AdamW(
                named.values(), ADAM_RATE, betas=(0.9, 0.99), weight_decay=0, fused=True
            ),
        }

    def step(self, loss: torch.Tensor, done: int) -> None:
        """Lower ``loss``, as the step that follows ``done`` others."""
        self.network.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0, foreach=True)
        for matrix, kernel in zip(self.matrices, self.kernels, strict=True):
            assert kernel.grad is not None
            matrix.grad = kernel.grad.permute(0, 2, 3, 1).reshape_as(matrix)
        fraction = min((done + 1) / WARMUP, 1 - done / self.steps)
        for part in self.parts.values():
            part.param_groups[0]["lr"] = fraction * self.rate * part.defaults["lr"]
            part.step()
