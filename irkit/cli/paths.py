"""Pairing each input file with its output, so that nothing is written over."""

import glob
import os
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from irkit.cli.options import few
from irkit.io.files import check_writable
from irkit.io.picture import Picture
from irkit.io.reading import SUFFIXES, find_images
from irkit.io.writing import SAVE_OPTIONS, TIFF, check_holds, check_image_output, fitting_suffix
from irkit.photo.damage import Damage

STORED = ".safetensors"  # The suffix of a measurement file.


def is_stored(path: Path) -> bool:
    return path.suffix.lower() == STORED


@dataclass(frozen=True)
class Pair:
    """An input file and its output.

    Attributes:
        name: The input's path within the folder that was given, with no suffix.
        replaces: Whether a file that is at ``target`` may be replaced.
        open_type: Whether the type of ``target`` is left to suit the picture.
    """

    source: Path
    target: Path
    name: Path
    replaces: bool
    open_type: bool

    def suited_to(self, picture: Picture | None) -> "Pair":
        """This pair with a target that holds ``picture``. A chosen type that cannot is refused."""
        if picture is None or is_stored(self.target):
            return self
        if self.open_type:
            return replace(self, target=self.target.with_suffix(fitting_suffix(picture)))
        check_holds(self.target.suffix.lower(), picture)
        return self

    def is_taken(self) -> bool:
        return not self.replaces and os.path.lexists(self.target)

    def free_target(self) -> Path:
        """The target, once more checked: another run may have written it meanwhile."""
        check_targets([self], [])
        for up in reversed(range(len(self.name.parts) - 1)):  # A private subfolder stays private.
            mode = self.source.parents[up].stat().st_mode & 0o777 | 0o700
            self.target.parents[up].mkdir(mode, parents=True, exist_ok=True)
        return self.target

    def own(self, damage: Damage) -> Damage:
        """``damage``, with this input's own file where its masks or strokes are a folder."""
        for option in "mask", "strokes":
            if (folder := getattr(damage, option)) and Path(folder).is_dir():
                own = Path(folder) / self.name
                found = own.parent.glob(f"{glob.escape(own.name)}.*")
                files = [f for f in found if f.stem == own.name and f.suffix.lower() in SUFFIXES]
                if len(files) != 1:
                    raise ValueError(
                        f"{folder} holds {len(files)} images named {self.name}. "
                        f"Give each photo one {option} file, with the photo's name."
                    )
                damage = replace(damage, **{option: str(files[0])})  # type: ignore[arg-type]
        return damage


def pair_files(args: Namespace, *, suffix: str | None, others: Sequence[Path]) -> list[Pair]:
    """Return each input file with the file to write for it.

    The output is a folder if it is one, ends in a slash, or serves several inputs.

    Args:
        suffix: The type of the files that go into a folder, unless it is left open.
        others: Further files and folders that the command reads.
    """
    output, first = Path(args.output), Path(args.inputs[0])
    sources = list(_sources(args, avoid=[output, *others]))
    slash = args.output.endswith(("/", os.sep))
    if len(args.inputs) > 1 or first.is_dir() or output.is_dir() or slash:
        if not output.is_dir() and output.suffix.lower() in (*SAVE_OPTIONS, *SUFFIXES, STORED):
            raise ValueError(f"{output} names a file, but the results need a folder. Give one.")
        pairs = [
            Pair(
                path,
                output / f"{name}{suffix or '.png'}",
                name,
                args.overwrite,
                suffix is None and path.suffix.lower() in (*TIFF, STORED),
            )
            for path, name in sources
        ]
    elif args.format:
        raise ValueError(f"--format is for a folder of results. The suffix of {output} says it.")
    else:  # Only an image file whose name was typed is replaced unasked.
        pairs = [Pair(first, output, sources[0][1], args.overwrite or not is_stored(output), False)]

    for pair in pairs:
        degrading = args.command == "degrade" and is_stored(pair.target)
        (check_writable if degrading else check_image_output)(pair.target)
    return pairs


def check_targets(pairs: Sequence[Pair], reads: Sequence[Path]) -> None:
    """Refuse to replace any of the files that a command ``reads``, or one that was not named."""
    files = (f for path in reads for f in (path.rglob("*") if path.is_dir() else [path]))
    read = {_identity(file): file for file in files if file.exists()}
    for pair in pairs:
        if pair.target.exists() and _identity(pair.target) in read:
            raise ValueError(
                f"Writing {pair.target} would replace the input {read[_identity(pair.target)]}. "
                "Choose another output."
            )
    if taken := [pair.target for pair in pairs if pair.is_taken()]:
        raise ValueError(
            f"{few(taken)} {'is' if len(taken) == 1 else 'are'} there already. Choose another "
            "output, or add --overwrite to replace such files, or --skip-existing to keep them."
        )


def _sources(args: Namespace, avoid: Sequence[Path]) -> Iterator[tuple[Path, Path]]:
    """Each input file, and its name within the folder that was given."""
    for path in map(Path, args.inputs):
        if not path.exists():
            raise FileNotFoundError(f"There is no file or folder at {path}. Check the path.")
        if not path.is_dir():
            yield path, Path(path.stem)
            continue
        # Results and masks may lie in a folder among the photos.
        apart = [other.resolve() for other in avoid if path.resolve() in other.resolve().parents]

        def wanted(file: Path, apart: list[Path] = apart) -> bool:
            return not any(folder in file.resolve().parents for folder in apart)

        also = () if args.command == "degrade" else (STORED,)
        found = list(filter(wanted, find_images(path, also, below=args.recursive)))
        if not found:
            raise ValueError(f"{path} holds only results or masks. Name the photos' folder.")
        rest = (p for p in path.glob("**/*" if args.recursive else "*") if p.name[0] != ".")
        rest = (
            p
            for p in rest
            if p.is_file() or p.is_symlink() or not (args.recursive or p.resolve() in apart)
        )
        if passed := sorted(p.relative_to(path) for p in set(filter(wanted, rest)) - set(found)):
            hint = " --recursive takes subfolders." * (
                not args.recursive and any((path / p).is_dir() for p in passed)
            )
            print(f"irkit: passing over {few(passed)} in {path}.{hint}", file=sys.stderr)
        yield from ((file, file.relative_to(path).with_suffix("")) for file in found)


def _identity(path: Path) -> tuple[int, int]:
    """The same for all the names of one file, links included."""
    status = path.stat()
    return status.st_dev, status.st_ino
