"""The site as a teacher publishes it."""

import re
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from irkit.book.site.running import BRANCH
from irkit.cli import main

ROOT = Path(__file__).parents[2]


@pytest.fixture
def clone(tmp_path):
    """The book's settings, with one short chapter."""
    clone = tmp_path / "clone"
    for folder in "notebooks", "docs/assets", "irkit":
        (clone / folder).mkdir(parents=True)
    for name in "book.yml", "pyproject.toml", "README.md", "irkit/__init__.py":
        (clone / name).write_bytes((ROOT / name).read_bytes())
    toc = "format: jb-book\nroot: docs/index\nchapters: [{file: notebooks/one}]"
    (clone / "_toc.yml").write_text(toc)
    (clone / "docs/scores.csv").write_text("task,*dB*\n<b>sr4@0.05</b>,1.5 / 0.2\n")
    table = "```{results} Scores.\n:file: scores.csv\n:score: 2\n```"
    (clone / "docs/index.md").write_text(f"# Home\n\n{table}\n")
    printed = [new_output("stream", name="stdout", text="swordfish")]
    cells = [
        new_markdown_cell("# One\n\n[Home](../docs/index.md)"),
        new_markdown_cell("Why?\n\n<details><summary>Why</summary>\n\nswordfish\n\n</details>"),
        new_code_cell("print('swordfish')", outputs=printed, metadata={"tags": ["solution"]}),
    ]
    metadata = {"language_info": {"name": "python"}}
    nbformat.write(new_notebook(cells=cells, metadata=metadata), clone / "notebooks/one.ipynb")
    return clone


def build(clone, *options):
    irkit, output = Path(sys.executable).with_name("irkit"), clone.parent / "site"
    done = subprocess.run([irkit, "site", clone, "-o", output, *options], capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return output


@pytest.mark.parametrize("options", [[], ["--without-solutions"]])
def test_solutions_are_in_no_file_of_a_site_without_them(options, clone):
    site = build(clone, *options)
    holding = {p.name for p in site.rglob("*") if p.is_file() and b"swordfish" in p.read_bytes()}
    assert holding == (set() if options else {"one.html", "one.ipynb", "searchindex.js"})
    assert "colab" not in (site / "notebooks/one.html").read_text("utf-8").lower()
    table = (site / "docs/index.html").read_text("utf-8")
    assert re.findall("<t[hd].*?<p>(.*?)</p>", table) == [
        "task",
        "*dB*",
        "&lt;b&gt;sr4&#64;0.05&lt;/b&gt;",
        "0.2",
    ]


def test_known_repository_gives_buttons_and_notebooks_that_install(clone):
    site = build(clone, "--repository", "https://github.com/a-class/book.git")
    page = (site / "notebooks/one.html").read_text("utf-8")
    assert f"colab.research.google.com/github/a-class/book/blob/{BRANCH}/one.ipynb" in page
    assert f"mybinder.org/v2/gh/a-class/book/{BRANCH}?urlpath=lab/tree/one.ipynb" in page
    assert f"refs/heads/{BRANCH}" in (ROOT / ".github/workflows/site.yml").read_text()
    (wheel,) = site.glob("*.whl")
    for name in "one.html", "one.ipynb", "requirements.txt":
        text = (site / "notebooks" / name).read_text("utf-8")
        assert f"[chapters] @ https://a-class.github.io/book/{wheel.name}" in text
    assert "(<https://a-class.github.io/book/docs/index.html>)" in (
        site / "notebooks/one.ipynb"
    ).read_text("utf-8")


def test_folder_in_use_and_strange_address_are_refused(clone, capsys):
    assert main(["site", str(clone), "-o", str(clone / "docs")]) == 1
    assert "is not empty" in capsys.readouterr().err
    assert main(["site", str(clone), "-o", str(clone / "new"), "--repository", '"><b>']) == 1
    assert "github.com/owner/name" in capsys.readouterr().err
