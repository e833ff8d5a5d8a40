"""Training the noise estimator: ``python -m irkit.training.estimator PHOTOS -o FILE``."""

from argparse import ArgumentParser
from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.utils.data import Dataset, default_collate
from tqdm.auto import tqdm

from irkit.inputs import noise_network as model
from irkit.inputs.bands import band_spectrum
from irkit.io.files import PathLike, check_writable
from irkit.training.batches import prefetched
from irkit.training.optimiser import Optimiser
from irkit.training.photos import fingerprint, read_photos, split_photos
from irkit.training.simulation import MARGIN, Example, simulate
from irkit.training.tuning import tune_to_prior
from irkit.utils.hardware import choose_device

STEPS = 8_000
# Pictures in a batch, patches of each, and their side. Large and tiny pictures take turns.
LAYOUTS = (24, 4, 64), (48, 1, 64), (12, 12, 64), (24, 4, 64), (64, 1, 32)
BLUR_QUANTILE = 0.35  # Too wide a kernel rings, while too narrow a one only leaves some blur.


class Examples(Dataset[Example]):
    """The batch of each step."""

    def __init__(self, photos: Sequence[Tensor]) -> None:
        self.photos = photos

    def __getitem__(self, step: int) -> Example:
        (pictures, count, side), rng = LAYOUTS[step % len(LAYOUTS)], np.random.default_rng(step)
        return default_collate([simulate(self.photos, count, side, rng) for _ in range(pictures)])


def train_estimator(
    folder: PathLike, output: PathLike, steps: int = STEPS, start: PathLike | None = None
) -> None:
    """Train on all but every twelfth photo of ``folder``, and write the weights to ``output``.

    Training goes on from the weights in the file ``start``, if there is one.
    """
    if check_writable(output).exists():
        raise ValueError(f"{output} exists. Move it, or choose another name.")
    photos = read_photos(split_photos(folder, 12)[0], 2 * (model.PATCH + 2 * MARGIN))
    device = choose_device()
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        network = model.Estimator()
    if start is not None:
        network.load_state_dict(model.ESTIMATOR.load(start)[0])
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = Optimiser(network, steps, rate=2)
    for done, batch in enumerate(tqdm(prefetched(Examples(photos), range(steps), device))):
        example = Example(*(part.to(device, non_blocking=True).float() for part in batch))
        optimiser.step(losses(network(example.patches), example).sum(), done)
    tune_to_prior(network.cpu(), photos, 2 * steps)
    weights = {name: weight.half() for name, weight in network.state_dict().items()}
    model.ESTIMATOR.save(output, weights, {"steps": steps, "photos": fingerprint(photos)})


def losses(readings: model.Readings, example: Example) -> Tensor:
    """The weighted loss of each of the ``readings``."""
    scale = model.detail_scale(example.patches)
    spectrum = model.compressed(band_spectrum(example.noise), scale.view(-1, 1, 1))
    grain = model.compressed(band_spectrum(example.grain)[:, 0, 2], scale)
    weights = model.shade_weights(model.shade(example.patches))
    power = model.cell_means(example.noise.square()).mean(1)
    power = power + (model.OFFSET * scale[:, None]) ** 2
    by_shade = (weights @ power[..., None])[..., 0] + 1e-3 * power.mean(1, keepdim=True)
    shading = (by_shade / (weights.sum(2) + 1e-3) / power.mean(1, keepdim=True)).log() / 2

    def residual(reading: Tensor, truth: Tensor) -> Tensor:
        return reading - truth.where(truth.isfinite(), reading.detach())

    blur = residual(readings.blur, example.blur)
    error = (readings.spectrum.detach() - spectrum).abs().mean((1, 2))
    parts = (
        3 * F.smooth_l1_loss(readings.spectrum, spectrum, beta=0.1),
        0.4 * F.smooth_l1_loss(readings.grain, grain, beta=0.1),
        (weights.mean(2).sqrt() * (readings.shading - shading).abs()).mean(),
        (
            torch.where(blur > 0, 1 - BLUR_QUANTILE, BLUR_QUANTILE) * (blur.abs() + blur**2 / 2)
        ).mean(),
        12 * residual(readings.aliasing, example.aliasing).square().mean(),
        0.5 * F.mse_loss(readings.error, error),
    )
    return torch.stack(parts)


if __name__ == "__main__":
    parser = ArgumentParser(description="Train irkit's noise estimator on clean photos.")
    parser.add_argument("folder")
    parser.add_argument("-o", "--output", required=True)
    parser.add_argument("--steps", type=int, default=STEPS)
    parser.add_argument("--start", metavar="FILE", help="weights to train on from")
    train_estimator(**vars(parser.parse_args()))
