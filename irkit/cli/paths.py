"""Pairing each input file with its output, so that nothing is written over."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from irkit.files import check_writable
from irkit.io.reading import SAVE_OPTIONS, check_image_output, find_images

STORED = ".safetensors"  # The suffix of a measurement file.


def is_stored(path: Path) -> bool:
    return path.suffix.lower() == STORED


def pair_files(
    inputs: Sequence[str], output: str, *, suffix: str, others: Sequence[Path], degrading: bool
) -> list[tuple[Path, Path]]:
    """Return each input file with the file to write for it.

    Args:
        inputs: Files and folders.
        output: A file; a folder if it is one, ends in a slash, or serves several inputs.
        suffix: The type of the files that go into a folder.
        others: Further files that the command reads.
        degrading: Measurement files are written, not read.
    """
    sources: list[Path] = []
    for path in map(Path, inputs):
        if not path.exists():
            raise FileNotFoundError(f"There is no file or folder at {path}. Check the path.")
        sources += _in_folder(path, () if degrading else (STORED,)) if path.is_dir() else [path]

    folder = Path(output)
    if (
        len(inputs) > 1
        or Path(inputs[0]).is_dir()
        or folder.is_dir()
        or output[-1:] in ("/", os.sep)
    ):
        if not folder.is_dir() and folder.suffix.lower() in (*SAVE_OPTIONS, STORED):
            raise ValueError(f"{folder} names a file, but the results need a folder. Give one.")
        targets = [folder / (source.stem + suffix) for source in sources]
    else:
        targets = [folder]

    read = {_identity(path): path for path in (*sources, *others)}
    written: dict[str, Path] = {}
    for source, target in zip(sources, targets, strict=True):
        (check_writable if degrading and is_stored(target) else check_image_output)(target)
        if target.exists() and _identity(target) in read:
            raise ValueError(
                f"Writing {target} would replace the input {read[_identity(target)]}. "
                "Choose another output."
            )
        # Without regard to case, as on Windows and macOS.
        if (other := written.setdefault(target.name.casefold(), source)) is not source:
            raise ValueError(f"{other} and {source} would both become {target}. Rename one.")
    return list(zip(sources, targets, strict=True))


def _in_folder(folder: Path, also: tuple[str, ...]) -> list[Path]:
    found = find_images(folder, also)
    if others := sorted(p.name for p in set(folder.iterdir()) - set(found) if p.name[0] != "."):
        more = f" and {len(others) - 3} more" if len(others) > 3 else ""
        print(f"irkit: passing over {', '.join(others[:3])}{more} in {folder}.", file=sys.stderr)
    return found


def _identity(path: Path) -> tuple[int, int]:
    """The same for all the names of one file, links included."""
    status = path.stat()
    return status.st_dev, status.st_ino
