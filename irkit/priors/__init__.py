"""Priors: what images look like, known through a denoiser."""

from irkit.priors.base import Prior
from irkit.priors.loading import load_prior
from irkit.priors.mixture import GaussianMixture
from irkit.priors.timed import DiffusionModel

__all__ = ["DiffusionModel", "GaussianMixture", "Prior", "load_prior"]
