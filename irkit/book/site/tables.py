"""The ``results`` directive: a captioned table from a file in ``data``, with its download."""

import csv
import re
from collections.abc import Iterable
from typing import ClassVar

from docutils import nodes
from docutils.parsers.rst import directives
from sphinx.addnodes import download_reference
from sphinx.util.docutils import SphinxDirective
from sphinx.util.typing import OptionSpec

FIGURES = re.compile(r"[-+\d.e×%±/()> ]+")


class Results(SphinxDirective):
    """The argument is the caption. Cells are shown as plain text.

    ``:file:`` names the CSV file, and ``:without:`` lists columns to leave out. Where cells hold
    several scores, as in ``41.03 / 0.983``, ``:score: 1`` shows only the first.
    """

    required_arguments, final_argument_whitespace = 1, True
    option_spec: ClassVar[OptionSpec] = {
        "file": directives.unchanged_required,
        "without": lambda names: [name.strip() for name in names.split(";")],
        "score": directives.positive_int,
    }

    def run(self) -> list[nodes.Node]:
        relative, path = self.env.relfn2path(self.options["file"])
        self.env.note_dependency(relative)
        with open(path, encoding="utf-8", newline="") as file:  # noqa: PTH123
            header, *rows = csv.reader(file)
        hidden = {header.index(name) for name in self.options.get("without", [])}
        shown = [i for i in range(len(header)) if i not in hidden]

        group = nodes.tgroup("", *(nodes.colspec(colwidth=1) for _ in shown), cols=len(shown))
        group += nodes.thead("", self._row(header[i] for i in shown))
        group += nodes.tbody("", *(self._row(row[i] for i in shown) for row in rows))
        caption = nodes.title("", "", *self.parse_inline(f"{self.arguments[0]} ")[0])
        link = nodes.inline("", "CSV")
        caption += download_reference("", "", link, reftarget=self.options["file"])
        return [nodes.table("", caption, group, classes=["colwidths-auto", "results"])]

    def _row(self, cells: Iterable[str]) -> nodes.row:
        row = nodes.row()
        for text in cells:
            if "score" in self.options and " / " in text:
                text = text.split(" / ")[self.options["score"] - 1]
            classes = ["text-nowrap"] if FIGURES.fullmatch(text) else []
            row += nodes.entry("", nodes.paragraph("", text), classes=classes)
        return row
