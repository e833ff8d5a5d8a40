"""Showing the library's own source, so that the code on the page is the code that runs."""

import inspect
import textwrap
from html import escape
from typing import Any

from IPython.display import display
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer


def show_source(definition: Any) -> None:
    """Display a function, method or class as it stands in irkit."""
    code = textwrap.dedent(inspect.getsource(definition))
    name = f"{definition.__module__}.{definition.__qualname__}"
    # Inline styles, since JupyterLab and the site share no style sheet.
    formatter = HtmlFormatter(
        noclasses=True, prestyles="margin:0;padding:.6em;overflow-x:auto;color:#111;background:none"
    )
    html = f"<div><code>{escape(name)}</code>{highlight(code, PythonLexer(), formatter)}</div>"
    # nbval compares the plain text, so a chapter cannot go on showing old code.
    display({"text/html": html, "text/plain": code}, raw=True)
