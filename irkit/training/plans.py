"""Fitting a plan for your own prior, operator and pictures."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from irkit.fast.plan import Fit, Plan, bundled_plans
from irkit.fast.planner import Fast, usual_steps
from irkit.fast.weights import unfitted
from irkit.inputs.value_range import noise_levels
from irkit.io.files import PathLike
from irkit.io.reading import find_images
from irkit.operators import Operator
from irkit.operators.function import as_operator
from irkit.priors import DiffusionModel, Prior, load_prior
from irkit.priors.loading import device_for
from irkit.tasks import Task, find_tasks
from irkit.training.examples import CROP, Examples
from irkit.training.fitting import Differentiable, Fitter
from irkit.training.photos import read_photos
from irkit.utils.checks import number, whole_number
from irkit.utils.hardware import choose_device, exact_arithmetic
from irkit.utils.progress import progress_bar
from irkit.utils.space import Space

RATE, WARM_RATE = 0.1, 0.05  # Adam's, from unfitted weights and from fitted ones.


@torch.inference_mode(False)
@torch.enable_grad()
@exact_arithmetic()
def tune(
    folder: PathLike,
    tasks: str | Task | Operator | Sequence[str | Task | Operator],
    *,
    noise: float | None = None,
    prior: Prior | PathLike = "tiny",
    steps: int | None = None,
    iterations: int = 600,
    perceptual: float = 3.0,
    size: int | None = None,
    start: Plan | None = None,
    seed: int = 0,
    device: str | torch.device | None = None,
    progress: bool = True,
) -> Plan:
    """Fit the fast method's step weights to clean pictures. The network does not change.

    Args:
        folder: Clean pictures like those that you will restore. Twenty are enough.
        tasks: An operator, a name such as ``"sr4"`` or ``"sr4@0.05"``, or a list of those. Each
            gets weights of its own.
        noise: The standard deviation of the noise in ``y``. By default the task's own, or 0.
        prior: A prior, or what :func:`irkit.load_prior` takes.
        steps: Network calls, up to 20. By default 4, or 8 where whole shapes are missing.
        iterations: Of Adam for each task. Half as many more then fit temperature 0.
        perceptual: The loss is ``log MSE + perceptual · log LPIPS``. At 0, nothing is downloaded.
        size: The side of the crops. By default the prior's own, or 96. An operator that takes
            images of only one size, other than a plain mask, needs that size.
        start: The plan to start from. By default irkit's for this prior, or else the bundled
            prior's.
        seed: Of the crops and the noise.
        device: By default a CUDA GPU if there is one, else the CPU.
        progress: Show a progress bar.

    Returns:
        The plan, for ``Fast(plan=...)``. Its ``save`` writes it to a file.
    """
    if not isinstance(folder, str | os.PathLike):
        raise ValueError(f"folder is a {type(folder).__name__}. Name a folder of pictures.")
    chosen = _find_tasks(tasks, noise)
    steps = None if steps is None else whole_number("steps", steps, 1, 20)
    whole_number("iterations", iterations, 1)
    whole_number("seed", seed, 0)
    number("perceptual", perceptual, 0, 100)
    device, prior = choose_device(device_for(prior, device)), load_prior(prior)
    side = (prior.size or (CROP,))[0] if size is None else whole_number("size", size, 16, 1024)
    space = Space((prior.channels, side, side), device=device)
    ready = Differentiable(prior.prepared(space), timed=isinstance(prior, DiffusionModel))
    start = start or bundled_plans().get(prior.identity(), bundled_plans()[load_prior().identity()])

    photos = read_photos(find_images(folder), side, "--size")
    sources = [Examples(photos, task, space, whole=prior.size == (side, side)) for task in chosen]
    for examples in sources:  # What does not suit a later task is refused now.
        Fast().accept(ready, examples.draw(np.random.default_rng(seed))[1])
    ready.check_gradient(space)

    fits = []
    for examples in sources:
        name, conditions = examples.task.name, examples.conditions
        count = steps or usual_steps(conditions)
        near = start.nearest(conditions, count)
        table = near.table(conditions, count) if near else unfitted(conditions, count)
        further = iterations // 2 if perceptual else 0
        with progress_bar(f"Fitting {name}", iterations + further, shown=progress) as bar:
            fitter = Fitter(ready, examples, np.random.default_rng(seed), bar.update)
            table = fitter.descend(table, perceptual, iterations, WARM_RATE if near else RATE)
            lowest_error = fitter.descend(table, 0, further, WARM_RATE)
        fits.append(Fit(name, conditions, torch.stack([lowest_error, table])))
    return Plan(prior.identity(), tuple(fits))


def _find_tasks(given: Any, noise: float | None) -> list[Task]:
    listed = given if isinstance(given, list | tuple) else [given]
    tasks = [t for one in listed for t in ([_task_of(one)] if callable(one) else find_tasks(one))]
    if not tasks:
        raise ValueError("No task was given. Name one, such as 'sr4', or give an operator.")
    if noise is None:
        return tasks
    return [replace(task, noise=noise_levels(noise, 1).item()) for task in tasks]


def _task_of(A: Operator) -> Task:
    operator = as_operator(A, None)
    return Task(repr(operator), lambda side, seed: operator, {})
