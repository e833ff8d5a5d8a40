"""Copies of the chapters for students: the exercises stay, and their solutions go."""

import re
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from irkit.io.files import PathLike, check_writable, write_whole

WORKED = re.compile(r"\s*<details><summary>(?!Hint).*?</details>", re.S)
PAGE_LINK = re.compile(r"\[([^\]]+)\]\(\.\./(docs/[\w-]+)\.md(#[\w-]+)?\)")


def write_copies(source: PathLike, output: PathLike, site: str | None = None) -> list[Path]:
    """Copy each notebook of the folder ``source``, and return the new files.

    Links to the book's other pages lead to the published ``site``, or else become plain text.
    """
    chapters = sorted(Path(source).glob("[!.]*.ipynb"))
    if not chapters:
        raise ValueError(f"{source} holds no notebook. Name the book's folder of notebooks.")
    copies = {}
    for chapter in chapters:
        target = check_writable(Path(output) / chapter.name)
        if target.exists():  # It may hold a student's work.
            raise ValueError(f"{target} is there already. Choose a new folder.")
        try:
            notebook = nbformat.read(chapter, 4)
            notebook.cells = [_for_students(cell, site) for cell in notebook.cells]
        except (ValueError, AttributeError, nbformat.ValidationError) as error:
            raise ValueError(f"{chapter} is no whole notebook. Save it again.") from error
        copies[target] = nbformat.writes(notebook).encode()
    for target, data in copies.items():
        write_whole(target, data)
    return list(copies)


def _for_students(cell: NotebookNode, site: str | None) -> NotebookNode:
    def link(found: re.Match[str]) -> str:
        text, page, anchor = found.groups("")
        return f"[{text}](<{site.rstrip('/')}/{page}.html{anchor}>)" if site else text

    if "solution" in cell.metadata.get("tags", []):
        cell.update(metadata={}, source="# Your answer.", outputs=[], execution_count=None)
    elif cell.cell_type == "markdown":
        cell.source = PAGE_LINK.sub(link, WORKED.sub("", cell.source))
    return cell
