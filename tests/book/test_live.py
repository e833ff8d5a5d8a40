"""Live figures in a kernel. tests/browser/test_lab.py moves their controls in JupyterLab."""

import os
import subprocess
import sys

import pytest
from jupyter_client.manager import start_new_kernel
from matplotlib.figure import Figure

from irkit import book
from irkit.book.widgets import WIDGET

CELL = """
import time
from irkit import book
from irkit.utils.progress import with_progress
from matplotlib.figure import Figure

asked = []

def draw(size, gain=0.5, name="<b>"):
    asked.append((size, gain, name))
    if size == 3:
        raise ValueError("not <3")
    return Figure((1, 1))

values = {"size": [1, 4], "gain": [0, 0.5, 2], "name": ["a", "<b>"]}
book.live(draw, values, caption="<i>", alt="Nothing")
for _ in with_progress("Waiting", range(4), shown=True):
    time.sleep(0.3)
"""
MOVE = """
import gc, ipywidgets
assert ipywidgets.__version__.startswith("{}")
(panel,) = [found for found in gc.get_objects() if type(found) is ipywidgets.VBox]
view, size, gain, name, caption = panel.children
assert asked[-1] == (1, 0.5, "<b>") and caption.value == "&lt;i&gt;"
size.value, gain.value, name.value = 2, 1.3, "a"
assert asked[-1] == (2, 1.3, "a") and "size = 2, gain = 1.3, name = a" in view.value
size.value = 3
assert "ValueError: not &lt;3" in view.value and "<img" not in view.value
"""


def outputs_of(cells, *, watched, path=""):
    manager, kernel = start_new_kernel(env=os.environ | {"PYTHONPATH": str(path)})
    shown = []
    try:
        for cell in cells:
            reply = kernel.execute_interactive(cell, allow_stdin=watched, output_hook=shown.append)
            assert reply["content"]["status"] == "ok", reply["content"]
    finally:
        kernel.stop_channels()
        manager.shutdown_kernel(now=True)
    (figure,) = (m["content"]["data"] for m in shown if m["msg_type"] == "display_data")
    return figure, {m["content"]["name"] for m in shown if m["msg_type"] == "stream"}


@pytest.mark.parametrize("major", [pytest.param(7, marks=pytest.mark.download), 8])
def test_controls_redraw_for_any_value(major, tmp_path):
    if major == 7:  # Colab's.
        pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--target", tmp_path]
        subprocess.run([*pip, "ipywidgets==7.7.1", "ipython_genutils"], check=True)
    figure, streams = outputs_of([CELL, MOVE.format(major)], watched=True, path=tmp_path)
    assert WIDGET in figure
    assert figure["text/html"].count("<img") == 12  # For when the notebook is saved.
    assert streams == {"stdout"}


@pytest.mark.parametrize("lacking", ["reader", "ipywidgets"])
def test_stored_frames_are_shown_without(lacking):
    without = ["import sys; sys.modules['ipywidgets'] = None"] * (lacking == "ipywidgets")
    figure, streams = outputs_of([*without, CELL], watched=lacking != "reader")
    assert set(figure) == {"text/html", "text/plain"}
    assert figure["text/html"].count(" hidden>") == 11
    assert not streams or lacking != "reader"


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"a": [1]}, "two or more different values"),
        ({"a": "ab"}, "two or more different values"),
        ({"a": [1, 1, 2]}, "two or more different values"),
        ({"a": [2, 3]}, "include its default"),
        ({"a": range(1000)}, "between 2 and 64"),
    ],
)
def test_bad_values_are_refused_before_drawing(values, message):
    with pytest.raises(ValueError, match=message):
        book.live(lambda a=1: pytest.fail("drawn") or Figure(), values, caption="", alt="")
