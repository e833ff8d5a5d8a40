"""Several files at once, and what may be replaced."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from PIL import Image

import irkit
from irkit.cli import main
from irkit.operators import Identity, masks
from irkit.priors.loading import BUNDLED


@pytest.fixture(autouse=True)
def photos(tmp_path, monkeypatch, photo):
    monkeypatch.chdir(tmp_path)
    for name in "a.jpg", "b.v2.tif", "sub/a.png":
        irkit.save_image(photo[:, :16, :24], f"in/{name}")


def run(command):
    return main([*command.split(), "-q"])


def listed(folder):
    return sorted(p.relative_to(folder).as_posix() for p in Path(folder).rglob("*") if p.is_file())


@pytest.mark.parametrize("command", ["restore", "degrade"])
def test_file_whose_name_was_not_typed_is_replaced_only_if_asked(command, capsys):
    command += " in/a.jpg in/b.v2.tif -o in --task sr --scale 2"
    Path("in/a.png").write_text("Another picture")
    assert run(command) == 1
    assert "--overwrite" in capsys.readouterr().err
    assert not Path("in/b.v2.png").exists()
    assert run(f"{command} --skip-existing") == 0
    assert Path("in/b.v2.png").exists()
    assert Path("in/a.png").read_text() == "Another picture"
    assert run(f"{command} --overwrite") == 0
    assert Image.open("in/a.png").width in (12, 48)
    assert run(f"{command} --overwrite --format jpg") == 1
    assert "replace the input" in capsys.readouterr().err


def test_typed_image_is_replaced():
    Path("out.png").write_text("An older result")
    assert run("restore in/a.jpg -o out.png --task denoise") == 0
    assert Image.open("out.png").size == (24, 16)


def test_file_that_appears_during_the_work_is_not_replaced(monkeypatch):
    def restore(job, **settings):
        Path("out/a.png").write_text("Another run's")
        return irkit.Result(job.y, 0, 0, True, 0.0)

    Path("out").mkdir()
    monkeypatch.setattr("irkit.photo.job.Job.restore", restore)
    assert run("restore in/a.jpg -o out --task denoise") == 1
    assert Path("out/a.png").read_text() == "Another run's"


def test_prior_is_not_replaced_by_a_measurement():
    shutil.copy(BUNDLED, "mine.safetensors")
    command = "degrade in/a.jpg -o mine.safetensors --task cs --ratio 0.5"
    assert run(command) == 1
    measurement = irkit.Measurement(torch.zeros(1, 4, 4), Identity())
    with pytest.raises(ValueError, match="overwrite=True"):
        measurement.save("mine.safetensors")
    assert Path("mine.safetensors").read_bytes() == BUNDLED.read_bytes()
    assert run(f"{command} --overwrite") == 0
    measurement.save("mine.safetensors")
    assert irkit.Measurement.load("mine.safetensors").y.shape == (1, 4, 4)


def test_subfolders_keep_their_places_and_results_are_no_inputs(capsys):
    assert run("restore in -o flat --task denoise") == 0
    assert "--recursive" in capsys.readouterr().err
    assert listed("flat") == ["a.png", "b.v2.png"]
    for _ in range(2):
        assert run("restore in -r -o in/out --task denoise --format webp --skip-existing") == 0
        assert listed("in/out") == ["a.webp", "b.v2.webp", "sub/a.webp"]
    assert Image.open("in/out/a.webp").format == "WEBP"


def test_each_photo_gets_the_mask_of_its_name(capsys):
    keeps = {"a": masks.square(16, 24), "b.v2": masks.stripe(16, 24), "sub/a": masks.text(16, 24)}
    command = "degrade in -r -o out --task inpaint --mask in/masks"
    for name, keep in keeps.items():
        assert run(command) == 1
        irkit.save_image(1.0 - keep[None].float(), f"in/masks/{name}.png")
    assert "holds 0 images named sub/a" in capsys.readouterr().err
    assert run(command) == 0
    for name, keep in keeps.items():
        assert (irkit.load_image(f"out/{name}.png").sum(0) > 0).equal(keep)
    assert run("restore out -r -o in/masks --task inpaint --mask in/masks --overwrite") == 1
    assert "replace the input" in capsys.readouterr().err


def test_all_bad_files_are_named_and_the_good_ones_can_be_restored(capsys):
    for name in "0.png", "z.jpg":
        Path("in", name).touch()
    for option, expected in ("", []), ("--skip-bad", ["a.png", "b.v2.png"]):
        assert run(f"restore in -o out --task denoise {option}") == 1
        error = capsys.readouterr().err
        assert "0.png is empty" in error
        assert "z.jpg is empty" in error
        assert listed("out") == expected


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems take only Unicode names.")
def test_no_name_ends_a_run():
    latin = os.fsdecode("café".encode("latin-1"))
    for name in "фото", latin:
        shutil.copy("in/a.jpg", f"in/{name}.jpg")
    command = [sys.executable, "-m", "irkit", "degrade", "in", "-o", "y", "--task", "cs"]
    subprocess.run(
        [*command, "--ratio", "0.5"], check=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"}
    )
    assert main(["restore", "y", "-o", "out", "--steps", "2"]) == 0
    assert set(listed("out")) == {"a.png", "b.v2.png", "фото.png", f"{latin}.png"}
    assert run("evaluate in -o scores --task sr2 --method pinv --size 16 --metric psnr") == 0
    assert r"caf\xe9.jpg" in Path("scores/rows.csv").read_text("utf-8")


def test_clash_stops_no_other_file_and_a_run_in_place_goes_on():
    shutil.copy("in/a.jpg", "in/a.jpeg")
    Path("in/sub").chmod(0o700)
    assert run("restore in -r -o out --task denoise --skip-bad") == 1
    assert listed("out") == ["a.png", "b.v2.png", "sub/a.png"]
    assert Path("out/sub").stat().st_mode & 0o777 == 0o700
    Path("in/a.jpeg").unlink()
    for _ in range(2):
        assert run("restore in -o in --task denoise --skip-existing") == 0
