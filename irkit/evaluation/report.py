"""The files that an evaluation leaves for its readers. All are made anew from the store."""

import csv
import io
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

import torch

import irkit
from irkit.evaluation.page import html_page, html_table
from irkit.evaluation.plan import Plan
from irkit.evaluation.store import VERSION, Store
from irkit.evaluation.table import summaries
from irkit.files import write_whole

Line = dict[str, Any]
DIGITS = {"psnr": 2, "cons": 1, "fid": 1, "kid": 4}  # The others get three.


@dataclass(frozen=True)
class Evaluation:
    """The results of :func:`irkit.evaluate`. It prints, and shows in a notebook, as a table.

    Attributes:
        rows: One for each photo, task and method.
        table: One line for each task and method.
        settings: All that is needed to repeat it.
        skipped: The files that could not be read, each with the reason.
    """

    rows: list[Line] = field(repr=False)
    table: list[Line] = field(repr=False)
    settings: dict[str, Any] = field(repr=False)
    skipped: dict[str, str]

    def cells(self) -> list[list[str]]:
        """The table for a reader: a heading, then each line rounded."""
        names = list(self.settings["metrics"])
        lead = next((name for name in names if f"{name} gain" in self.table[0]), None)
        names += [f"{lead} gain"] if lead and len(self.settings["methods"]) > 1 else []
        costs = {"seconds": ".2f", "network calls": ".0f", "rounds": ".0f", "peak MB": "d"}
        lines = [
            [line["task"], line["method"]]
            + [rounded(line, name) for name in names]
            + [format(line[name], form) for name, form in costs.items()]
            for line in self.table
        ]
        return [["task", "method", *names, *costs], *lines]

    def __str__(self) -> str:
        cells = self.cells()
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in cells)

    def _repr_html_(self) -> str:
        return html_table(self.cells())


def rounded(line: Mapping[str, Any], name: str) -> str:
    """A score of a line of the table, with its interval if it has one."""
    digits, width = DIGITS.get(name.split()[0], 3), line.get(f"{name} ±", math.nan)
    mean = f"{line[name]:{'+' * name.endswith('gain')}.{digits}f}"
    return mean if math.isnan(width) else f"{mean} ± {width:.{digits}f}"


def write_report(
    plan: Plan, store: Store, images: Sequence[str], skipped: dict[str, str], output: Path
) -> Evaluation:
    """Write the rows, the table, the settings and the page for the photos ``images``."""
    rows, digests = [], {}
    for task, method, image in product(plan.tasks, plan.methods, images):
        row = store.row(image, task, method)
        rows.append({"image": image, "task": task, "method": method} | row.scores)
        digests[image] = row.digest
    settings = {
        "version": VERSION,
        "irkit": irkit.__version__,
        "torch": str(torch.__version__),
        "tasks": list(plan.tasks),
        "methods": list(plan.methods),
        **plan.settings(),
        "photos": digests,
        "skipped": skipped,
    }
    evaluation = Evaluation(rows, list(summaries(plan, store, images)), settings, skipped)
    write_whole(output / "rows.csv", _as_csv(evaluation.rows))
    write_whole(output / "table.csv", _as_csv(evaluation.table))
    write_whole(output / "settings.json", json.dumps(settings, indent=1).encode())
    page = html_page(plan, store, images, evaluation.cells(), skipped)
    write_whole(output / "report.html", page.encode())
    return evaluation


def _as_csv(lines: Sequence[Line]) -> bytes:
    def inert(value: Any) -> Any:
        """A spreadsheet would run a file name that begins like a formula."""
        risky = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
        return f"'{value}" if risky else value

    text = io.StringIO()
    csv.writer(text).writerows([lines[0], *(map(inert, line.values()) for line in lines)])
    return text.getvalue().encode("utf-8-sig")  # The mark tells Excel that it is UTF-8.
