"""What an evaluation is to do, and one batch of that work."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor

from irkit import metrics
from irkit.api.measurement import degrade
from irkit.api.registry import find_solver
from irkit.api.restorer import Restorer
from irkit.chain import Solver
from irkit.evaluation import fingerprints, photos
from irkit.evaluation.meter import metered
from irkit.evaluation.store import VERSION, Row, Scope, Settings
from irkit.inputs.checking import Input, check_input
from irkit.io.picture import Picture
from irkit.io.writing import encode
from irkit.method import Sampler
from irkit.operators import Operator
from irkit.operators.probing import signature
from irkit.priors import Prior
from irkit.result import Result
from irkit.tasks import Task
from irkit.utils.space import Space

BASELINE = "pinv"  # A†y, which needs no prior.
OF_SETS = ("fid", "kid")


class Batch(NamedTuple):
    """Photos by name that one method restores together."""

    images: Sequence[str]
    task: str
    method: str


@dataclass(frozen=True)
class Plan:
    """The checked arguments of :func:`irkit.evaluate`. Tasks and methods go by their names."""

    photos: Mapping[str, Path]
    tasks: Mapping[str, Task]
    methods: Mapping[str, str | Sampler]
    metrics: Sequence[str]
    prior: Prior
    size: int
    preprocessing: str
    solver: str | Solver | None
    precision: str
    seed: int
    device: torch.device

    @cached_property
    def settings(self) -> Settings:
        """All that the rows depend on, as JSON."""
        shared = {
            "format": VERSION,
            "prior": self.prior.fingerprint(),
            "size": self.size,
            "preprocessing": photos.PREPROCESSING[self.preprocessing],
            "seed": self.seed,
            "solver": self.solver and str(self.solver),
            "precision": self.precision,
            "device": self.device.type,
            "metrics": {name: metrics.VARIANTS[name] for name in self.metrics},
        }
        settings: dict[Scope, dict[str, Any]] = {(None, None): shared}
        space = Space((self.prior.channels, self.size, self.size), device=self.device)
        for name, task in self.tasks.items():
            varies, A = ", drawn anew for each photo" * task.per_image, self.operators[name]
            # Not seed 0 alone, for which a task may ignore how it draws its operators.
            y, drawn = self.measure(fingerprints.probe_image(space), [1], name)
            settings[name, None] = {
                f"task {name}": f"{A}{varies}, noise {task.noise:g}",
                f"signature of {name}": signature(A, space),
                f"fingerprint of {name}": fingerprints.of_operator(drawn.at(space), space),
            }
            given = self._input(y, drawn, name)
            for label in self.methods:
                method = self.method(name, label)
                settings[name, label] = {f"method {label} on {name}": str(method or "A†y")}
                if method:
                    restorer = replace(
                        self._restorer(method), prior=fingerprints.StandIn(self.prior)
                    )
                    settings[name, label][f"fingerprint of {label} on {name}"] = (
                        fingerprints.of_chain(restorer.chain(*given), projects=method.projects)
                    )
        return settings

    @cached_property
    def operators(self) -> dict[str, Operator]:
        """Kept, as each holds its SVD."""
        return {name: task.operator(self.size) for name, task in self.tasks.items()}

    def method(self, task: str, name: str) -> Sampler | None:
        """The settings of a method for a task; ``None`` for the baseline."""
        given, dataset = self.methods[name], self.preprocessing
        return None if given == BASELINE else self.tasks[task].method(given, dataset)

    def alone(self, task: str, name: str) -> bool:
        """Whether photos cannot share a batch, or would change each other's rounds if they did."""
        method = self.method(task, name)
        iterative = method is not None and find_solver(self.solver, method).iterative
        return iterative or self.tasks[task].per_image

    def check(self) -> None:
        """Refuse, before any slow work, each pair of task and method that would be refused."""
        grey = torch.full((1, self.prior.channels, self.size, self.size), 0.5, device=self.device)
        for task in self.tasks:
            given, levels = self._input(*self.measure(grey, [0], task), task)
            for name in self.methods:
                try:
                    if method := self.method(task, name):
                        self._restorer(method).chain(given, levels)
                    elif not given.A.linear:
                        raise ValueError("a non-linear operator has no pseudo-inverse.")
                except ValueError as error:
                    raise ValueError(f"{name} cannot run {task}: {error}") from error
        self._scores(grey, grey, *self.measure(grey, [0], next(iter(self.tasks))))

    @cached_property
    def photo(self) -> Callable[[str], Tensor]:
        """The square of a name. The last few are kept, as every task and method needs them."""
        form = self.size, self.preprocessing, self.prior.channels
        return lru_cache(64)(lambda name: photos.prepare(self.photos[name], *form))

    def measure(self, x: Tensor, seeds: Sequence[int], name: str) -> tuple[Tensor, Operator]:
        """The measurement that every method gets of these photos, and its operator."""
        task = self.tasks[name]
        A = task.operator(self.size, seeds[0]) if task.per_image else self.operators[name]
        return degrade(x, A, noise=task.noise, seed=seeds), A

    def rows(self, batch: Batch, keep: Sequence[str]) -> list[Row]:
        """Restore and score a batch. The results of the photos in ``keep`` are kept as pictures."""
        clean = torch.stack([self.photo(name) for name in batch.images])
        x, seeds = clean.to(self.device), [photos.seed_of(n, self.seed) for n in batch.images]
        y, A = self.measure(x, seeds, batch.task)
        with metered(self.device) as cost:
            if method := self.method(batch.task, batch.method):
                result = self._restorer(method).solve(*self._input(y, A, batch.task), seeds)
            else:
                result = Result(A.pinv(y, x.shape[1:]), 0, 0, True, 0.0)
        image = result.image.nan_to_num(0, 1, 0)  # A method that blew up scores badly.
        scores, features = self._scores(image, x, y, A)
        costs = {
            "seconds": cost.seconds / len(x),
            "network calls": result.network_calls,
            "rounds": result.rounds,
            "peak MB": round(cost.megabytes),
            "converged": result.converged,
        }
        return [
            Row(
                name,
                batch.task,
                batch.method,
                photos.digest(clean[i]),
                {metric: values[i] for metric, values in scores.items()} | costs | {"seed": seed},
                None if features is None else features[i].numpy().tobytes(),
                encode(Picture(image[i].clamp(0, 1))) if name in keep else None,
            )
            for i, (name, seed) in enumerate(zip(batch.images, seeds, strict=True))
        ]

    def _restorer(self, method: Sampler) -> Restorer:
        # As in the papers, a grey photo is restored in colour like any other.
        solver = find_solver(self.solver, method)
        return Restorer(method, solver, self.prior, self.precision, keep_grey=False)

    def _input(self, y: Tensor, A: Operator, task: str) -> tuple[Input, list[float]]:
        """The checked measurements of a task, and their noise levels."""
        shape, noise = (self.prior.channels, self.size, self.size), self.tasks[task].noise
        return check_input(y, A, noise, shape, self.device), [noise] * len(y)

    def _scores(
        self, image: Tensor, x: Tensor, y: Tensor, A: Operator
    ) -> tuple[dict[str, list[float]], Tensor | None]:
        measures = {
            "psnr": lambda: metrics.psnr(image, x),
            "ssim": lambda: metrics.ssim(image, x),
            "ssim-gaussian": lambda: metrics.ssim(image, x, "gaussian"),
            "lpips": lambda: metrics.lpips(image, x),
            "cons": lambda: metrics.consistency(image, y, A),
        }
        scores = {name: measures[name]().tolist() for name in self.metrics if name in measures}
        if not set(self.metrics) & set(OF_SETS):
            return scores, None
        return scores, torch.stack([metrics.features(image), metrics.features(x)], 1).cpu()
