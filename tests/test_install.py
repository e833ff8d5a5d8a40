"""irkit, installed away from the checkout, restores a photo. This needs a package index."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import irkit

ROOT = Path(__file__).parent.parent


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_copy_restores_a_photo(source, tmp_path, photo):
    project, site = tmp_path / "project", tmp_path / "site"
    ignore = shutil.ignore_patterns(".git", ".venv", "_build", "__pycache__", ".*_cache")
    shutil.copytree(ROOT, project, ignore=ignore)
    if source == "wheel":
        run(sys.executable, "-m", "build", "--outdir", tmp_path, project)  # By way of the sdist.
        (target,) = tmp_path.glob("*.whl")
    else:
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "test"]):
            run("git", *identity, *command, cwd=project)
        target = f"git+{project.as_uri()}"
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--target", site, target)
    shutil.rmtree(project, ignore_errors=True)

    irkit.save_image(photo[:, :16, :16], tmp_path / "small.png")
    away = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    assert str(site) in run(sys.executable, "-c", "import irkit; print(irkit.__file__)", **away)
    command = "restore small.png -o large.png --task sr --scale 4 --steps 10"
    run(site / "bin" / "irkit", *command.split(), **away)
    assert irkit.load_image(tmp_path / "large.png").shape == (3, 64, 64)
