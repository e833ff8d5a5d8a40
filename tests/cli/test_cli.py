import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

import irkit
from irkit import load_image, save_image
from irkit.cli import main
from irkit.io.reading import load_picture
from irkit.metrics import psnr
from irkit.operators import Blur, Downsample, Grayscale, Identity, Mask, kernels, masks
from irkit.photo.drawn import read_mask
from irkit.photo.tone import with_luma

KEEP = masks.square(16, 24)
KERNEL = torch.tensor([[0, 255, 51], [0, 102, 0]])


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch, photo):
    monkeypatch.chdir(tmp_path)
    save_image(photo[:, :16, :24], "in.png")
    save_image((~KEEP)[None].float(), "mask.png")
    save_image(KERNEL[None] / 255, "kernel.png")


def irkit_(command):
    return main(command.split())


def snapshot():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize("command", ["", "restore", "degrade", "invert", "evaluate", "train"])
def test_help_does_not_import_torch(command):
    arguments = [sys.executable, "-X", "importtime", "-m", "irkit", *command.split(), "--help"]
    done = subprocess.run(arguments, capture_output=True, text=True, check=True)
    assert "usage: irkit" in done.stdout
    assert "irkit.cli" in done.stderr
    assert "torch" not in done.stderr


@pytest.mark.parametrize(
    ("options", "A"),
    [
        ("sr --scale 4", Downsample(4)),
        ("sr --scale 3 --downsample average", Downsample(3, "average")),
        ("inpaint --mask mask.png", Mask(KEEP)),
        ("inpaint --mask text", Mask(masks.text(16, 24))),
        ("deblur --blur 1.5", Blur(kernels.gaussian(1.5))),
        ("deblur --kernel uniform --boundary zero", Blur(kernels.uniform(), "zero")),
        ("deblur --kernel kernel.png", Blur(KERNEL / KERNEL.sum())),
        ("denoise", Identity()),
        ("colorize", Grayscale()),
        (
            "old-photo --mask mask.png --scale 2",
            Mask(KEEP) @ Downsample(2, "average") @ Grayscale(),
        ),
    ],
)
def test_command_gives_the_pixels_of_the_python_call(options, A):
    y = load_image("in.png")
    if A.blurs:  # A sharp photo would be refused.
        save_image(A(y), "in.png")
        y = load_image("in.png")
    if "Grayscale" in repr(A):
        y = y[:1]
        save_image(y.expand(3, -1, -1), "in.png")
    options += " --steps 4 --seed 3 --precision float32"
    assert irkit_(f"restore in.png -o out.png --task {options}") == 0
    settings = {"steps": 4, "seed": 3, "precision": "float32"}
    if "old-photo" in options:
        result = irkit.restore_old_photo(y, keep=KEEP, scale=2, **settings)
    elif "colorize" in options:
        result = irkit.colorize(y, **settings)
    else:
        result = irkit.restore(y, A, **settings)
    save_image(result.image, "python.png")
    # The kernel's file holds it in other rounding.
    assert (load_image("out.png") - load_image("python.png")).abs().max() <= (
        "kernel.png" in options
    ) / 254


def test_degraded_hole_is_black_and_kept_pixels_return_exactly(check_restored):
    irkit_("degrade in.png -o y.png --task inpaint --mask mask.png")
    assert load_image("y.png").equal(Mask(KEEP)(load_image("in.png")))
    irkit_("restore y.png -o out.png --task inpaint --mask mask.png --steps 5")
    assert load_image("out.png")[:, KEEP].equal(load_image("in.png")[:, KEEP])
    check_restored(load_image("out.png"), load_image("in.png"), Mask(KEEP), lead=2)


@pytest.mark.parametrize("mode", ["1", "L", "P", "RGB", "RGBA", "transparent", "red", "jpeg"])
def test_mask_means_the_same_however_it_was_saved(mode):
    mask = Image.open("mask.png")
    white, black = mask.point(lambda _: 255), mask.point(lambda _: 0)
    if mode == "transparent":
        mask = Image.merge("LA", (white, mask))
    elif mode == "red":
        mask = Image.merge("RGB", (mask, black, black))
    elif mode != "jpeg":
        mask = mask.convert(mode)
    mask.save("other", "JPEG" if mode == "jpeg" else "PNG")
    assert read_mask(load_picture("other"), load_picture("in.png")).equal(KEEP)


