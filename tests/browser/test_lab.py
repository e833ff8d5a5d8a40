"""Sliders, live figures, progress bars and the workbench, in a real JupyterLab."""

import json
import os
import subprocess
import sys
import time

import nbformat
import pytest
from playwright.sync_api import expect

import irkit

CELLS = [
    """from irkit import book, sample_photo
frames = {name: book.show_images({name: sample_photo(name)}) for name in ("cat", "rocket")}
book.slider(frames, caption="Two photos.", alt="A photo")""",
    "from irkit.workbench import Workbench\nWorkbench()",
]
LIVE = """import time
import matplotlib.pyplot as plt
from irkit import book
from irkit.utils.progress import with_progress

def draw(slope=1.0, colour="red"):
    figure, ax = plt.subplots(figsize=(3, 2))
    ax.plot([0, 1], [0, slope], color=colour)
    return figure

for _ in with_progress("Waiting", range(10), shown=True):
    time.sleep(0.3)
values = {"slope": [0.0, 1.0, 2.0], "colour": ["red", "blue"]}
book.live(draw, values, caption="A line.", alt="Line")"""
PATIENT = {"timeout": 120_000}


@pytest.fixture
def lab(browser, tmp_path, request):
    """A page on which the given cells have been run."""
    kernel = {"name": "python3", "display_name": "Python 3"}
    cells = [nbformat.v4.new_code_cell(source) for source in request.param]
    notebook = nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})
    nbformat.write(notebook, tmp_path / "bench.ipynb")
    own = {f"JUPYTER_{name}_DIR": str(tmp_path / name) for name in ("CONFIG", "DATA", "RUNTIME")}
    options = "--no-browser --allow-root --ip=127.0.0.1 --expose-app-in-browser "
    options += "--LabApp.news_url=None --LabApp.extension_manager=readonly "
    options += "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"
    command = [sys.executable, "-m", "jupyterlab", *options.split()]
    server = subprocess.Popen(command, cwd=tmp_path, env=os.environ | own)
    try:
        while not (found := list(tmp_path.glob("RUNTIME/jpserver-*-open.html"))):
            assert server.poll() is None
            time.sleep(0.2)
        info = json.loads(next(found[0].parent.glob("jpserver-*.json")).read_text())
        page = browser.new_page(viewport={"width": 1500, "height": 1400})
        page.goto(f"{info['url']}lab/tree/bench.ipynb?token={info['token']}", **PATIENT)
        expect(page.get_by_text("| Idle")).to_be_visible(**PATIENT)
        page.evaluate("void window.jupyterapp.commands.execute('notebook:run-all-cells')")
        yield page
    finally:
        server.terminate()
        server.wait()


@pytest.mark.parametrize("lab", [[LIVE]], ids=[""], indirect=True)
def test_live_figure_draws_values_that_are_not_stored(lab):
    outputs = lab.locator(".jp-OutputArea")
    expect(outputs.get_by_text("Waiting")).to_be_visible(**PATIENT)
    picture, handle = outputs.locator(".jupyter-widgets img"), outputs.get_by_role("slider")
    expect(picture).to_have_attribute("data-label", "slope = 1, colour = red", **PATIENT)
    assert "Waiting" not in outputs.inner_text()
    assert outputs.locator("[data-mime-type$=stderr]").count() == 0
    drawn = {picture.get_attribute("src")}

    track = outputs.locator(".noUi-base").bounding_box()
    handle.hover()
    lab.mouse.down()
    lab.mouse.move(track["x"] + 0.15 * track["width"], track["y"], steps=5)
    lab.mouse.up()
    expect(picture).to_have_attribute("data-label", "slope = 0.3, colour = red")
    drawn.add(picture.get_attribute("src"))

    handle.press("ArrowRight")
    expect(picture).to_have_attribute("data-label", "slope = 0.4, colour = red")
    drawn.add(picture.get_attribute("src"))

    lab.get_by_label("colour", exact=True).select_option("blue")
    expect(picture).to_have_attribute("data-label", "slope = 0.4, colour = blue")
    assert len(drawn | {picture.get_attribute("src")}) == 4


@pytest.mark.parametrize("lab", [CELLS], ids=[""], indirect=True)
def test_slider_moves_and_workbench_restores_what_is_painted(lab, photo, tmp_path):
    slider = lab.locator(".irkit-slider")
    slider.locator("input").press("End", **PATIENT)
    expect(slider.locator("img:visible")).to_have_attribute("data-label", "rocket")

    irkit.save_image(photo, tmp_path / "face.png")
    with lab.expect_file_chooser(**PATIENT) as chooser:
        lab.get_by_role("button", name="Photo (").click(**PATIENT)
    chooser.value.set_files(tmp_path / "face.png")
    expect(lab.get_by_text("face: 48×64")).to_be_visible(**PATIENT)
    lab.get_by_label("Task").select_option("inpaint")
    # The mask's controls push the canvas down when they appear.
    expect(lab.get_by_role("button", name="Clear mask")).to_be_visible(**PATIENT)

    box = lab.locator(".jp-OutputArea canvas").last.bounding_box()
    lab.mouse.move(box["x"] + box["width"] / 4, box["y"] + box["height"] / 2)
    lab.mouse.down()
    lab.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, steps=4)
    lab.mouse.up()
    lab.get_by_role("button", name="Restore", exact=True).click()
    with lab.expect_download(**PATIENT) as download:
        lab.get_by_text("Download face-restored.png").click(**PATIENT)
    lab.screenshot(path=tmp_path / "lab.png")

    rows, columns = (irkit.load_image(download.value.path()) != photo).any(0).nonzero().T
    assert 22 <= rows.min() <= rows.max() <= 26
    assert 14 <= columns.min() <= 17 < 30 <= columns.max() <= 34
