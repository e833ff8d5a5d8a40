"""What lets a reader run a chapter: its notebook, irkit's wheel, and the words that say how.

A build that does not know the site's address writes ``..`` for it. In the reader's browser,
``book.js`` puts the true address in its place.
"""

import re
from html import escape
from pathlib import Path
from urllib.parse import quote

import nbformat
from docutils import nodes
from hatchling.builders.wheel import WheelBuilder
from sphinx.application import Sphinx

from irkit.book.chapters import installing, linked, requirement, web_address
from irkit.book.site.pages import as_published, is_chapter

# Colab and Binder open notebooks only from a repository, so the Pages workflow pushes them there.
BRANCH = "published-notebooks"
BOX = """<div class="admonition tip irkit-run" data-site="{site}">
<p class="admonition-title">Run this chapter</p>
<p><a class="btn btn-sm btn-primary" href="{file}" download>Download the notebook</a>
{more}</p>
<p>With Python 3.11 or later, run these lines in the folder that holds the download.</p>
<div class="highlight"><pre>pip install jupyterlab "{requirement}"
jupyter lab {file}</pre></div>
</div>"""
BUTTON = ' <a class="btn btn-sm btn-primary" href="{}">Open in {}</a>'


def github_name(address: str) -> str:
    """The ``owner/name`` of a repository on GitHub."""
    found = re.fullmatch(r"https://github\.com/([\w-]+/[\w.-]+?)(\.git)?/?", address)
    if not found:
        raise ValueError(f"{address!r} is not an address such as https://github.com/owner/name.")
    return found[1]


def add_instructions(app: Sphinx, tree: nodes.document, page: str) -> None:
    title = tree.next_node(nodes.title)
    if not is_chapter(page) or title is None:
        return
    (site, repository), file = _addresses(app), quote(f"{Path(page).name}.ipynb")
    services = {
        "Colab": f"https://colab.research.google.com/github/{repository}/blob/{BRANCH}/{file}",
        "Binder": f"https://mybinder.org/v2/gh/{repository}/{BRANCH}?urlpath=lab/tree/{file}",
    }
    more = "".join(BUTTON.format(url, name) for name, url in services.items() if repository)
    box = BOX.format(site=escape(site), file=file, more=more, requirement=escape(requirement(site)))
    title.parent.insert(title.parent.index(title) + 1, nodes.raw("", box, format="html"))


def publish_files(app: Sphinx, error: Exception | None) -> None:
    if error or app.builder.format != "html":
        return
    site, repository = _addresses(app)
    for page in filter(is_chapter, app.env.found_docs):
        notebook = as_published(app, Path(app.env.doc2path(page)).read_text("utf-8-sig"))
        notebook = installing(linked(notebook, site, alone=True), site)
        nbformat.write(notebook, app.outdir / f"{page}.ipynb")
    list(WheelBuilder(str(app.srcdir)).build(directory=str(app.outdir), versions=["standard"]))
    if repository:  # Binder builds its environment from these. It has no GPU.
        needs = f"--extra-index-url https://download.pytorch.org/whl/cpu\n{requirement(site)}\n"
        (app.outdir / "notebooks/requirements.txt").write_text(needs)
        (app.outdir / "notebooks/runtime.txt").write_text("python-3.12\n")


def _addresses(app: Sphinx) -> tuple[str, str | None]:
    """The site's address and the repository's name, as far as the build knows them."""
    address = app.config.html_theme_options.get("repository_url")
    repository = github_name(address) if address else None
    pages = "https://{}.github.io/{}".format(*repository.split("/")) if repository else None
    site = app.config.html_baseurl or pages
    return web_address(site) if site else "..", repository
