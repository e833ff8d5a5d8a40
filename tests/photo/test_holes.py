"""What a wide hole is filled with, under default settings."""

import pytest
import torch
from PIL import Image, ImageDraw

import irkit
from irkit.operators import Mask
from irkit.utils.filters import fine_detail

KEEP = torch.ones(128, 128, dtype=torch.bool)
KEEP[34:94, 34:94] = False


@pytest.mark.parametrize(("name", "top", "left"), [("rocket", 0, 0), ("coffee", 40, 56)])
def test_hole_in_a_grey_photo_is_no_rougher_than_in_a_tinted_one(name, top, left):
    grey = irkit.sample_photo(name).mean(0, keepdim=True)[:, top : top + 128, left : left + 128]
    tinted = grey * torch.tensor([1.01, 1, 0.99]).view(3, 1, 1)
    filled = [irkit.restore(y, Mask(KEEP)).image.mean(0) for y in (grey, tinted)]
    assert filled[0][~KEEP].std() > 0.005  # A flat hole would be smooth too.
    roughness = [fine_detail(x)[40:88, 40:88].abs().median() for x in filled]
    assert roughness[0] < 1.5 * roughness[1] + 2e-4


@pytest.mark.parametrize("ground", ["white", "#202020"])
def test_hole_in_a_screenshot_takes_no_colour_from_far_away(ground, tmp_path):
    screen = Image.new("RGB", (128, 128), ground)
    ImageDraw.Draw(screen).multiline_text((4, 4), "File Edit View Help Tools\n\n" * 4, "grey")
    ImageDraw.Draw(screen).rectangle((0, 115, 128, 128), "red")
    screen.save(tmp_path / "screen.png")
    y = irkit.load_image(tmp_path / "screen.png")
    hole = irkit.restore(y, Mask(KEEP)).image[:, ~KEEP]
    assert (hole.amax(0) - hole.amin(0)).mean() < 0.02
    assert (hole - y[:, :1, 0]).abs().median() < 0.04
