"""The fast method against DDNM's hundred calls, and along its temperature."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import matplotlib.pyplot as plt

import irkit
from benchmarks.common import DATA, PRIORS, Row, kodak_parser, write_table
from benchmarks.plans import MAIN
from benchmarks.tables import lines
from irkit import Fast
from irkit.evaluation.fingerprints import StandIn
from irkit.evaluation.report import Line
from irkit.fast.method import Planned
from irkit.method import Sampler
from irkit.operators import Blur, Downsample, Mask, kernels, masks
from irkit.priors import Prior
from irkit.problem import Problem
from irkit.tasks import Task

FITTED = [*MAIN, "inpaint-square", "colorize"]
UNSEEN = [
    Task("3× SR", lambda size, seed: Downsample(3), {}),
    Task("60% missing", lambda size, seed: Mask(masks.random(size, size, 0.6)), {}),
    Task(
        "9×9 box blur, noise 0.03", lambda size, seed: Blur(kernels.uniform(), "circular"), {}, 0.03
    ),
]
CURVES = ["sr4", "blur-gaussian@0.05", "inpaint-square"]
TEMPERATURES = 0, 0.5, 1, 1.2


class Nameless(StandIn):
    """A prior that no plan was fitted for. The planner never calls it."""

    def identity(self) -> str:
        return ""


class Unfitted(Fast):
    """What a prior with no plan gets."""

    def planned(self, prior: Prior, problem: Problem) -> Planned:
        return super().planned(Nameless(prior), problem)


def scores(line: Line) -> str:
    return f"{line['psnr']:.2f} / {line['lpips']:.4f}"


def score_rows(table: Mapping[str, Mapping[str, Line]]) -> Iterator[Row]:
    for task, row in table.items():
        yield {"task": task} | {method: scores(line) for method, line in row.items()}


def plot(table: Mapping[str, Mapping[str, Line]], path: Path) -> None:
    figure, axes = plt.subplots(1, len(table), figsize=(8, 2.9), layout="constrained")
    for ax, (task, row) in zip(axes, table.items(), strict=True):
        points = [(line["psnr"], line["lpips"]) for line in row.values()]
        ax.plot(*zip(*points, strict=True), marker="o", color="#0072B2")
        for temperature, point in zip(TEMPERATURES, points, strict=True):
            offset = (-22, -4) if temperature == 0.5 else (6, -2)  # It can lie close to 0.
            ax.annotate(str(temperature), point, offset, textcoords="offset points")
        ax.set(title=task, xlabel="PSNR (dB), higher is better")
        ax.margins(0.2)
        ax.locator_params(nbins=4)
    axes[0].set(ylabel="LPIPS, lower is better")
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    parser = kodak_parser(__doc__)
    parser.add_argument("prior", choices=PRIORS)
    parser.add_argument("work", type=Path, help="folder for the rows; a stopped run goes on there")
    args = parser.parse_args()

    def run(
        tasks: Sequence[str | Task], methods: Mapping[str, str | Sampler]
    ) -> dict[str, dict[str, Line]]:
        found = irkit.evaluate(args.folder, tasks, methods, args.work, prior=PRIORS[args.prior])
        assert found is not None
        names = [task if isinstance(task, str) else task.name for task in tasks]
        return {task: {label: lines(found)[task][label] for label in methods} for task in names}

    baseline = {"DDNM, 100 calls": "ddnm"}
    if args.prior == "cifar":
        tasks = [name for name in FITTED if name not in ("inpaint-text@0.05", "cs25@0.05")]
        table = run(tasks, baseline | {"default": Fast(), "no plan": Unfitted()})
        write_table("fast-cifar", score_rows(table))
    else:
        calls = baseline | {f"{steps} calls": Fast(steps=steps) for steps in (2, 4, 8)}
        write_table("fast-tiny", score_rows(run(FITTED, calls | {"no plan": Unfitted()})))
        write_table("fast-unseen", score_rows(run(UNSEEN, calls)))
        table = run(CURVES, {f"temperature {t}": Fast(temperature=t) for t in TEMPERATURES})
        write_table("fast-temperature", score_rows(table))
        plot(table, DATA / "fast-temperature.png")
