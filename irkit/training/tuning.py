"""The estimator's second stage: learning at which level and gains the prior denoises best.

That is not the noise's own level. A smooth picture bears a higher one than a textured picture.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from tqdm.auto import trange

from irkit.api.denoising import remove_noise
from irkit.inputs.estimation import noise_model
from irkit.inputs.noise_model import NEGLIGIBLE
from irkit.inputs.noise_network import PATCH, Estimator
from irkit.priors import load_prior
from irkit.training.simulation import simulate
from irkit.utils.space import Space

BATCH, RATE = 8, 0.006
PATCHES = 1, 4, 6, 12  # That a picture has. The fewer there are, the less sure the readings.
HARM = 3.0  # The extra weight of error beyond the input's own: better to leave a picture alone.


def tune_to_prior(network: Estimator, photos: Sequence[Tensor], pictures: int) -> None:
    """Train the layers ``network.tuning`` alone, by the error that the frozen prior then leaves."""
    network.requires_grad_(False).tuning.requires_grad_(True)
    for parameter in network.tuning[-1].parameters():
        torch.nn.init.zeros_(parameter)
    optimiser = torch.optim.Adam(network.tuning.parameters(), RATE, betas=(0.9, 0.99))
    for done in trange(pictures):
        if (loss := _loss(network, photos, np.random.default_rng([1, done]))) is not None:
            loss.backward()
        if done % BATCH == BATCH - 1:
            torch.nn.utils.clip_grad_norm_(network.tuning.parameters(), 2.0)
            optimiser.param_groups[0]["lr"] = RATE * (1 - done / pictures)
            optimiser.step()
            optimiser.zero_grad()


def _loss(network: Estimator, photos: Sequence[Tensor], rng: np.random.Generator) -> Tensor | None:
    """The logarithm of the error on one made-up picture, unless it would not be denoised."""
    example = simulate(photos, int(rng.choice(PATCHES)), PATCH, rng, covered=0)
    y, n = example.patches, example.noise.float()
    noise = noise_model(y, network(y[None]))
    low, span = float(y.min()), max(float(y.max() - y.min()), 1e-6)
    if (noise := noise.rescaled(low, span)).level <= NEGLIGIBLE:
        return None
    channels = 1 if noise.grey else 3
    y, n = (y[:2, :channels] - low) / span, n[:, :channels] / span
    prior = load_prior("tiny").prepared(Space(tuple(y.shape[1:])), "auto")
    error = remove_noise(y, noise, prior) - (y - n[:2])
    # Without a floor, the few patches that are perfectly flat would decide everything.
    floor = 0.2 * n.square().mean() + (1.5 / 255) ** 2
    after, before = ((e[..., 4:-4, 4:-4].square().mean() + floor).log() for e in (error, n[:2]))
    return after + HARM * (after - before).relu()
