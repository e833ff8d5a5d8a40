"""Checks that a student can call on an answer to an exercise."""

import linecache
import traceback
from collections.abc import Callable
from typing import Any

from irkit.book.answers import Kind, NotYet

Check = Callable[..., bool]


def check(hint: str, kind: Kind = lambda answer: answer) -> Callable[[Callable[[Any], Any]], Check]:
    """Make a test of an answer print its verdict, whatever a student hands it.

    Args:
        hint: What to say of a wrong answer, unless the test raises ``answers.NotYet`` with more.
        kind: One of :mod:`irkit.book.answers`. The test gets the answer in that plain form.
    """

    def decorate(is_right: Callable[[Any], Any]) -> Check:
        def verdict(answer: Any = ...) -> bool:
            try:
                if answer is ...:
                    raise NotYet("Put your answer in the place of the three dots.")
                if not is_right(kind(answer)):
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
    """The error, with the last line that ran in the notebook itself and not in a library."""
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
