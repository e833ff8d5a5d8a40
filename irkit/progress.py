"""Progress bars."""

from typing import Any

from tqdm import tqdm


def progress_bar(label: str, total: int | None, *, shown: bool) -> "tqdm[Any]":
    """A bar that vanishes when done. Setting ``TQDM_DISABLE`` hides it even if it is ``shown``."""
    return tqdm(desc=label, total=total, leave=False) if shown else tqdm(disable=True)