@pytest.mark.parametrize("task", ["cs", "walsh-hadamard"])
def test_sensing_is_measured_in_one_process_and_restored_in_another(task, check_restored):
    command = f"degrade in.png -o y.safetensors --task {task} --ratio 0.5 -q"
    subprocess.run([sys.executable, "-m", "irkit", *command.split()], check=True)
    stored = irkit.Measurement.load("y.safetensors")
    torch.testing.assert_close(stored.A(load_image("in.png")), stored.y)
    result = irkit.restore(stored.y, stored.A, noise=stored.noise, steps=5)
    assert (stored.A(result.image) - stored.y).abs().max() <= 1e-5
    check_restored(result.image, load_image("in.png"), stored.A, lead=2)
    assert irkit_("restore y.safetensors -o out.png --steps 5") == 0
    assert (load_image("out.png") - result.image.clamp(0, 1)).abs().max() <= 0.501 / 255


def test_measurement_file_carries_the_noise_and_an_odd_size(capsys):
    irkit_("degrade in.png -o y.safetensors --task sr --scale 5 --noise 12.5/127.5")
    irkit_("restore y.safetensors -o out.png --steps 3")
    captured = capsys.readouterr()
    assert "out.png: 16×24, 3 network calls, noise 0.098" in captured.out
    assert "Sampling" in captured.err


def test_folder_gives_what_its_files_give_alone(photo, capsys):
    save_image(photo[:, :8, :8], "photos/a.jpg")
    save_image(photo[:1, :5, :7], "photos/b.tif")
    Path("photos/._a.jpg").write_text("a Mac's side file")
    assert irkit_("restore photos -o out --task sr --scale 2 --steps 3 -q") == 0
    assert irkit_("restore photos/b.tif -o b.png --task sr --scale 2 --steps 3 -q") == 0
    assert sorted(path.name for path in Path("out").iterdir()) == ["a.png", "b.png"]
    assert load_image("out/b.png").equal(load_image("b.png"))
    assert capsys.readouterr() == ("", "")


def test_opacity_is_enlarged_with_the_photo():
    Image.new("RGBA", (4, 4), (200, 100, 50, 77)).save("a.png")
    irkit_("restore a.png -o out.png --task sr --scale 2 --steps 3")
    assert (np.array(Image.open("out.png"))[..., 3] == np.full((8, 8), 77)).all()


def test_erased_hole_comes_back_opaque():
    erased = Image.open("in.png")
    erased.putalpha(Image.open("mask.png").point(lambda v: 255 - v))
    erased.save("erased.png")
    irkit_("restore erased.png -o out.png --task inpaint --mask mask.png --steps 3")
    assert np.array(Image.open("out.png"))[..., 3].min() == 255


def test_solver_and_method_reach_the_command_line(capsys):
    options = "--task sr --scale 2 --method deqir --precision float32"
    for solver in ("sequential", "parallel"):
        assert irkit_(f"restore in.png -o {solver}.png {options} --solver {solver}") == 0
    assert psnr(load_image("sequential.png"), load_image("parallel.png")) > 50
    assert capsys.readouterr().out.count(" rounds") == 1


@pytest.mark.parametrize(
    ("task", "A", "loss"), [("sr --scale 2", Downsample(2), "l2"), ("colorize", Grayscale(), "swd")]
)
def test_invert_gives_the_pixels_of_the_python_call(task, A, loss):
    save_image(A(load_image("in.png")), "y.png")
    save_image(load_image("in.png").flip(-1), "guide.png")
    assert irkit_(f"invert y.png -o out.png --task {task} --guide guide.png --iterations 3") == 0
    result = irkit.invert(load_image("y.png"), A, load_image("guide.png"), loss=loss, iterations=3)
    image = result.image
    if task == "colorize":  # A file's grey is luma.
        image = with_luma(image, image.mean(0, keepdim=True))
    save_image(image, "python.png")
    assert load_image("out.png").equal(load_image("python.png"))


