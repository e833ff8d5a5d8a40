"""Measures that compare two sets of images, with no pairing."""

import warnings
from functools import cache
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from irkit.metrics.perceptual import hub_weights
from irkit.metrics.pixels import on_unit_range
from irkit.utils.checks import needing
from irkit.utils.hardware import exact_arithmetic

INCEPTION = "timm/inception_v3.tv_in1k"  # torchvision's weights, not those of the original FID.


def fid(images: Tensor, references: Tensor) -> float:
    """The Fréchet distance between two sets, each of images or of their :func:`features`.

    It is biased upwards on small sets, so compare only sets of one size.
    """
    with needing("metrics", "FID"):
        from torchmetrics.image.fid import FrechetInceptionDistance
    ours, theirs = _feature_sets(images, references)
    # Under torchrun one process holds all the features, so there is nothing to gather.
    metric = FrechetInceptionDistance(_AsGiven(ours), sync_on_compute=False)
    return float(_filled(metric, ours, theirs).compute())


def kid(images: Tensor, references: Tensor) -> float:
    """The kernel distance between two sets of one size. It is unbiased, and so may be below 0."""
    with needing("metrics", "KID"):
        from torchmetrics.image.kid import KernelInceptionDistance
    ours, theirs = _feature_sets(images, references)
    if len(ours) != len(theirs):
        raise ValueError(f"Got {len(ours)} and {len(theirs)} images. KID takes as many of each.")
    with warnings.catch_warnings(), torch.random.fork_rng(devices=[]):
        warnings.simplefilter("ignore", UserWarning)  # That it keeps the features in memory.
        # One subset of everything: the estimate then depends on no random draw.
        metric = KernelInceptionDistance(
            _AsGiven(ours), subsets=1, subset_size=len(ours), sync_on_compute=False
        )
        return float(_filled(metric, ours, theirs).compute()[0])


@torch.no_grad()
@exact_arithmetic()
def features(images: Tensor) -> Tensor:
    """Inception-v3's 2048 pooled features of each image of a batch in [0, 1]."""
    network = _inception().to(images.device)

    def of(part: Tensor) -> Tensor:
        x = F.interpolate(on_unit_range(part).float(), 299, mode="bilinear", antialias=True)
        return network(2 * x.expand(-1, 3, -1, -1) - 1)

    return torch.cat([of(part) for part in images.reshape(-1, *images.shape[-3:]).split(16)])


def sliced_wasserstein(samples: Tensor, reference: Tensor, directions: int = 128) -> float:
    """How far apart two sets of as many samples lie, in the samples' units.

    Both are projected on a direction and sorted; the mean gap between them is the Wasserstein-1
    distance there. This is its mean over random directions, the same ones at every call.
    """
    if samples.shape != reference.shape:
        raise ValueError(
            f"Cannot compare shape {tuple(samples.shape)} with {tuple(reference.shape)}. "
            "Draw as many samples of each."
        )
    generator = torch.Generator().manual_seed(0)
    axes = torch.randn(samples[0].numel(), directions, generator=generator).double()
    axes /= axes.norm(dim=0)
    a, b = ((x.flatten(1).double().cpu() @ axes).sort(0).values for x in (samples, reference))
    return float((a - b).abs().mean())


@cache
def _inception() -> nn.Module:
    with needing("metrics", "FID and KID"):
        from torchvision.models import Inception3
    with torch.device("meta"):
        network = Inception3(aux_logits=False, init_weights=False)
    weights = hub_weights(INCEPTION)
    network.load_state_dict({key: weights[key] for key in network.state_dict()}, assign=True)
    network.fc = nn.Identity()
    return network.eval()


class _AsGiven(nn.Identity):
    """A feature extractor for torchmetrics, for features that are extracted already."""

    def __init__(self, given: Tensor) -> None:
        super().__init__()
        self.num_features = given.shape[1]


def _feature_sets(*sets: Tensor) -> list[Tensor]:
    if any(x.ndim not in (2, 4) or len(x) < 2 for x in sets):
        shapes = " and ".join(str(tuple(x.shape)) for x in sets)
        raise ValueError(f"Got shapes {shapes}. Give two batches of at least two images each.")
    return [(x if x.ndim == 2 else features(x)).cpu().double() for x in sets]


def _filled(metric: Any, ours: Tensor, theirs: Tensor) -> Any:
    metric.update(theirs, real=True)
    metric.update(ours, real=False)
    return metric
