"""The ``irkit`` command. Commands import torch only once they run, so help is instant."""

import atexit
import gc
import io
import re
import sys
import warnings
from argparse import ArgumentParser
from collections.abc import Callable, Sequence
from functools import cache
from typing import NoReturn

from irkit import __version__
from irkit.cli import classroom, degrade, evaluate, invert, restore, site, slides, train, tune

COMMANDS = {
    "restore": (restore, "Restore damaged photos."),
    "degrade": (degrade, "Damage clean photos, to make test inputs."),
    "invert": (invert, "Restore, and steer the result toward a guide image."),
    "evaluate": (evaluate, "Score methods on a folder of photos, as the papers do."),
    "train": (train, "Train a prior on a folder of photos. Run it again to resume."),
    "tune": (tune, "Fit the default method to your own prior, damage and pictures."),
    "classroom": (classroom, "Copy the chapters for students, without their solutions."),
    "slides": (slides, "Make a deck of slides for each chapter, and a folder of its figures."),
    "site": (site, "Build the book's site for publishing, with or without solutions."),
}


class Parser(ArgumentParser):
    """Refuses in one line, as the commands do."""

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}. See {self.prog} --help.\n")


def build_parser() -> ArgumentParser:
    parser = Parser(prog="irkit", description="Zero-shot diffusion image restoration.")
    parser.add_argument("--version", action="version", version=f"irkit {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, (module, summary) in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        module.add_arguments(command)
        command.set_defaults(run=module.run, command=name)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    for stream in sys.stdout, sys.stderr:  # A file's name may be more than the console can show.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    args = build_parser().parse_args(argv)
    # Importing torch makes so many objects that collecting them slows both start and exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _warner()
            args.run(args)
    except (ValueError, OSError, ModuleNotFoundError) as error:
        print(f"irkit: {error}", file=sys.stderr)
        return 1
    except (MemoryError, RuntimeError) as error:
        # PyTorch's CPU allocator has no error class of its own.
        if not isinstance(error, MemoryError) and not re.search("memory|bad_alloc", str(error)):
            raise
        print("irkit: out of memory. Try a smaller --tile, --batch or photo.", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("irkit: interrupted.", file=sys.stderr)
        return 130
    return 0


def _warner() -> Callable[..., None]:
    """Shows each warning once, in one line."""
    say = cache(lambda text: print(f"irkit: {text}", file=sys.stderr))
    return lambda message, *where, **more: say(str(message))
