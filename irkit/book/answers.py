"""The kinds of answer that an exercise can ask for.

Each is a function that takes whatever a student hands in. It returns the answer in one plain
form, or raises :class:`NotYet` to say what it expected.
"""

import inspect
import math
import reprlib
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from irkit.result import Result

Kind = Callable[[Any], Any]


class NotYet(Exception):
    """An answer is wrong. The message is a hint that fits this answer."""


def choice(*options: str) -> Kind:
    """One of the ``options``, whatever its case, spaces and closing full stop."""
    by_words = {_words(option): option for option in options}

    def read(answer: Any) -> str:
        if isinstance(answer, str) and _words(answer) in by_words:
            return by_words[_words(answer)]
        raise _expected(" or ".join(f'"{option}"' for option in options), answer)

    return read


def number(answer: Any) -> float:
    """One number: a float, a tensor or array with one element, or its digits in quotes."""
    values = _tensor(answer, "one number")
    if values.numel() != 1:
        raise _expected("one number", answer)
    return float(values)


def numbers(count: int | None = None) -> Kind:
    """A list of numbers, whose length is ``count`` if that is given."""
    wanted = f"a list of {count} numbers" if count else "a list of numbers"

    def read(answer: Any) -> list[float]:
        values = _tensor(list(answer) if isinstance(answer, set) else answer, wanted).flatten()
        if count not in (None, len(values)):
            raise _expected(wanted, answer)
        return values.tolist()

    return read


def like(example: Tensor) -> Kind:
    """An array of the ``example``'s shape, apart from axes of length 1."""
    wanted = f"a tensor of shape {tuple(example.shape)}"

    def read(answer: Any) -> Tensor:
        values = _tensor(answer.image if isinstance(answer, Result) else answer, wanted)
        if values.squeeze().shape != example.squeeze().shape:
            swapped = sorted(values.squeeze().shape) == sorted(example.squeeze().shape)
            raise _expected(wanted, answer, " Its axes are in another order." * swapped)
        return values.reshape(example.shape).to(example)

    return read


def image(example: Tensor) -> Kind:
    """An image on [0, 1] of the ``example``'s shape, or the result of a restoration."""

    def read(answer: Any) -> Tensor:
        values = like(example)(answer)
        low, high = values.flatten().quantile(values.new_tensor([0.02, 0.98]))
        if low < -0.5 or high > 2:
            raise NotYet(f"An image lies on [0, 1], but yours runs from {low:.1f} to {high:.1f}.")
        return values

    return read


def function(parameters: str, returns: Kind) -> Kind:
    """A function of the ``parameters``, such as ``"x, sigma"``, whose value is of another kind."""
    wanted = f"a function of ({parameters})"

    def read(answer: Any) -> Callable[..., Any]:
        if not callable(answer):
            raise _expected(wanted, answer, " Give the function itself, and do not call it.")
        if inspect.isfunction(answer):
            signature = inspect.signature(answer)
            try:
                signature.bind(*parameters.split(","))
            except TypeError:
                raise NotYet(f"The answer is {wanted}, but yours takes {signature}.") from None

        def call(*arguments: Any) -> Any:
            # Copies, so that an in-place operation cannot change the chapter's own tensors.
            value = answer(*(a.clone() if isinstance(a, Tensor) else a for a in arguments))
            if value is None or value is ...:
                raise NotYet("Your function returns nothing yet.")
            try:
                return returns(value)
            except NotYet as hint:
                raise NotYet(f"Look at what your function returns. {hint}") from None

        return call

    return read


def instance(cls: type) -> Kind:
    """An object of the class ``cls``."""

    def read(answer: Any) -> Any:
        if not isinstance(answer, cls):
            raise _expected(f"a {cls.__name__}", answer)
        return answer

    return read


def subclass(cls: type) -> Kind:
    """A class that is derived from ``cls``."""

    def read(answer: Any) -> type:
        if not (isinstance(answer, type) and issubclass(answer, cls)):
            built = " Give the class itself, and do not call it." * isinstance(answer, cls)
            raise _expected(f"a class that is derived from {cls.__name__}", answer, built)
        return answer

    return read


def close(found: Any, expected: Any, rtol: float = 1e-3, atol: float = 1e-6) -> bool:
    """Whether two values agree. A common slip raises :class:`NotYet`, which names the slip."""
    found, expected = (torch.as_tensor(v, dtype=torch.float64) for v in (found, expected))
    if torch.allclose(found, expected, rtol, atol):
        return True
    slips = {
        "The sign is wrong.": -expected,
        "That is the square root of the right value.": expected.sqrt(),
        "That is the square of the right value.": expected.square(),
        "That is the reciprocal of the right value.": 1 / expected,
    }
    if found.any() and expected.any():
        ratio = float(found.norm() / expected.norm())
        size, factor = ("large", ratio) if ratio > 1 else ("small", 1 / ratio)
        if math.isclose(factor, round(factor), rel_tol=1e-4):
            slips[f"That is too {size} by a factor of exactly {round(factor)}."] = ratio * expected
    for hint, slip in slips.items():
        if torch.allclose(found, slip, rtol, 0):
            raise NotYet(hint)
    return False


def _tensor(answer: Any, wanted: str) -> Tensor:
    plain = answer.detach().cpu().tolist() if isinstance(answer, Tensor) else answer
    try:
        if isinstance(plain, bool) or plain is None or np.iscomplexobj(plain):
            raise TypeError
        values = torch.from_numpy(np.array(plain, dtype=np.float64))
    except (TypeError, ValueError, RuntimeError, OverflowError):
        raise _expected(wanted, answer) from None
    if not values.isfinite().all():
        raise NotYet("It holds NaN or infinity. Look for a division by 0, or a negative root.")
    return values


def _words(text: str) -> str:
    return " ".join(text.casefold().split()).rstrip(".")


def _expected(wanted: str, answer: Any, advice: str = "") -> NotYet:
    if isinstance(answer, Tensor | np.ndarray) and answer.ndim:
        got = f"an array of shape {tuple(answer.shape)}"
    elif callable(answer):
        got = f"the {'class' if isinstance(answer, type) else 'function'} "
        got += getattr(answer, "__name__", type(answer).__name__)
    else:
        got = reprlib.repr(answer)
    return NotYet(f"The check expects {wanted}, but got {got}.{advice}")
