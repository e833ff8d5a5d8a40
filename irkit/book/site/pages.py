"""Changes to the pages while the site is built."""

import re

import nbformat
from docutils import nodes
from nbformat import NotebookNode
from sphinx.application import Sphinx

from irkit.book.chapters import parse
from irkit.book.classroom import without_solutions

TAG = re.compile(r"\\tag\{([\w.]+)\}")


def is_chapter(page: str) -> bool:
    return page.startswith("notebooks/")


def as_published(app: Sphinx, text: str) -> NotebookNode:
    notebook = parse(text)
    return notebook if app.config.irkit_solutions else without_solutions(notebook)


def remove_solutions(app: Sphinx, page: str, source: list[str]) -> None:
    if is_chapter(page):
        source[0] = nbformat.writes(as_published(app, source[0]))


def number_equations(app: Sphinx, tree: nodes.document, page: str) -> None:
    """Let Sphinx set each ``\\tag``. An equation then has a link, and can take several lines."""
    for equation in list(tree.findall(nodes.math_block)):
        if len(tags := TAG.findall(equation.astext())) == 1 and not equation["nowrap"]:
            equation[:] = [nodes.Text(TAG.sub("", equation.astext()))]
            equation["number"], equation["ids"] = tags[0], [f"equation-{tags[0]}"]


def keep_colours(app: Sphinx, tree: nodes.document, page: str) -> None:
    """The dark theme dims each picture without this class, which would falsify a comparison."""
    for picture in tree.findall(nodes.image):
        picture["classes"].append("dark-light")


def unlink_task_names(app: Sphinx, tree: nodes.document, page: str) -> None:
    """In a command's help, docutils takes a task such as ``sr4@0.05`` for a mail address."""
    for link in list(tree.findall(nodes.reference)):
        if re.fullmatch(r"mailto:.*@[\d.]+", link.get("refuri", "")):
            link.parent.replace(link, nodes.Text(link.astext()))
