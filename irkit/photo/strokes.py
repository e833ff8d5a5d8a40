"""Spreading a few strokes of colour over a grey photo, up to its edges.

References:
    After Levin, Lischinski and Weiss (2004), Colorization using optimization.
"""

import numpy as np
import torch
import torch.nn.functional as F
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import spsolve
from scipy.spatial import KDTree
from torch import Tensor

SUPERPIXELS = 5000  # Unpainted ones, at most. The linear system has one unknown for each.
UNKNOWNS = 50_000  # With the painted ones.
EDGE = 0.004  # The step in grey that halves a weight: one level in 255.
LOOKALIKE = 1e-4  # The weight between superpixels that are alike but need not touch.
PULL = 100  # The weight of a painted pixel, where that of two equal neighbours is 1.


def spread_strokes(grey: Tensor, chroma: Tensor, painted: Tensor) -> Tensor:
    r"""Continue ``chroma`` from where it is ``painted``, so that it varies where ``grey`` does.

    .. math:: \min_u \sum_{i \sim j} w_{ij} (u_i - u_j)^2 + \lambda \sum_{painted} (u_i - c_i)^2

    This is a Gaussian model too, and its posterior mean is one sparse linear system.

    Args:
        grey: ``(1, H, W)``.
        chroma: ``(3, h, w)``, at any size.
        painted: ``(1, h, w)``, true on the strokes.
    """
    layers = torch.cat([painted, painted * chroma])
    layers = F.adaptive_avg_pool2d(layers, (grey.shape[1], grey.shape[2])).flatten(1).cpu()
    labels, means, borders = _superpixels(grey[0].cpu().float().numpy(), layers[0].numpy() > 0)
    known, *wanted = (PULL * np.bincount(labels, layer.numpy()) for layer in layers)

    # A steep power law stops colour at weak edges. Its floor keeps the system well conditioned.
    step = np.abs(means[borders.row] - means[borders.col]).astype(float)
    borders.data = borders.data * (1 / (1 + (step / EDGE) ** 5) + 1e-9)
    W = borders + LOOKALIKE * _lookalikes(labels.reshape(grey.shape[1:]), means)
    system = sparse.diags_array(W.sum(1) + known) - W
    solution = spsolve(system.tocsc(), np.stack(wanted, 1))
    return torch.from_numpy(solution.T).to(grey)[:, labels].view(3, *grey.shape[1:])


def _lookalikes(labels: np.ndarray, means: np.ndarray) -> sparse.csr_array:
    """Link each superpixel to its nearest neighbours in position and grey.

    So a region without a stroke, such as sky between branches, takes the colour of one like it.
    """
    sizes = np.bincount(labels.ravel()) * max(labels.shape)
    centres = [np.bincount(labels.ravel(), x.ravel()) / sizes for x in np.indices(labels.shape)]
    points, count = np.stack([*centres, 3 * means], 1), min(7, len(means))
    b = np.ravel(KDTree(points).query(points, count)[1])
    a = np.repeat(np.arange(len(means)), count)
    links = sparse.csr_array((np.ones(len(a)), (a, b)), (len(means),) * 2)
    return links + links.T


def _superpixels(
    grey: np.ndarray, painted: np.ndarray
) -> tuple[np.ndarray, np.ndarray, sparse.coo_array]:
    """Each pixel's superpixel, their mean greys, and the lengths of the borders between them.

    In each round, every superpixel joins its most similar neighbour (Borůvka's algorithm). Unlike
    the square pixels of a small copy, they do not straddle an edge or swallow a thin line.
    """
    labels, means = np.arange(grey.size, dtype=np.int32), grey.ravel()
    index = labels.reshape(grey.shape)
    a = np.concatenate([index[:, 1:].ravel(), index[1:].ravel()])
    b = np.concatenate([index[:, :-1].ravel(), index[:-1].ravel()])
    lengths, random = np.ones(len(a), np.float32), np.random.default_rng(0)
    free = ~painted
    while free.sum() > SUPERPIXELS or len(means) > UNKNOWNS:
        # Ties are broken at random, or a flat area would merge in one round.
        step = np.abs(means[a] - means[b]) + 1e-3 * random.random(len(a), np.float32)
        least = np.full(len(means), np.inf, np.float32)
        np.minimum.at(least, a, step)
        np.minimum.at(least, b, step)
        if len(means) <= UNKNOWNS:
            least[~free] = -1  # A small painted thing must not be forced into its surroundings.
        joined = (step == least[a]) | (step == least[b])
        links = sparse.coo_array((lengths[joined], (a[joined], b[joined])), (len(means),) * 2)
        count, merged = connected_components(links, directed=False)
        labels, a, b = merged[labels], merged[a], merged[b]
        means = (np.bincount(labels, grey.ravel()) / np.bincount(labels)).astype(np.float32)
        free = np.bincount(labels[painted], minlength=count) == 0
        apart = a != b
        borders = sparse.csr_array((lengths[apart], (a[apart], b[apart])), (count, count)).tocoo()
        a, b, lengths = borders.row, borders.col, borders.data
    borders = sparse.coo_array((lengths, (a, b)), (len(means),) * 2)
    return labels, means, (borders + borders.T).tocoo()
