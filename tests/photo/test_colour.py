"""Tone and colour: kept unless colouring is asked for, and then put where they were painted."""

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw, ImageOps
from scipy.ndimage import gaussian_filter

import irkit
from irkit.cli import main
from irkit.io.reading import load_picture
from irkit.metrics import psnr
from irkit.photo.drawn import read_strokes
from irkit.photo.tone import has_colours

TONES = {  # Of black, white and mid-grey.
    "sepia": ((30, 15, 5), (255, 245, 220), (160, 115, 70)),
    "cyanotype": ((5, 25, 70), (245, 245, 235), (40, 105, 165)),
    "yellowed": ((10, 10, 10), (240, 225, 170), None),
    "neutral": ("black", "white", None),
}
RED, BLUE = (180, 110, 100), (100, 130, 180)


@pytest.fixture(autouse=True)
def original(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    irkit.save_image(irkit.sample_photo("astronaut"), "whole.png")
    Image.open("whole.png").resize((64, 64), Image.LANCZOS).save("original.png")
    return Image.open("original.png")


def run(command):
    assert main(f"{command} -o out.png".split()) == 0
    return Image.open("out.png").copy()


def values(image, mode=None):
    return np.array(image.convert(mode), dtype=float)


def tensor(image):
    return torch.from_numpy(np.atleast_3d(np.array(image))).permute(2, 0, 1) / 255


def toned(image, tone):
    return ImageOps.colorize(image.convert("L"), *TONES[tone])


def grainy(image, level):
    noise = np.random.default_rng(0).normal(0, level, np.shape(image))
    return Image.fromarray((np.array(image) + noise).clip(0, 255).round().astype("uint8"))


@pytest.mark.parametrize("kind", ["colour", "sepia", "L", "RGB"])
def test_old_photo_is_mended_in_its_own_colours(kind, capsys):
    original = Image.open("whole.png").crop((80, 24, 144, 88))
    grey = kind in ("L", "RGB")
    truth = original.convert("L") if grey else toned(original, kind) if kind in TONES else original
    old = grainy(truth.reduce(2), 8).convert("L" if kind == "L" else "RGB")
    mask = Image.new("L", (32, 32))
    for image in old, mask:
        ImageDraw.Draw(image).line((3, 5, 28, 20), "white")
    bicubic = old.resize((64, 64), Image.BICUBIC)
    old.save("in.png")
    mask.save("mask.png")
    result = run("restore in.png --task old-photo --mask mask.png --scale 2")
    ours, theirs = (values(x, "RGB") - values(truth, "RGB") for x in (result, bicubic))
    assert result.mode == old.mode
    assert np.abs(ours.mean((0, 1))).max() < 2
    assert ours.std() < 0.75 * theirs.std()
    assert not grey or np.ptp(values(result, "RGB"), axis=2).max() == 0
    assert "--strokes" not in capsys.readouterr().err


def test_old_photo_is_coloured_when_asked_and_keeps_its_luma(original, capsys):
    toned(original, "sepia").convert("L").save("in.png")
    grey = run("restore in.png --task old-photo")
    coloured = run("restore in.png --task old-photo --colorize")
    assert (grey.mode, coloured.mode) == ("L", "RGB")
    assert np.abs(values(coloured, "L") - values(grey)).max() <= 1
    assert "--strokes" in capsys.readouterr().err


@pytest.mark.parametrize(
    "command",
    [
        "restore --task colorize",
        "restore --task old-photo --colorize",
        "restore --task old-photo --reference whole.png",
        "invert --task colorize --guide whole.png",
        "invert --task old-photo --guide whole.png",
    ],
)
def test_colouring_a_colour_photo_is_refused_before_any_work(command, monkeypatch, capsys):
    monkeypatch.setattr("irkit.priors.unet.UNet.forward", None)
    assert main(f"{command} original.png -o out.png".split()) == 1
    assert "would discard them" in capsys.readouterr().err


def test_bad_photo_hint_or_setting_is_refused_before_the_network_runs(original, monkeypatch):
    monkeypatch.setattr("irkit.priors.unet.UNet.forward", None)
    grey = torch.full((3, 8, 8), 0.5)
    with pytest.raises(ValueError, match="discard"):
        irkit.colorize(tensor(original))
    with pytest.raises(ValueError, match="discard"):
        irkit.restore_old_photo(tensor(original), colorize=True)
    with pytest.raises(ValueError, match="no colour"):
        irkit.restore_old_photo(grey, strokes=grey)
    with pytest.raises(ValueError, match="mask is 4×4"):
        irkit.restore_old_photo(grey, keep=torch.ones(4, 4), colorize=True)
    with pytest.raises(TypeError, match="methd"):
        irkit.colorize(grey, reference=grey, methd="fast")
    photo = load_picture("original.png")
    with pytest.raises(ValueError, match="64×64"):
        read_strokes(photo.with_colour(grey), photo)


@pytest.mark.parametrize("tone", TONES)
def test_grainy_jpeg_of_a_toned_print_has_no_colours(tone):
    grainy(toned(Image.open("whole.png"), tone), 10).save("in.jpg", quality=50)
    assert not has_colours(irkit.load_image("in.jpg"))


@pytest.mark.parametrize("name", ["astronaut", "cat", "coffee", "rocket"])
def test_colour_photo_has_colours_even_if_faded(name):
    assert has_colours(0.3 + 0.6 * irkit.sample_photo(name))


def test_masked_stain_is_no_colour(original):
    y, keep = tensor(toned(original, "sepia")), torch.ones(64, 64, dtype=torch.bool)
    y[2, 20:40, 20:40], keep[20:40, 20:40] = 1, False
    assert has_colours(y)
    assert not has_colours(y, keep)


@pytest.mark.parametrize("colour", [(30, 60, 200), (40, 170, 50), (255, 220, 0)])
def test_stroke_gives_the_colour_that_was_painted(colour):
    Image.new("RGB", (48, 48), colour).convert("L").save("in.png")
    strokes = Image.new("RGBA", (48, 48))
    ImageDraw.Draw(strokes).rectangle((20, 20, 26, 26), colour)
    strokes.save("strokes.png")
    result = run("restore in.png --task colorize --strokes strokes.png")
    assert np.abs(values(result) - colour).max() <= 1


@pytest.mark.parametrize("base", ["layer", "photo", "sepia", "cut-out"])
def test_strokes_fill_their_regions_however_they_were_saved(base):
    photo = Image.new("L", (200, 150), 150)
    photo.paste(80, (0, 0, 75, 150))
    photo = toned(photo, "sepia" if base == "sepia" else "neutral")
    if base == "cut-out":
        photo.putalpha(Image.new("L", (200, 60), 255).crop((0, 0, 200, 150)))
    photo.save("in.png")
    canvas = Image.new("RGBA", photo.size) if base == "layer" else photo.copy()
    ImageDraw.Draw(canvas).line((20, 20, 40, 20), (30, 60, 140), 4)
    ImageDraw.Draw(canvas).line((150, 50, 170, 50), (110, 200, 140), 4)
    canvas.save("strokes.png")
    result = run("restore in.png --task colorize --strokes strokes.png")
    image = values(result, "RGB")[:60]
    assert np.abs(image[:, :75, 2] - image[:, :75, 0] - 110).max() <= 2
    assert np.abs(image[:, 75:, 1] - image[:, 75:, 0] - 90).max() <= 2
    assert np.abs(values(result, "L") - values(photo, "L"))[:60].max() <= 1


@pytest.mark.parametrize(
    ("width", "step", "outline", "noise"),
    [(400, 0.03, 0, 0), (400, 0.1, 0, 0.02), (400, 0, 0.3, 0.01), (2400, 0, 0.3, 0.01)],
    ids=["weak edge", "edge in grain", "thin outline", "thin outline in a large photo"],
)
def test_strokes_stop_at_edges(width, step, outline, noise):
    rows, columns = np.indices((300, width))
    r = np.hypot(rows - 150, columns - 200)
    grey = gaussian_filter(0.5 + step * (r < 100) - outline * (abs(r - 100) < 1.5), 0.7)
    grey += np.random.default_rng(0).normal(0, noise, grey.shape)
    strokes = Image.new("RGBA", (width, 300))
    strokes.paste(RED, (190, 145, 210, 155))
    strokes.paste(BLUE, (20, 20, 40, 30))
    red, _, blue = 255 * irkit.colorize(torch.tensor(grey)[None], strokes=tensor(strokes)).image
    error = (red - blue).numpy() - np.where(r < 100, 80, -80)
    assert np.quantile(np.abs(error[abs(r - 100) > 4]), 0.99) < 8


def test_dab_colours_a_thin_line_in_a_large_photo():
    photo, strokes = Image.new("L", (2400, 1600), 200), Image.new("RGBA", (2400, 1600))
    ImageDraw.Draw(photo).line((100, 100, 2300, 150), 130, 5)
    strokes.paste(RED, (105, 99, 120, 102))
    strokes.paste(BLUE, (1000, 20, 1020, 30))
    red, _, blue = 255 * irkit.colorize(tensor(photo), strokes=tensor(strokes)).image
    assert (red - blue)[148, 2200] > 60
    assert (red - blue)[135, 2200] < -60


def test_degraded_file_holds_luma_and_true_strokes_bring_the_photo_back(original):
    grey = run("degrade original.png --task colorize")
    assert np.abs(values(grey) - values(original, "L")).max() <= 1
    grey.save("in.png")
    original.putalpha(Image.fromarray(np.indices((64, 64))[0] % 3 == 0))  # Every third row.
    original.save("strokes.png")
    result = run("restore in.png --task colorize --strokes strokes.png")
    assert (
        psnr(tensor(result), tensor(original)[:3])
        > psnr(tensor(grey).expand(3, -1, -1), tensor(original)[:3]) + 10
    )


@pytest.mark.parametrize("way", ["restore --reference", "invert --iterations 8 --guide"])
def test_reference_lends_its_colours_at_the_same_luma(way, original):
    original.convert("L").resize((32, 32)).save("in.png")
    irkit.save_image(irkit.sample_photo("rocket"), "blue.png")
    result = run(f"{way} blue.png in.png --task colorize")
    assert (values(result) @ [-1, 0, 1]).mean() > 8
    assert np.abs(values(result, "L") - values(Image.open("in.png"))).max() <= 1


def test_with_no_hint_it_is_restrained_and_says_so(original, capsys):
    original.convert("L").save("in.png")
    image, x = tensor(run("restore in.png --task colorize")), tensor(original)
    assert (image - image.mean(0)).std() < (x - x.mean(0)).std()
    assert "adm-imagenet" in capsys.readouterr().err


def test_strokes_saved_as_jpeg_give_the_same_colour():
    grey = Image.new("RGB", (96, 96), (110, 110, 110))
    grey.save("in.png")
    ImageDraw.Draw(grey).ellipse((37, 41, 51, 55), (60, 140, 70))
    grey.save("strokes.jpg", quality=85)
    result = run("restore in.png --task colorize --strokes strokes.jpg")
    red, green, _ = values(result)[10, 10]
    assert green - red > 0.85 * 80
