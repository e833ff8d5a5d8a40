"""Restoration methods by name."""

from dataclasses import replace

from irkit.checks import choice
from irkit.ddnm import DDNM

METHODS = {"ddnm": DDNM()}
DEFAULT = DDNM()


def find_method(method: str | DDNM | None, steps: int | None = None) -> DDNM:
    """The settings that ``method`` stands for, with ``steps`` in place of its own."""
    if method is None:
        method = DEFAULT
    elif not isinstance(method, DDNM):
        method = METHODS[choice("method", method, METHODS)]
    return method if steps is None else replace(method, steps=steps)
