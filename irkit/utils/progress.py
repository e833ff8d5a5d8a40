"""Progress bars."""

import sys
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

from tqdm import tqdm

from irkit.utils.notebook import in_live_notebook, kernel

T = TypeVar("T")


def progress_bar(label: str, total: int | None, *, shown: bool) -> "tqdm[Any]":
    """A bar that vanishes when done. Setting ``TQDM_DISABLE`` hides it even if it is ``shown``."""
    if shown and not kernel():
        return tqdm(desc=label, total=total, leave=False)
    if shown and in_live_notebook():  # Jupyter would keep an empty red band for stderr.
        return tqdm(desc=label, total=total, leave=False, file=sys.stdout, delay=0.5)
    return tqdm(disable=True)


def with_progress(label: str, items: Sequence[T], *, shown: bool) -> Iterator[T]:
    """Yield the ``items`` under a bar."""
    with progress_bar(label, len(items), shown=shown) as bar:
        for item in items:
            yield item
            bar.update()
