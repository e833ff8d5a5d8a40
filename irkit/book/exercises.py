"""Checks that a student can call on an answer to an exercise."""

import linecache
import traceback
from collections.abc import Callable
from types import FunctionType
from typing import Any

from irkit.book.answers import Kind, NotYet

Check = Callable[..., bool]


def check(hint: str, kind: Kind | None = None) -> Callable[[Callable[[Any], Any]], Check]:
    """Decorate a function that returns whether an answer is right, so that it prints a verdict.

    The function sees the notebook's variables as they were when it was defined, so students may
    use the same names for other things. No answer makes it raise an error.

    Args:
        hint: What to say of a wrong answer. For a more specific hint, raise ``answers.NotYet``.
        kind: One of :mod:`irkit.book.answers`. The function gets the answer in that plain form.
    """

    def decorate(is_right: Callable[[Any], Any]) -> Check:
        then = dict(is_right.__globals__)

        def verdict(answer: Any = ...) -> bool:
            names, defaults = is_right.__globals__ | then, is_right.__defaults__
            test = FunctionType(is_right.__code__, names, None, defaults, is_right.__closure__)
            try:
                if answer is ...:
                    raise NotYet("Put your answer in the place of the three dots.")
                if not test(kind(answer) if kind else answer):
                    raise NotYet(hint)
            except Exception as error:
                reason = error if isinstance(error, NotYet) else _explain(error, is_right)
                print(f"Not yet. {reason}")
                return False
            print("Correct.")
            return True

        verdict.__name__ = verdict.__qualname__ = is_right.__name__
        return verdict

    return decorate


def _explain(error: Exception, test: Callable[[Any], Any]) -> str:
    """The error, with the last of the student's own lines that ran."""
    text = f"Trying your answer raised {type(error).__name__}: {error}"
    lines = [
        linecache.getline(frame.f_code.co_filename, number).strip()
        for frame, number in traceback.walk_tb(error.__traceback__)
        if frame.f_globals is test.__globals__
    ]
    if lines:
        text += f"\nIt came from this line: {lines[-1]}"
    if isinstance(error, NameError):
        text += "\nIs the name spelt right, and have all the cells above been run?"
    return text
