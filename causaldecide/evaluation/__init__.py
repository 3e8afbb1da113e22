"""Judging estimates on held-out rows. Nothing here knows of learners or R."""

from causaldecide.evaluation.diagnostics import Diagnostics, diagnose
from causaldecide.evaluation.evaluate import evaluate
from causaldecide.evaluation.recalibration import Recalibration, recalibrate
from causaldecide.evaluation.result import Evaluation
from causaldecide.evaluation.scores import outcome_scores

__all__ = [
    "Diagnostics",
    "Evaluation",
    "Recalibration",
    "diagnose",
    "evaluate",
    "outcome_scores",
    "recalibrate",
]
