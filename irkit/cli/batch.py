"""Working through the files of a command: all are checked first, and a bad one stops no other."""

from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Generic, NoReturn, TypeVar

from irkit.cli.paths import Pair, check_targets, pair_files
from irkit.io.picture import Picture

T = TypeVar("T")


class Batch(Generic[T]):
    """The inputs of a command, each checked and paired with an output that may be written.

    Args:
        read: Returns a checked input, and its picture if it is one.
        suffix: As for :func:`pair_files`, and so is ``others``.
    """

    def __init__(
        self,
        args: Namespace,
        read: Callable[[Pair], tuple[T, Picture | None]],
        suffix: str | None,
        others: Sequence[Path],
    ) -> None:
        pairs = pair_files(args, suffix=suffix, others=others)
        self.read = read
        self.failures: list[str] = []
        self.pairs: list[Pair] = []
        self.first: list[T] = []  # The others are read again, so that memory does not grow.
        reads = [*(pair.source for pair in pairs), *others]

        def is_left(pair: Pair) -> bool:
            return not (args.skip_existing and pair.target.exists())

        # Without regard to case, as on Windows and macOS.
        firsts: dict[str, Path] = {}
        check_targets([pair for pair in pairs if is_left(pair) and not pair.open_type], reads)
        for pair in (pair for pair in pairs if pair.open_type or is_left(pair)):
            with self._noting(pair):
                checked, picture = read(pair)
                if not is_left(pair := pair.suited_to(picture)):
                    continue
                if (
                    other := firsts.setdefault(str(pair.target).casefold(), pair.source)
                ) is not pair.source:
                    raise ValueError(
                        f"{other} and {pair.source} would both become {pair.target}. Rename one."
                    )
                self.pairs.append(pair)
                self.first = self.first or [checked]
        check_targets(self.pairs, reads)  # Now all their types are known.

        if self.failures and not (args.skip_bad and self.pairs):
            self._fail(" Add --skip-bad to go on with the good files." * bool(self.pairs))
        if (finished := len(pairs) - len(self.pairs) - len(self.failures)) and not args.quiet:
            print(f"Skipping {finished} of {len(pairs)}, whose results are there already.")

    def run(self, work: Callable[[T, Pair], None]) -> None:
        """Do ``work`` for each input. If any has failed, so does the command, at its end."""
        for pair in self.pairs:
            with self._noting(pair):
                work(self.first.pop() if self.first else self.read(pair)[0], pair)
        if self.failures:
            self._fail()

    @contextmanager
    def _noting(self, pair: Pair) -> Iterator[None]:
        """Note a refusal, with the file that it is about, and go on."""
        try:
            yield
        except (ValueError, PermissionError, FileNotFoundError) as error:
            named = str(pair.source) in str(error)
            self.failures.append(str(error) if named else f"{pair.source}: {error}")

    def _fail(self, advice: str = "") -> NoReturn:
        """Refuse with one line for each file that has failed."""
        raise ValueError("\nirkit: ".join(dict.fromkeys(self.failures)) + advice)
