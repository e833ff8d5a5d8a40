"""From the rows of single photos to means with confidence intervals."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from scipy import stats

from irkit import metrics
from irkit.evaluation.plan import OF_SETS, Plan
from irkit.evaluation.store import Row, Store

PSNR_CAP = 100.0  # One perfect photo would otherwise make the mean infinite.


def interval(values: Sequence[float] | np.ndarray) -> tuple[float, float]:
    """The mean, and the half-width of its 95% confidence interval by Student's t."""
    if len(values) < 2:
        return float(np.mean(values)), math.nan
    return float(np.mean(values)), float(stats.t.ppf(0.975, len(values) - 1) * stats.sem(values))


def summaries(plan: Plan, store: Store, images: Sequence[str]) -> Iterator[dict[str, Any]]:
    """A line for each task and method.

    Photos differ far more than methods do, so the intervals of two means overlap even where one
    method wins on every photo. The ``gain`` columns pair each photo with the first method's.
    """
    for task in plan.tasks:
        first: list[Row] = []
        for method in plan.methods:
            rows = [store.row(image, task, method) for image in images]
            first = first or rows
            line: dict[str, Any] = {"task": task, "method": method, "photos": len(rows)}
            for name in plan.metrics:
                if name in OF_SETS:
                    line[name] = _of_sets(name, rows)
                    continue
                ours, theirs = _column(rows, name), _column(first, name)
                line[name], line[f"{name} ±"] = interval(ours)
                line[f"{name} gain"], line[f"{name} gain ±"] = interval(ours - theirs)
            for name in "seconds", "network calls", "rounds":
                line[name] = float(_column(rows, name).mean())
            line["peak MB"] = int(_column(rows, "peak MB").max())
            line["converged"] = int(_column(rows, "converged").sum())
            yield line


def _column(rows: Sequence[Row], name: str) -> np.ndarray:
    values = np.array([row.scores[name] for row in rows], dtype=float)
    return values.clip(max=PSNR_CAP) if name == "psnr" else values


def _of_sets(name: str, rows: Sequence[Row]) -> float:
    if len(rows) < 2:
        return math.nan
    stored = bytearray().join(row.features or b"" for row in rows)
    ours, theirs = torch.frombuffer(stored, dtype=torch.float32).view(len(rows), 2, -1).unbind(1)
    return getattr(metrics, name)(ours, theirs)
