"""Whether the code runs in a Jupyter kernel, and whether a person is watching."""

import sys
from typing import Any


def kernel() -> Any:
    """The Jupyter kernel of this process, or ``None``."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return getattr(shell, "kernel", None)


def in_live_notebook() -> bool:
    """False outside a kernel, and where a tool such as nbconvert runs the cells.

    Such a tool says in each request that it cannot answer ``input()``.
    """
    running = kernel()
    return bool(running) and running.get_parent().get("content", {}).get("allow_stdin", True)
