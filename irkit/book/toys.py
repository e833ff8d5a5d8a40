"""Images of two pixels: each is a point in a plane, so a whole distribution can be drawn."""

from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from torch import Tensor

from irkit.priors import GaussianMixture


def two_pixels(left: float, right: float) -> Tensor:
    """One such image, of shape ``(1, 1, 2)``."""
    return torch.tensor([[[left, right]]], dtype=torch.float64)


def toy_prior() -> GaussianMixture:
    """Four kinds of image on [-1, 1]: flat dark, flat bright, and an edge either way."""
    means = [(-0.55, -0.55), (0.55, 0.55), (-0.5, 0.5), (0.5, -0.5)]
    flat = torch.tensor([[0.02, 0.016], [0.016, 0.02]], dtype=torch.float64)
    edge = 0.015 * torch.eye(2, dtype=torch.float64)
    return GaussianMixture(
        weights=[0.3, 0.3, 0.3, 0.1],
        means=torch.stack([two_pixels(*mean) for mean in means]),
        covariances=torch.stack([flat, flat, edge, edge]),
    )


def plane(titles: Sequence[str], limit: float = 1.1, rows: int = 1) -> tuple[Figure, list[Axes]]:
    """Rows of square, labelled panels that reach from ``-limit`` to ``limit``."""
    columns = len(titles) // rows
    side = min(2.6, 8 / columns)
    size = (side * columns + 0.5, rows * (side + 0.1) + 0.4) if len(titles) > 1 else (4, 3.9)
    figure, grid = plt.subplots(rows, columns, figsize=size, squeeze=False)
    for ax, title in zip(grid.flat, titles, strict=True):
        span = (-limit, limit)
        ax.set(title=title, xlabel="left pixel", ylabel="right pixel", xlim=span, ylim=span)
        ax.set_aspect("equal")
        ax.label_outer()
    plt.close(figure)  # It is shown as the cell's value, once.
    return figure, list(grid.flat)


def draw_density(ax: Axes, prior: GaussianMixture, sigma: float = 0.0, scale: float = 1.0) -> None:
    """Shade the density of ``scale * (x0 + sigma * n)``. Darker is likelier, on a root scale."""
    left, right = torch.meshgrid(
        torch.linspace(*ax.get_xlim(), 120), torch.linspace(*ax.get_ylim(), 120), indexing="xy"
    )
    points = torch.stack([left, right], -1).view(-1, 1, 1, 2)
    root = (prior.log_prob(points / scale, sigma) / 2).exp().view(left.shape)
    shades = torch.linspace(0.08, 1, 7)
    ax.contourf(left, right, root / root.max(), shades, cmap="Greys", vmin=-0.1, vmax=2, zorder=0)


def draw_points(ax: Axes, images: Tensor, **style: Any) -> None:
    """Draw a batch of two-pixel images as dots. ``style`` goes to matplotlib's ``scatter``."""
    left, right = images.detach().reshape(-1, 2).T
    style = {"s": 5, "alpha": 0.5, "linewidths": 0} | style
    ax.scatter(left, right, **style)
