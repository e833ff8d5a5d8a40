"""Training a prior on a folder of photos, with progress and checkpoints."""

import copy
import json
import time
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from tqdm.auto import tqdm

from irkit.io.files import PathLike, check_writable, locked
from irkit.io.storage import Format
from irkit.metrics import psnr
from irkit.priors.loading import BUNDLED
from irkit.priors.runner import weights_hash
from irkit.priors.unet import UNet
from irkit.priors.weights import PRIOR, load_network, save_network
from irkit.training.batches import Batches, prefetched
from irkit.training.photos import fingerprint, read_photos, split_photos
from irkit.training.settings import Settings
from irkit.training.trainer import Trainer
from irkit.utils.hardware import choose_device

CHECKPOINT = Format("training checkpoint", version=2)
# What every run of version 1 had.
ADDED_IN_2 = {"rate": 1.0, "augment": False, "blend": 1.0, "start": None}
SAVE_EVERY = 300.0  # Seconds of work that a kill can cost.


def train(
    folder: PathLike,
    output: PathLike,
    settings: Settings | None = None,
    *,
    start: PathLike | None = None,
    device: str | None = None,
    progress: bool = True,
) -> None:
    """Train a prior on the photos in ``folder`` and write it to ``output``.

    ``start`` is ``"tiny"`` or a file from an earlier run. Training then goes on from its weights,
    and its widths and depths replace those of ``settings``.

    Every five minutes the prior so far is written, and beside it ``output.resume``. The same
    call goes on from there and ends with the same weights as an unbroken run. A finished prior
    is never overwritten, and a second run with the same ``output`` is refused.
    """
    with locked(output := check_writable(output)):
        _train(folder, output, settings or Settings(), start, device, progress=progress)


def _train(
    folder: PathLike,
    output: Path,
    settings: Settings,
    start: PathLike | None,
    device: str | None,
    *,
    progress: bool,
) -> None:
    checkpoint = output.with_name(output.name + ".resume")
    if output.exists() and not checkpoint.exists():
        raise ValueError(
            f"{output} exists, with no run to resume. Move it, or choose another name."
        )
    first = None if start is None else load_network(BUNDLED if start == "tiny" else start)
    if first is None and settings.blend < 1:
        raise ValueError("blend needs a prior to start from. Give one, or leave it out.")
    if first is not None:
        widths, depths = (tuple(first.config[name]) for name in ("widths", "depths"))
        settings = replace(settings, widths=widths, depths=depths)
    trainer = Trainer(settings, choose_device(device), first)
    side = settings.crop * (2 if settings.augment else 1)
    photos, held = (read_photos(paths, side) for paths in split_photos(folder, settings.holdout))
    recipe = json.loads(json.dumps(asdict(settings)))
    recipe |= {"photos": fingerprint(photos), "start": first and weights_hash(first)}
    if checkpoint.exists():
        trainer.resume(_load_checkpoint(checkpoint, recipe))
    _check_is_own(output, recipe)

    def save() -> dict[str, float]:
        CHECKPOINT.save(checkpoint, trainer.state(), recipe)
        network = blended(first, trainer.average, settings.blend) if first else trainer.average
        scores = {"held_out_psnr": _score(network, held)} if held else {}
        _check_is_own(output, recipe)
        save_network(network, output, recipe | scores | {"steps_done": trainer.done})
        return scores

    saved = time.monotonic()
    with tqdm(
        desc="Training", total=settings.steps, initial=trainer.done, disable=not progress
    ) as bar:
        steps = range(trainer.done, settings.steps)
        for batch in prefetched(Batches(photos, settings), steps, trainer.device):
            if not trainer.step(batch).isfinite():
                raise ValueError(f"The loss at step {trainer.done} is not finite. Raise --batch.")
            bar.update()
            if time.monotonic() - saved >= SAVE_EVERY:
                bar.set_postfix(save())
                saved = time.monotonic()
        bar.set_postfix(save())
    checkpoint.unlink()


def blended(first: UNet, trained: UNet, fraction: float) -> UNet:
    """The network whose weights lie this ``fraction`` of the way from ``first`` to ``trained``."""
    network = copy.deepcopy(trained)
    for weight, start in zip(network.parameters(), first.parameters(), strict=True):
        weight.lerp_(start.to(weight), 1 - fraction)
    return network


def _check_is_own(output: Path, recipe: dict[str, Any]) -> None:
    """Refuse to replace a file at ``output``, unless it is an earlier stage of this very run."""
    if output.exists():
        stored = ADDED_IN_2 | PRIOR.load(output)[1]["training"]
        if any(stored.get(name) != value for name, value in recipe.items()):
            raise ValueError(f"{output} is another run's prior. Move it, and repeat the command.")


def _load_checkpoint(path: Path, recipe: dict[str, Any]) -> dict[str, Tensor]:
    state, stored = CHECKPOINT.load(path)
    stored = ADDED_IN_2 | stored
    if changed := [f"{k} was {stored[k]}, now {v}" for k, v in recipe.items() if stored[k] != v]:
        raise ValueError(
            f"{path} belongs to another run: {'; '.join(changed)}. "
            "Repeat that run's command, or choose another output."
        )
    return state


@torch.no_grad()
def _score(network: UNet, held: Sequence[Tensor]) -> float:
    """Mean PSNR after denoising noise of 25/255, on a corner of up to 24 held-out photos."""
    generator, device = torch.Generator().manual_seed(0), network.head.weight.device
    sigma = torch.tensor(2 * 25 / 255, device=device)
    scores = []
    for photo in held[:24]:
        x0 = photo[None, :, :256, :256].to(device) / 127.5 - 1
        x = x0 + sigma * torch.randn(x0.shape, generator=generator).to(x0)
        scores.append(psnr((network(x, sigma) + 1) / 2, (x0 + 1) / 2))
    return round(float(torch.cat(scores).mean()), 2)
