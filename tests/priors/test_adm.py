"""The real checkpoint is 2.2 GB, so these use random weights and a local server."""

import functools
import hashlib
import http.server
import os
import threading

import pytest
import torch

import irkit
from irkit.operators import Downsample
from irkit.priors import adm


def test_random_checkpoint_of_the_published_architecture_restores(tmp_path):
    with torch.device("meta"):
        shapes = {name: weight.shape for name, weight in adm.architecture().state_dict().items()}
    # Facts of the published file.
    assert sum(shape.numel() for shape in shapes.values()) == 552_814_086
    assert shapes["input_blocks.0.0.weight"] == (256, 3, 3, 3)
    assert shapes["out.2.weight"] == (6, 256, 3, 3)
    # Views of one block of random numbers keep the file small.
    block = 0.02 * torch.randn(2048 * 1024 * 9, generator=torch.Generator().manual_seed(0))
    weights = {name: block[: shape.numel()].view(shape) for name, shape in shapes.items()}
    torch.save(weights, tmp_path / adm.NAME)

    prior, A = irkit.load_prior(tmp_path / adm.NAME), Downsample(4)
    y = A(irkit.sample_photo())
    result = irkit.restore(y, A, prior=prior, method="ddnm", grid=[20], noise=0)
    assert result.image.shape == (3, 256, 256)
    assert result.converged


class Runs:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_bad_checkpoints_are_refused_and_nothing_in_them_runs(tmp_path):
    path = tmp_path / "model.pt"
    torch.save({"out.2.weight": torch.zeros(3)}, path)
    with pytest.raises(ValueError, match="do not fit ADM") as refusal:
        irkit.load_prior(path)
    assert len(str(refusal.value)) < 500
    whole = path.read_bytes()
    torch.save({"weights": Runs(tmp_path / "ran")}, path)
    for content in path.read_bytes(), whole[:200], b"<html>Access denied</html>", b"":
        path.write_bytes(content)
        with pytest.raises(ValueError, match="cut short, or holds more"):
            irkit.load_prior(path)
    assert not (tmp_path / "ran").exists()


def test_download_is_checked_and_cached(tmp_path, monkeypatch):
    (tmp_path / "site").mkdir()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path / "cache")
        monkeypatch.setattr(adm, "URL", f"http://127.0.0.1:{server.server_port}/file")
        monkeypatch.setattr(adm, "SHA256", hashlib.sha256(b"weights").hexdigest())
        with pytest.raises(FileNotFoundError, match=r"could not be downloaded.*yourself"):
            adm.download()
        (tmp_path / "site" / "file").write_bytes(b"an error page")
        with pytest.raises(FileNotFoundError, match="arrived damaged"):
            adm.download()
        assert not list((tmp_path / "cache").iterdir())
        (tmp_path / "site" / "file").write_bytes(b"weights")
        assert adm.download().read_bytes() == b"weights"
        server.shutdown()
    assert adm.download().read_bytes() == b"weights"
