"""Showing the library's own source, so that the code on the page is the code that runs."""

import inspect
import textwrap
from typing import Any

from IPython.display import display


def show_source(definition: Any) -> None:
    """Display a function, method or class as it stands in irkit."""
    code = textwrap.dedent(inspect.getsource(definition))
    name = f"{definition.__module__}.{definition.__qualname__}"
    # As Markdown, it gets the colours of the reader's theme. nbval compares it, so a chapter
    # cannot go on showing old code.
    markdown = f"`{name}`\n\n````python\n{code}````"
    display({"text/markdown": markdown, "text/plain": code}, raw=True)
