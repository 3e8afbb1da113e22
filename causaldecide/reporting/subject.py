"""What a plot is drawn from, whichever result the user gave."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from causaldecide.api.analysis import Analysis
from causaldecide.api.evaluation import Evaluation
from causaldecide.core.errors import InputError
from causaldecide.decision.costs import CostBenefit
from causaldecide.decision.means import Means
from causaldecide.evaluation.diagnostics.diagnose import Diagnostics, diagnose
from causaldecide.evaluation.rules import Rule
from causaldecide.evaluation.verdict import Verdict


@dataclass(frozen=True)
class Subject:
    result: Any
    kind: str
    learner: str | None = None

    def _lacks(self, needed: str) -> InputError:
        found = type(self.result).__name__
        return InputError(f"The {self.kind!r} plot needs {needed}; found {found}.")

    @property
    def analysis(self) -> Analysis:
        if not isinstance(self.result, Analysis):
            raise self._lacks("an Analysis")
        if self.rule is not self.evaluation.rule():
            raise InputError(f"The {self.kind!r} plot is about the deciding learner only.")
        return self.result

    @property
    def evaluation(self) -> Evaluation:
        result = self.result.evaluation if isinstance(self.result, Analysis) else self.result
        if not isinstance(result, Evaluation):
            raise self._lacks("an Analysis or an Evaluation")
        return result

    @cached_property
    def diagnostics(self) -> Diagnostics:
        if isinstance(self.result, Diagnostics):
            return self.result
        if isinstance(self.result, Analysis):
            return self.result.diagnostics
        return diagnose(self.evaluation.sample.study, self.evaluation)

    @property
    def costs(self) -> CostBenefit:
        return self.result if isinstance(self.result, CostBenefit) else self.evaluation.costs

    @property
    def rule(self) -> Rule:
        return self.evaluation.rule(self.learner)

    @property
    def limits(self) -> dict[str, Any]:
        unlimited = {"share": None, "budget_per_row": None}
        return self.result.limits if isinstance(self.result, Analysis) else unlimited

    @cached_property
    def verdict(self) -> Verdict:
        if isinstance(self.result, Analysis) and self.learner is None:
            return self.result.verdict
        return self.evaluation.verdict(self.learner, **self.limits)

    @property
    def interval_name(self) -> str:
        return f"{100 * self.evaluation.level:g}%"

    @cached_property
    def estimates(self) -> Means:
        """The judged rows' estimates, with their uncertainty if the learner gave any."""
        rule, result = self.rule, self.evaluation
        if not rule.learned:
            raise InputError(f"The {self.kind!r} plot needs estimates, not a rule of your own.")
        table = result.estimates[rule.learner]
        errors = [
            table[name].to_numpy(np.float64)[result.sample.rows] if name in table else None
            for name in ("ite_se", "p11_se", "ite_p11_cov")
        ]
        return Means(rule.means.effect, rule.means.treated, errors[0], errors[1], errors[2])
