"""Writing files whole or not at all."""

import hashlib
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

PathLike = str | os.PathLike[str]
ASSETS = Path(__file__).parents[1] / "assets"  # The files that come with irkit.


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


def permissions_of(path: PathLike) -> int:
    """The most that a file may allow if it shows what the file at ``path`` does."""
    status = Path(path).stat()
    other_group = os.name == "posix" and status.st_gid != os.getegid()
    if other_group and not status.st_mode & 0o004:  # The new file would belong to another group.
        return 0o600
    return status.st_mode & 0o666 | 0o600


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other runs from writing ``path`` meanwhile. A run that is killed leaves no lock."""
    from filelock import FileLock, Timeout

    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path.with_name(f".{path.name}.lock"), timeout=0)
    try:
        held = lock.acquire()
    except Timeout:
        raise ValueError(
            f"Another run is writing {path}. Wait for it, or choose another output."
        ) from None
    with held:
        yield


def write_whole(path: PathLike, data: bytes, permissions: int = 0o666) -> None:
    """Write ``data`` beside ``path``, then rename it: a failure leaves the old file as it was.

    The file allows no more than ``permissions``, nor more than the one that it replaces.
    """
    path = check_writable(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    permissions &= permissions_of(path) if path.exists() else 0o666
    try:
        with open(draft, "wb", opener=partial(os.open, mode=permissions)) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(f"Cannot write {path}: {error.strerror}. Nothing was changed.") from error
    finally:
        draft.unlink(missing_ok=True)
