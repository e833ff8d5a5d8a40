"""The slides, as a lecture hall's browser shows them with no network."""

from pathlib import Path

import nbformat
from PIL import Image

from irkit.cli import main

NOTEBOOKS = Path(__file__).parents[2] / "notebooks"


def test_each_tagged_cell_is_a_slide_that_fits(visit, serve, tmp_path):
    assert main(["slides", str(NOTEBOOKS), "-o", str(tmp_path)]) == 0
    for chapter in NOTEBOOKS.glob("*.ipynb"):
        figures = list((tmp_path / "figures" / chapter.stem).iterdir())
        assert {Image.open(path).format for path in figures} == {"JPEG", "PNG"}
        deck = (tmp_path / f"{chapter.stem}.html").read_text("utf-8")
        assert deck.count("<section>") > 2
        assert "check_" not in deck

    (chapter,) = NOTEBOOKS.glob("*null-space.ipynb")
    cells = [c for c in nbformat.read(chapter, 4).cells if "slide" in c.metadata.get("tags", [])]
    page = visit(f"{serve(tmp_path)}/{chapter.stem}.html")
    assert page.locator("section").count() == 1 + len(cells) > 10
    for cell in cells:
        page.keyboard.press("ArrowRight")
        slide = page.locator("section.present")
        assert 150 < slide.evaluate("slide => slide.scrollHeight") <= 720, cell.source
        assert slide.locator("h2:visible").count() == 1
        assert "$" not in slide.inner_text()
        has_picture = "<img" in str(cell) or "image/jpeg" in str(cell)
        assert slide.locator("img:visible").count() == has_picture
        for slider in slide.locator("input").all():  # The keys must still turn the slides.
            slider.click()
    assert page.locator("mjx-assistive-mml").count() == 0
    assert page.locator("mjx-container").count() > 10
