import pytest
import safetensors.torch
import torch

from irkit.io.files import write_whole
from irkit.io.storage import Format

TENSORS = {"x": torch.ones(100)}


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda path: Format("prior", 2).save(path, TENSORS, {}), "format 2.*Upgrade"),
        (lambda path: Format("measurement", 1).save(path, TENSORS, {}), "holds a measurement"),
        (lambda path: safetensors.torch.save_file(TENSORS, path), "another program"),
        (lambda path: path.write_text("<html>Not found</html>"), "no safetensors"),
        (lambda path: path.write_bytes(safetensors.torch.save(TENSORS)[:-9]), "cut short"),
    ],
)
def test_wrong_file_is_refused_with_the_cause(write, message, tmp_path):
    write(tmp_path / "file")
    with pytest.raises(ValueError, match=message):
        Format("prior", 1).load(tmp_path / "file")


def test_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    (tmp_path / "file").write_text("old")
    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        write_whole(tmp_path / "file", b"new")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
