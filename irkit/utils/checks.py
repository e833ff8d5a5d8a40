"""Checks of plain arguments, with messages that say what arrived and what to try."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from numbers import Integral, Real


def whole_number(name: str, value: object, low: int, high: int | None = None) -> int:
    """Return ``value`` as an int, if it is one from ``low`` to ``high``."""
    if isinstance(value, Integral) and not isinstance(value, bool):
        number = int(value)
        if low <= number and (high is None or number <= high):
            return number
    span = f"of at least {low}" if high is None else f"from {low} to {high}"
    raise ValueError(f"{name} is {value!r}. Use a whole number {span}.")


def number(name: str, value: object, low: float, high: float, *, above: bool = False) -> float:
    """Return ``value`` as a float, if it lies from (or strictly ``above``) ``low`` to ``high``."""
    if isinstance(value, Real) and low <= float(value) <= high and not (above and value == low):
        return float(value)
    span = f"above {low:g} and at most {high:g}" if above else f"from {low:g} to {high:g}"
    raise ValueError(f"{name} is {value!r}. Use a number {span}.")


def choice(name: str, value: object, options: Collection[str]) -> str:
    """Return ``value``, if it is one of ``options``."""
    if isinstance(value, str) and value in options:
        return value
    hint = " If it is your own class, call it to make an instance." * isinstance(value, type)
    raise ValueError(f"{name} is {value!r}. Use one of {', '.join(map(repr, options))}.{hint}")


@contextmanager
def needing(extra: str, purpose: str) -> Iterator[None]:
    """Say which extra to install if the imports inside fail."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f'{purpose} needs {error.name}. In irkit\'s folder, run: pip install ".[{extra}]"'
        ) from error
