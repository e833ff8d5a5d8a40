"""The fast method: four network calls in place of a hundred, with weights that were fitted."""

from irkit.fast.plan import Plan
from irkit.fast.planner import Fast

__all__ = ["Fast", "Plan"]
