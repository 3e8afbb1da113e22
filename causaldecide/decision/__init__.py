"""Costs, the decision boundary, rankers and allocation. Nothing here knows of learners or R."""

from causaldecide.decision.boundary import FEASIBLE_SET, is_feasible
from causaldecide.decision.costs import CostBenefit
from causaldecide.decision.decide import decide

__all__ = ["FEASIBLE_SET", "CostBenefit", "decide", "is_feasible"]
