"""Checks that a student can call on an answer to an exercise."""

from collections.abc import Callable
from functools import wraps
from typing import Any

Check = Callable[[Any], bool]


def check(hint: str) -> Callable[[Callable[[Any], Any]], Check]:
    """Make a test of an answer print its verdict, with the ``hint`` if the answer is wrong."""

    def decorate(is_right: Callable[[Any], Any]) -> Check:
        @wraps(is_right)
        def verdict(answer: Any) -> bool:
            right = bool(is_right(answer))
            print("Correct." if right else f"Not yet. {hint}")
            return right

        return verdict

    return decorate
