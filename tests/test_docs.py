"""The examples in the docs run, and the chapters keep what their readers need."""

import json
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
    assert all("assert" in "".join(cell["source"]) for cell in solutions)
    assert not any(o.get("name") == "stderr" for cell in cells for o in cell["outputs"])
