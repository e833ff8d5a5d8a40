"""Progress bars."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

from tqdm import tqdm

T = TypeVar("T")


def progress_bar(label: str, total: int | None, *, shown: bool) -> "tqdm[Any]":
    """A bar that vanishes when done. Setting ``TQDM_DISABLE`` hides it even if it is ``shown``."""
    return tqdm(desc=label, total=total, leave=False) if shown else tqdm(disable=True)


def with_progress(label: str, items: Sequence[T], *, shown: bool) -> Iterator[T]:
    """Yield the ``items`` under a bar."""
    with progress_bar(label, len(items), shown=shown) as bar:
        for item in items:
            yield item
            bar.update()
