"""Plots of the tables that are too large to take in at a glance."""

import csv
import re
from itertools import groupby

import matplotlib.pyplot as plt
from matplotlib.figure import Figure

from benchmarks.common import DATA
from irkit.book.figures import COLOURS

CLAIMS = {"EquS": "equs over ddnm", "EquS+": "equs+ over ddnm", "DeqIR": "deqir over ddnm"}


def read(name: str) -> list[dict[str, str]]:
    return list(csv.DictReader((DATA / f"{name}.csv").read_text("utf-8").splitlines()))


def claims() -> Figure:
    rows = read("claims")
    figure, axes = plt.subplots(1, 3, figsize=(7.5, 2.8), sharey=True, layout="constrained")
    for ax, (method, column) in zip(axes, CLAIMS.items(), strict=True):
        cells = [map(float, re.findall(r"[-+\d.]+", row[column])) for row in rows]
        gains, intervals = zip(*cells, strict=True)
        ax.errorbar(gains, [r["task"] for r in rows], xerr=intervals, fmt="o", c=COLOURS["blue"])
        ax.axvline(0, color="black", linewidth=0.8)
        ax.set(title=method, xlabel="gain over DDNM (dB)")
    axes[0].invert_yaxis()
    return figure


def real_grid() -> Figure:
    tasks = {task: list(rows) for task, rows in groupby(read("real-grid"), lambda r: r["task"])}
    cases = [f"{row['noise']}, {row['file']}" for row in max(tasks.values(), key=len)]
    figure, axes = plt.subplots(1, len(tasks), figsize=(7.5, 4.4), layout="constrained")
    for ax, (task, rows) in zip(axes, tasks.items(), strict=True):
        places = [cases.index(f"{row['noise']}, {row['file']}") for row in rows]
        for column, marker, colour in ("mean gain", "o", "blue"), ("least gain", "x", "vermilion"):
            gains = [float(row[column]) for row in rows]
            ax.scatter(gains, places, 18, COLOURS[colour], marker=marker, label=column)
        ax.axvline(0, color="black", linewidth=0.8)
        ax.set(title=task, xlabel="gain (dB)", ylim=(len(cases) - 0.5, -0.5))
        ax.set_yticks(range(len(cases)), cases)
        ax.grid(axis="y", alpha=0.3)
        ax.margins(x=0.1)
        ax.label_outer()
    figure.legend(handles=axes[0].collections, loc="outside lower center", ncols=2, frameon=False)
    return figure


if __name__ == "__main__":
    claims().savefig(DATA / "claims.png", dpi=110)
    real_grid().savefig(DATA / "real-grid.png", dpi=110)
