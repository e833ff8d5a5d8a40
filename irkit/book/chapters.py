"""The chapters as files: reading them, and preparing copies that work outside the repository."""

import copy
import re
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote, urlsplit

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell

from irkit import __version__
from irkit.io.files import PathLike, check_writable, write_whole

WHEEL = f"irkit_diffusion-{__version__}-py3-none-any.whl"
LINK = re.compile(r"\[([^\]]+)\]\((?:\.\./(docs/[\w-]+)\.md|([\w-]+)\.ipynb)(#[\w-]+)?\)")
INSTALL = """from importlib.util import find_spec

if not find_spec("irkit"):  # Installs it once, on Colab or in a new environment.
    %pip install --quiet {}"""


def read_chapters(folder: PathLike) -> dict[str, NotebookNode]:
    """Each notebook of the ``folder``, by its name without the suffix."""
    chapters = {}
    for path in sorted(Path(folder).glob("[!.]*.ipynb")):
        try:
            chapters[path.stem] = parse(path.read_text("utf-8-sig"))
        except (ValueError, AttributeError, nbformat.ValidationError) as error:
            raise ValueError(f"{path} is no whole notebook. Save it again.") from error
    if not chapters:
        raise ValueError(f"{folder} holds no notebook. Name the book's folder of notebooks.")
    return chapters


def parse(text: str) -> NotebookNode:
    notebook = nbformat.v4.upgrade(nbformat.reads(text, 4))  # New cells have ids, so all must.
    nbformat.validate(notebook)
    notebook.metadata.pop("widgets", None)  # A widget's saved state holds what it showed.
    return notebook


def write_new(folder: PathLike, files: Mapping[str, str | bytes]) -> list[Path]:
    """Write all the ``files`` into the ``folder``, or none if one is there: it may hold work."""
    targets = [check_writable(Path(folder) / name) for name in files]
    for target in targets:
        if target.exists():
            raise ValueError(f"{target} is there already. Choose a new folder.")
    for target, data in zip(targets, files.values(), strict=True):
        write_whole(target, data.encode() if isinstance(data, str) else data)
    return targets


def tagged(cell: NotebookNode, tag: str) -> bool:
    return tag in cell.metadata.get("tags", [])


def web_address(text: str) -> str:
    """A site's address, with nothing in it that Markdown or a shell would act on."""
    parts = urlsplit(text)
    if parts.scheme not in ("http", "https") or not parts.netloc or parts.query or parts.fragment:
        raise ValueError(f"{text!r} is not a site's address, such as https://example.org/irkit.")
    return quote(text.rstrip("/").removesuffix("/docs/index.html"), safe="/:%[]")


def requirement(site: str) -> str:
    """What pip needs to install the chapters' irkit from the book's ``site``."""
    return f"irkit-diffusion[chapters] @ {site}/{WHEEL}"


def linked(notebook: NotebookNode, site: str | None, *, alone: bool) -> NotebookNode:
    """A copy whose links to the book's pages lead to the ``site``, or else are plain text.

    Unless the copy travels ``alone``, links to other chapters stay links to the files beside it.
    """

    def link(found: re.Match[str]) -> str:
        text, page, chapter, anchor = found.groups("")
        if chapter and not alone:
            return found[0]
        page = page or f"notebooks/{chapter}"
        return f"[{text}](<{site}/{page}.html{anchor.lower()}>)" if site else text

    notebook = copy.deepcopy(notebook)
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = LINK.sub(link, cell.source)
    return notebook


def installing(notebook: NotebookNode, site: str) -> NotebookNode:
    """A copy whose first cell installs irkit from the ``site``, if it is missing."""
    cell = new_code_cell(INSTALL.format(f'"{requirement(site)}"'), id="install-irkit")
    return NotebookNode(notebook, cells=[cell, *(c for c in notebook.cells if c.id != cell.id)])
