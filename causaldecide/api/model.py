"""`Model`: what is needed to use an analysis on new rows, and none of the study's own."""

import copy
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from causaldecide.campaign.marginals import Marginal, summarise
from causaldecide.data.frames import as_frame
from causaldecide.data.study import Study
from causaldecide.decision.costs import Costs, check_costs, cost_columns
from causaldecide.decision.decide import Options, decide_rows
from causaldecide.decision.estimates import Estimates
from causaldecide.evaluation.rules import Rule
from causaldecide.learners.base import Learner


@dataclass(frozen=True, repr=False, eq=False)
class Model:
    """A fitted learner with its costs, its limits and the action that the analysis advised."""

    learner: Learner
    costs: Costs | None
    marginals: list[Marginal]
    evidence: Any = None
    action: str = "target"
    arm: Any = None
    defaults: dict[str, Any] = field(default_factory=dict)
    words: Any = None

    @classmethod
    def of(
        cls,
        learner: Learner,
        study: Study,
        rule: Rule | None,
        *,
        action: str = "target",
        arm: Any = None,
        words: Any = None,
        **defaults: Any,
    ) -> "Model":
        """From a learner fitted on ``study``, and the ``rule`` made of its held-out estimates."""
        costs = None if rule is None else rule.sample.costs
        marginals = summarise(study, [] if costs is None else cost_columns(costs))
        return cls(_forgetful(learner), costs, marginals, None, action, arm, defaults, words)

    def predict(self, frame: Any, level: float = 0.95) -> pd.DataFrame:
        """The learner's estimates table."""
        return self.learner.predict(frame, level)

    def decide(
        self, frame: Any, action: str | None = None, *, costs: Costs | None = None, **options: Any
    ) -> pd.DataFrame:
        """Decide for new rows."""
        rows = as_frame(frame, "frame")
        advised = {"action": self.action, "arm": self.arm} if costs is None else {}
        given = advised | self.defaults | options | ({} if action is None else {"action": action})
        own = Options(**given, control=self.learner.labels_[0])
        table = self.predict(rows, own.level)
        found = replace(Estimates.read(table), labels=self.learner.labels_[1:], rows=rows)
        costs = check_costs(self.costs if costs is None else costs)
        decisions = decide_rows(found, costs, rows, own, self.learner.encoder_.missing)
        if len(table) == len(rows):
            for name in ("ite", found.family.treated, found.family.control):
                decisions[name] = table[name].to_numpy()
        return decisions


def _forgetful(learner: Learner) -> Learner:
    """A copy without the hashes by which the learner knows its training rows again."""
    other, record = copy.copy(learner), learner.training_
    other.training_ = replace(record, keys=np.empty(0, np.uint64), cells=np.empty(0, np.int8))
    return other
