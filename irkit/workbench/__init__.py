"""A restoration workbench for notebooks. It needs the ``book`` extra."""

from irkit.workbench.panel import Workbench

__all__ = ["Workbench"]
