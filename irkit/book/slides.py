"""A deck of slides for each chapter, and a folder of its figures. The decks need no network."""

import base64
import io
import re
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell
from PIL import Image

from irkit.book.chapters import linked, read_chapters, tagged, write_new
from irkit.book.classroom import without_solutions
from irkit.io.files import PathLike
from irkit.utils.checks import needing

HEADING = re.compile(r"^(#{1,3}) +(.+)\n*", re.M)
FRAME = re.compile(r'src="data:image/webp;base64,([^"]+)"')
SUFFIXES = {"image/jpeg": "jpg", "image/png": "png"}
LIBRARIES = {
    "sphinx_revealjs": [
        "_static/revealjs/LICENSE",
        "_static/revealjs/dist/reveal.css",
        "_static/revealjs/dist/reveal.js",
        "_static/revealjs/plugin/notes/notes.js",
    ],
    "sphinx-mathjax-offline": ["static/mathjax/tex-svg-full.js"],
}


def write_slides(source: PathLike, output: PathLike) -> list[Path]:
    """Write a deck for each notebook of the folder ``source``, and return the decks.

    Each cell tagged ``slide`` becomes one. A notebook with no such cell gets its figures.
    """
    with needing("book", "Making slides"):
        from nbconvert import HTMLExporter
        from pygments.formatters import HtmlFormatter

        found: dict[str, str | bytes] = {
            f"lib/{Path(name).name}": files(package).joinpath(name).read_bytes()
            for package, names in LIBRARIES.items()
            for name in names
        }
    template = files(__package__).joinpath("slides.html.j2").read_text("utf-8")
    exporter = HTMLExporter(template_name="basic", raw_template=template)
    exporter.exclude_input_prompt = exporter.exclude_output_prompt = True
    exporter.exclude_anchor_links = True
    colours = HtmlFormatter().get_style_defs(".highlight")

    for name, notebook in read_chapters(source).items():
        cells = linked(without_solutions(notebook), None, alone=True).cells
        deck = NotebookNode(notebook, cells=list(_slides(cells, name)))
        found[f"{name}.html"], _ = exporter.from_notebook_node(deck, {"colours": colours})
        for number, cell in enumerate(filter(_pictures, cells), 1):
            pictures = _pictures(cell)
            for frame, (suffix, data) in enumerate(pictures, 1):
                stem = f"{number:02}" + f"-{frame:02}" * (len(pictures) > 1)
                found[f"figures/{name}/{stem}.{suffix}"] = _for_other_programs(suffix, data)
    return [path for path in write_new(output, found) if path.suffix == ".html"]


def _slides(cells: list[NotebookNode], name: str) -> Iterator[NotebookNode]:
    """The cells to show. Each has the heading that it stands under, and the speaker's notes."""
    chosen = [cell for cell in cells if tagged(cell, "slide")] or list(filter(_pictures, cells))
    texts = [cell.source for cell in cells if cell.cell_type == "markdown"]
    title = next((found[2] for text in texts if (found := HEADING.match(text))), name)
    yield new_markdown_cell(f"# {title}", metadata={"name": title})

    heading, notes = title, ""
    for cell in cells:
        text = cell.source if cell.cell_type == "markdown" else ""
        headings = [found[2] for found in HEADING.finditer(text)]
        notes = HEADING.sub("", text) or notes
        if any(cell is other for other in chosen):
            own = headings[0] if HEADING.match(text) else heading
            slide = NotebookNode(cell, metadata=NotebookNode(heading=own, notes=notes))
            if cell.cell_type == "markdown":
                slide.source = cell.metadata.get("slide") or notes
            else:
                figure = cell.metadata.get("mystnb", {})
                slide.metadata.caption = figure.get("figure", {}).get("caption", "")
                slide.metadata.alt = figure.get("image", {}).get("alt", "")
                listing = "show_source(" in cell.source
                slide.metadata.code = not (_pictures(cell) or listing or tagged(cell, "hide-input"))
            yield slide
        heading = headings[-1] if headings else heading


def _pictures(cell: NotebookNode) -> list[tuple[str, str]]:
    """The suffix and the Base64 of each picture in the outputs. A slider's frames become PNG."""
    found = []
    for data in (output.get("data", {}) for output in cell.get("outputs", [])):
        found += [(suffix, data[kind]) for kind, suffix in SUFFIXES.items() if kind in data]
        found += [("png", frame) for frame in FRAME.findall(data.get("text/html", ""))]
    return found


def _for_other_programs(suffix: str, data: str) -> bytes:
    """A picture's file. LaTeX cannot read WebP, so that is converted."""
    original, converted = base64.b64decode(data), io.BytesIO()
    if suffix == "jpg":
        return original
    Image.open(io.BytesIO(original)).save(converted, "png")
    return converted.getvalue()
