import base64
import re
from datetime import UTC, datetime

import pytest
import torch

import irkit
from irkit.io.picture import Picture
from irkit.io.reading import decode
from irkit.io.writing import encode
from irkit.operators import Blur, Downsample, kernels, masks
from irkit.workbench import Workbench


def upload(control, content, name="mine.png"):
    file = {"name": name, "type": "", "size": len(content), "last_modified": datetime.now(UTC)}
    control.value = [file | {"content": memoryview(content)}]


@pytest.fixture
def bench(photo):
    bench = Workbench(steps=3)
    upload(bench.upload, encode(Picture(photo)), '<b>"mine".png')
    return bench


def downloaded(bench):
    data = re.search(r'base64,([^"]*)"', bench.download.value)[1]
    return decode(base64.b64decode(data), "the download").colour


def test_download_is_what_python_gives_and_the_name_stays_text(bench, photo):
    bench.go.click()
    expected = irkit.restore(photo, Downsample(2), steps=3).image.clamp(0, 1)
    assert (downloaded(bench) - expected).abs().max() <= 0.5 / 255 + 1e-6
    assert "<b>" not in bench.download.value + bench.status.value


def test_only_painted_pixels_change(bench, photo):
    bench.task.value = "inpaint"
    bench.go.click()
    assert "Paint over the damage" in bench.status.value
    bench.brush.value = 24
    bench.easel.drag(0, 0)  # With the button up.
    bench.easel.press(80, 160)
    bench.easel.drag(240, 160)
    bench.easel.release(240, 160)
    bench.go.click()
    rows, columns = (downloaded(bench) != photo).any(0).nonzero().T
    assert (rows - 20).abs().max() <= 2
    assert 7 <= columns.min() <= 10 < 29 <= columns.max() <= 32


def test_mask_is_loaded_or_refused_with_the_reason(bench):
    upload(bench.mask, encode(Picture(1.0 - masks.square(48, 64)[None].float())))
    assert bench.easel.damage.equal(~masks.square(48, 64))
    upload(bench.mask, encode(Picture(torch.eye(8)[None])))
    assert "8×8, but the photo is 48×64" in bench.status.value
    upload(bench.upload, b"not an image", "notes.txt")
    assert "notes.txt" in bench.status.value


@pytest.mark.parametrize("task", ["deblur", "denoise", "colorize", "old-photo"])
def test_slider_wipes_between_before_and_after(task, bench, photo):
    bench.load(Picture(Blur(kernels.gaussian(1.5))(photo[:1])))
    bench.task.value = task
    bench.go.click()
    frames = []
    for bench.split.value in 0, 100:
        frames.append(bytes(bench.compare.value))
    assert frames[0] != frames[1]
    assert "calls" in bench.status.value


def test_old_photo_is_coloured_only_if_asked_and_a_colour_photo_never(bench, photo):
    bench.task.value = "colorize"
    bench.go.click()
    assert "would discard them" in bench.status.value
    bench.load(Picture(photo[:1]))
    bench.task.value = "old-photo"
    for bench.colorize.value, channels in (False, 1), (True, 3):
        bench.go.click()
        assert len(downloaded(bench)) == channels
