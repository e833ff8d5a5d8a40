"""Writing files whole or not at all."""

import hashlib
import os
import shutil
import uuid
from pathlib import Path

PathLike = str | os.PathLike[str]


def check_writable(path: PathLike) -> Path:
    """Refuse an output that cannot be written, so that no work is spent on it."""
    path = Path(path)
    if path.is_dir():
        raise ValueError(f"{path} is a folder, but a file is to be written. Give a file name.")
    if path.exists() and not os.access(path, os.W_OK):
        raise ValueError(f"{path} is write-protected. Choose another output.")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise ValueError(f"Cannot write {path}: {folder} is no writable folder. Choose another.")
    return path


def sha256(path: PathLike) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_whole(path: PathLike, data: bytes) -> None:
    """Write ``data`` beside ``path``, then rename it: a failure leaves the old file as it was."""
    path = check_writable(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("wb") as file:
            if path.exists():
                shutil.copymode(path, draft)  # A private file stays private.
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(f"Cannot write {path}: {error.strerror}. Nothing was changed.") from error
    finally:
        draft.unlink(missing_ok=True)
