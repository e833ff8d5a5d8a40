"""What lies under transparent pixels has no effect on the visible ones."""

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw

import irkit
from irkit.cli import main
from irkit.io.picture import Picture
from irkit.photo.damage import Damage
from irkit.photo.job import Job

DISC = np.hypot(*np.indices((40, 40)) - 20) < 14
CREAM = (250, 240, 200)


@pytest.fixture(autouse=True)
def mask(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mask = Image.new("L", (40, 40))
    ImageDraw.Draw(mask).line((9, 20, 20, 31), 255, 2)
    mask.save("mask.png")
    return np.array(mask) > 0


@pytest.fixture
def face(photo):
    return (255 * photo[:, :40, :40]).round().permute(1, 2, 0).numpy()


def save_cutout(shown, hidden, name="in.png"):
    layers = np.dstack([np.where(DISC[..., None], shown, hidden), 255 * DISC]).astype("uint8")
    Image.fromarray(layers).save(name)
    return layers


def run(task):
    assert main(f"restore in.png -o out.png --task {task}".split()) == 0
    return np.array(Image.open("out.png"))


@pytest.mark.parametrize(
    "task",
    [
        "sr --scale 2",
        "deblur --blur 0.6",
        "denoise",
        "inpaint --mask mask.png",
        "inpaint --mask painted.png",
        "old-photo --mask mask.png --scale 2",
    ],
)
def test_hidden_colours_change_no_visible_pixel(task, face, mask):
    save_cutout(np.where(mask[..., None], (0, 255, 0), face), 0, "painted.png")
    results = []
    for hidden in 0, np.random.default_rng(0).integers(0, 256, face.shape):
        save_cutout(face, hidden)
        result = run(task)
        results.append(result[result[..., 3] > 0])
    assert np.array_equal(*results)


@pytest.mark.parametrize("task", ["sr --scale 4", "deblur --blur 1.5", "inpaint --mask mask.png"])
def test_plain_cutout_has_no_fringe(task):
    save_cutout(CREAM, 0)
    result = run(task)
    assert np.abs(result[result[..., 3] > 0][:, :3] - np.array(CREAM)).max() <= 8


def test_inpainting_leaves_unmarked_pixels_even_if_hidden(face, mask):
    before = save_cutout(face, (255, 0, 255))
    assert np.array_equal(run("inpaint --mask mask.png")[~mask], before[~mask])


@pytest.mark.parametrize("task", ["denoise", "old-photo"])
def test_hidden_part_does_not_pass_for_a_clean_one(task, randn):
    opacity = torch.zeros(1, 96, 96)
    opacity[:, 8:56, 8:56] = 1
    y = irkit.sample_photo("cat")[:, :96, :96] + 0.08 * randn(3, 96, 96).float()
    result = (
        Job.of(Picture(y.clamp(0, 1), opacity), Damage(task), None)
        .with_estimates()
        .restore(progress=False)
    )
    assert 0.06 < result.noise < 0.12


def test_opaque_file_is_not_copied(photo):
    picture = Picture(photo, torch.ones_like(photo[:1]))
    assert Job.of(picture, Damage("denoise"), None).y is photo


@pytest.mark.parametrize("opacity", [[0, 0, 0, 0, 0], [0, 0, 0, 0, 1]])
def test_empty_or_one_pixel_cutout_is_filled(opacity):
    alpha = torch.tensor([[opacity]]).float()
    y = Job.of(Picture(alpha.expand(3, -1, -1) / 2, alpha), Damage("denoise"), None).y
    assert (y == alpha.max() / 2).all()
