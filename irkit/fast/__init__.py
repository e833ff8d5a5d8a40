"""The fast method: ten network calls in place of a hundred."""

from irkit.fast.method import Fast

__all__ = ["Fast"]
