"""Using a prior on an image that it cannot take whole. Samplers never know."""

from collections.abc import Callable

import torch
from torch import Tensor

from irkit.operators.separable import source_index
from irkit.priors.base import Prior
from irkit.schedule import Level
from irkit.utils.tiles import cover, feather

Ask = Callable[[Tensor, Tensor], Tensor]  # From tiles, and the image that each is of.
TILES = 16  # In one batch.


class Blended(Prior):
    """A ``prior`` of one size, on overlapping tiles whose answers are blended at every step.

    Neighbours then start each step from the same pixels, so they cannot drift apart. An image
    that is too small is mirrored out to the prior's size.
    """

    def __init__(self, prior: Prior, tile: tuple[int, int]) -> None:
        self.prior, self.tile = prior, tile
        self.schedule, self.channels, self.device = prior.schedule, prior.channels, prior.device

    def __call__(self, x_t: Tensor, level: Level) -> Tensor:
        return self._blend(x_t, lambda tiles, rows: self.prior(tiles, level[rows % len(level)]))

    def denoise(self, x: Tensor, sigma: Tensor) -> Tensor:
        each = sigma.reshape(-1, 1, 1, 1).expand(len(x), 1, 1, 1)
        return self._blend(x, lambda tiles, rows: self.prior.denoise(tiles, each[rows]))

    def _blend(self, x: Tensor, ask: Ask) -> Tensor:
        height, width = x.shape[-2:]
        for dim, side in zip((-2, -1), self.tile, strict=True):
            if x.shape[dim] < side:
                x = x.index_select(
                    dim, source_index(torch.arange(side, device=x.device), x.shape[dim])
                )
        size, overlap = (x.shape[-2], x.shape[-1]), max(1, min(self.tile) // 4)
        boxes, rows = cover(size, self.tile, overlap), torch.arange(len(x), device=x.device)
        total, weights = torch.zeros_like(x), x.new_zeros(size)
        for some in (boxes[i : i + TILES] for i in range(0, len(boxes), TILES)):
            answers = ask(torch.cat([box.of(x) for box in some]), rows.repeat(len(some)))
            for box, answer in zip(some, answers.split(len(x)), strict=True):
                weight = feather(box, size, overlap).to(x, non_blocking=True)
                box.of(total).add_(weight * answer)
                box.of(weights).add_(weight)
        return (total / weights)[..., :height, :width]