def test_trained_prior_restores():
    options = "--steps 2 --batch 2 --crop 8 --widths 8 8 --depths 1 1"
    save_image(load_image("in.png"), "photos/a.png")
    assert irkit_(f"train photos -o mine.safetensors {options}") == 0
    irkit_("restore in.png -o mine.png --task sr --scale 2 --steps 3 --prior mine.safetensors")
    irkit_("restore in.png -o tiny.png --task sr --scale 2 --steps 3")
    assert not load_image("mine.png").equal(load_image("tiny.png"))


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("restore in.png -o out.png", "--task"),
        ("restore in.png -o out.png --task inpaint", "needs --mask"),
        ("degrade in.png -o out.png --task deblur", "--blur or --kernel"),
        ("restore in.png -o out.png --task sr", "needs --scale"),
        ("restore in.png -o out.png --task denoise --scale 2", "--scale is for"),
        (
            "restore in.png -o out.png --task inpaint --mask kernel.png",
            "2×3, but the image is 16×24",
        ),
        ("restore in.png -o out.png --task inpaint --mask white.png", "inverted"),
        ("restore in.png -o out.png --task inpaint --mask faint.png", "Paint the damage white"),
        ("restore in.png -o out.png --task inpaint --mask gone.png", "gone.png"),
        ("restore in.png -o out.png --task denoise --noise 25", "25/255"),
        ("restore in.png -o out.png --task denoise --noise -0.1", "0 to 1"),
        ("restore in.png -o out.png --task denoise --steps 1001", "1 to 1000"),
        ("restore in.png -o out.png --task denoise --device cuda:99", "--device cpu"),
        ("restore in.png -o out.png --task denoise --prior in.png", "no safetensors"),
        ("restore in.png -o out.xyz --task denoise", "out.xyz"),
        ("restore in.png -o in.png/out.png --task denoise", "no writable folder"),
        ("restore in.png -o ./in.png --task denoise", "replace the input"),
        ("restore in.png -o link.png --task denoise", "replace the input"),
        ("restore in.png -o . --task denoise", "replace the input"),
        ("restore in.png -o mask.png --task inpaint --mask mask.png", "replace the input"),
        ("restore in.png in.jpg -o out --task denoise", "both become"),
        ("restore in.png mask.png -o out.png --task denoise", "need a folder"),
        ("restore in.png empty.png -o out --task denoise", "empty.png is empty"),
        ("restore gone.png -o out.png --task denoise", "gone.png"),
        ("degrade in.png -o out.png --task cs --ratio 0.5", ".safetensors"),
        ("degrade in.png -o out.png --task denoise", "needs --noise"),
        ("degrade in.png -o out.png --task sr --scale -2", "2 to 16"),
        ("degrade in.png empty.png -o out --task colorize", "empty.png is empty"),
        ("degrade in.png -o in.png --task colorize", "replace the input"),
        ("restore in.png -o out.png --task deblur --kernel dark.png", "dark on light"),
        ("restore in.png -o out.png --task denoise --solver quick", "'parallel'"),
        ("invert in.png -o mask.png --task colorize --guide mask.png", "replace the input"),
        ("invert in.png -o out.png --task sr --scale 2 --guide mask.png", "(3, 32, 48)"),
        ("invert in.png -o out.png --task deblur --blur 1 --guide in.jpg", "trusts y exactly"),
        ("train . -o prior --steps 0", "at least 1"),
    ],
)
def test_refusal_is_one_line_before_any_work_and_changes_no_file(
    command, message, capsys, monkeypatch
):
    monkeypatch.setattr("irkit.priors.unet.UNet.forward", lambda *_: pytest.fail("It ran."))
    save_image(torch.ones(1, 16, 24), "white.png")
    save_image((~KEEP)[None] / 4, "faint.png")
    save_image(torch.ones(1, 16, 24), "in.jpg")
    save_image(KEEP[None].float(), "dark.png")
    Path("empty.png").touch()
    os.link("in.png", "link.png")
    before = snapshot()
    assert irkit_(command + " -q") == 1
    error = capsys.readouterr().err
    assert message in error
    assert error.count("\n") == 1
    assert snapshot() == before
