"""The examples in the docs run, and the chapters keep what their readers need."""

import json
import pkgutil
import re
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
EXAMPLES = {
    f"{page.name}-{i}": code
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    for i, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.S))
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_python_example_runs(name, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "data", tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(EXAMPLES[name], names)
    assert names["result"].converged if "result" in names else names["y"].isfinite().all()


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_chapter_has_outputs_captions_and_solutions(path):
    cells = [c for c in json.loads(path.read_text("utf-8"))["cells"] if c["cell_type"] == "code"]
    assert all(cell["execution_count"] for cell in cells)  # nbval passes a stripped notebook.
    figures = [c for c in cells if any("image/jpeg" in o.get("data", {}) for o in c["outputs"])]
    assert figures
    for cell in figures:
        assert cell["metadata"]["mystnb"]["figure"]["caption"]
        assert cell["metadata"]["mystnb"]["image"]["alt"]
    solutions = [cell for cell in cells if "solution" in cell["metadata"].get("tags", [])]
    assert len(solutions) >= 3
    assert all(f"assert check_{n}(" in "".join(c["source"]) for n, c in enumerate(solutions, 1))
    assert not any(o.get("name") == "stderr" for cell in cells for o in cell["outputs"])


def test_pages_name_only_tests_and_code_that_exist():
    pages = [*ROOT.glob("docs/*.md"), *ROOT.glob("notebooks/*.ipynb")]
    text = "".join(page.read_text("utf-8") for page in pages)
    tests = "".join(path.read_text("utf-8") for path in ROOT.glob("tests/**/test_*.py"))
    named = set(re.findall(r"`(test_\w+|Test[A-Z]\w+)`", text))
    assert len(named) > 20
    assert named <= set(re.findall(r"(?:def|class) (\w+)", tests))
    for name in re.findall(r"`(irkit\.[\w.]+)`", text):
        pkgutil.resolve_name(name)
