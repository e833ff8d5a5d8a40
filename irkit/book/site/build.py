"""Building the site into a new folder, for publishing."""

import shutil
import tempfile
from pathlib import Path

from jupyter_book.sphinx import build_sphinx

from irkit.book.chapters import web_address
from irkit.book.site.running import github_name
from irkit.io.files import PathLike, check_writable


def build_site(
    book: PathLike,
    output: PathLike,
    *,
    url: str | None = None,
    repository: str | None = None,
    solutions: bool = True,
) -> Path:
    """Build the clone ``book``, and return the site's first page. Any warning is an error."""
    book, output = Path(book).resolve(), Path(output)
    if not (book / "book.yml").is_file():
        raise ValueError(f"{book} has no book.yml. Name a clone of irkit's repository.")
    if output.exists() and any(output.iterdir()):  # An earlier build may hold the solutions.
        raise ValueError(f"{output} is not empty. Choose a new folder.")
    check_writable(output / "index.html")

    settings: dict[str, object] = {"irkit_solutions": solutions, "latex_individualpages": False}
    settings["external_toc_path"] = (book / "_toc.yml").as_posix()
    if url:
        settings["html_baseurl"] = web_address(url)
    if repository:
        address = f"https://github.com/{github_name(repository)}"
        settings["html_theme_options"] = {"repository_url": address}
    with tempfile.TemporaryDirectory() as scratch:
        built = Path(scratch) / "html"
        strictly = {"quiet": True, "warningiserror": True, "keep_going": True}
        config = {"noconfig": True, "path_config": book / "book.yml", "confoverrides": settings}
        if build_sphinx(book, built, **config, **strictly):
            raise ValueError("The site was not built. The lines above say why.")
        shutil.copytree(built, output, dirs_exist_ok=True)
    return output / "index.html"
