"""Copies of the chapters for students: the exercises stay, and their solutions go."""

import re
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell

from irkit.book.chapters import installing, linked, read_chapters, tagged, web_address, write_new
from irkit.io.files import PathLike

WORKED = re.compile(
    r"\s*<details[^>]*>\s*<summary[^>]*>(?!(?:<\w+>|\W)*Hint).*?</details>", re.S | re.I
)


def write_copies(source: PathLike, output: PathLike, site: str | None = None) -> list[Path]:
    """Copy each notebook of the folder ``source``, and return the new files.

    Links to the book's other pages lead to the published ``site``, or else become plain text.
    """
    site, copies = site and web_address(site), {}
    for name, notebook in read_chapters(source).items():
        handout = linked(without_solutions(notebook), site, alone=False)
        copies[f"{name}.ipynb"] = nbformat.writes(installing(handout, site) if site else handout)
    return write_new(output, copies)


def without_solutions(notebook: NotebookNode) -> NotebookNode:
    """A copy with an empty cell for each solution, unless a stub already stands before it."""
    cells, has_stub = [], False
    for cell in notebook.cells:
        if not tagged(cell, "solution"):
            cells.append(without_worked_answer(cell))
            has_stub = tagged(cell, "stub")
        elif cell.cell_type != "code":
            cells.append(new_markdown_cell("*Your answer.*", id=cell.id))
        elif not has_stub:
            cells.append(new_code_cell("# Your answer.", id=cell.id))
    return NotebookNode(notebook, cells=cells)


def without_worked_answer(cell: NotebookNode) -> NotebookNode:
    """The ``cell`` without the parts of its text that are folded, other than hints."""
    if cell.cell_type != "markdown":
        return cell
    return NotebookNode(cell, source=WORKED.sub("", cell.source))
