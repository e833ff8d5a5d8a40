"""The papers' tables, on any folder of photos. It needs the ``metrics`` extra."""

from irkit.evaluation.report import Evaluation
from irkit.evaluation.run import evaluate

__all__ = ["Evaluation", "evaluate"]
