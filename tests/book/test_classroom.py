import re
from pathlib import Path

import nbformat
import pytest

from irkit.book import check
from irkit.cli import main

NOTEBOOKS = Path(__file__).parents[2] / "notebooks"


@pytest.mark.parametrize("site", [[], ["--site", "https://example.org/book/"]])
def test_copies_keep_the_checks_and_lose_the_solutions(site, tmp_path):
    assert main(["classroom", str(NOTEBOOKS), "-o", str(tmp_path), *site]) == 0
    for source in NOTEBOOKS.glob("*.ipynb"):
        original, copy = (nbformat.read(path, 4) for path in (source, tmp_path / source.name))
        nbformat.validate(copy)
        text = "\n".join(cell.source for cell in copy.cells)
        solutions = [c.source for c in original.cells if "solution" in c.metadata.get("tags", [])]
        assert text.count("# Your answer.") == len(solutions) == text.count("def check_")
        assert not re.search(
            r"claim.check_|assert check_|<summary>(Why|The derivation)|\.\./docs", text
        )
        assert "Correct." not in (tmp_path / source.name).read_text("utf-8")
        assert "**3. Build.**" in text
        assert ("example.org/book/docs/" in text) == bool(site)


def test_a_students_work_is_never_written_over(tmp_path, capsys):
    (tmp_path / "03-ddim.ipynb").write_text("mine")
    assert main(["classroom", str(NOTEBOOKS), "-o", str(tmp_path)]) == 1
    assert "03-ddim.ipynb is there already" in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_check_gives_its_hint_only_for_a_wrong_answer(capsys):
    is_two = check("Count again.")(lambda answer: answer == 2)
    assert [is_two(2), is_two(3)] == [True, False]
    assert capsys.readouterr().out == "Correct.\nNot yet. Count again.\n"
