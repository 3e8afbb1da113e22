"""What a plot is drawn from, whichever result the user gave, and why one may not apply."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from causaldecide.core.errors import InputError
from causaldecide.core.spelling import kind_of, literal
from causaldecide.core.words import Words
from causaldecide.decision.costs import CostBenefit
from causaldecide.decision.limits import Limits
from causaldecide.decision.means import Means
from causaldecide.evaluation.diagnostics.diagnose import Diagnostics, diagnose
from causaldecide.evaluation.rules import Rule
from causaldecide.evaluation.sample import Sample
from causaldecide.evaluation.verdict import Verdict
from causaldecide.targeting.source import require_costs


@dataclass(frozen=True)
class Subject:
    """``result`` is an `Analysis`, an `Evaluation`, `Diagnostics` or a `CostBenefit`."""

    result: Any
    kind: str
    learner: str | None = None

    def refusal(self, reason: str) -> InputError:
        return InputError(f"The {literal(self.kind)} plot {reason}.", argument="kind")

    @property
    def is_analysis(self) -> bool:
        return hasattr(self.result, "evaluation") and hasattr(self.result, "settings")

    @property
    def priced(self) -> bool:
        return not self.is_analysis or self.result.settings.priced

    def require_costs(self) -> None:
        if self.is_analysis:
            require_costs(self.result, f"The {literal(self.kind)} plot")

    def require_binary(self, instead: str) -> None:
        study = self.sample.study
        if not study.family.bounded:
            raise self.refusal(
                f"is for an outcome of 0 or 1, but {study.outcome!r} is an amount. "
                f"Try {literal(instead)}"
            )

    @property
    def analysis(self) -> Any:
        if not self.is_analysis:
            raise self.refusal(f"needs an Analysis; found {kind_of(self.result)}")
        if self.rule is not self.evaluation.rule():
            raise self.refusal("is about the deciding learner only")
        return self.result

    @property
    def evaluation(self) -> Any:
        result = self.result.evaluation if self.is_analysis else self.result
        if not isinstance(getattr(result, "sample", None), Sample):
            raise self.refusal(f"needs an Analysis or an Evaluation; found {kind_of(result)}")
        return result

    @property
    def sample(self) -> Sample:
        return self.rule.sample

    @property
    def words(self) -> Words:
        return Words() if isinstance(self.result, Diagnostics | CostBenefit) else self.sample.words

    @cached_property
    def diagnostics(self) -> Diagnostics:
        if isinstance(self.result, Diagnostics):
            return self.result
        if self.is_analysis:
            return self.result.diagnostics
        return diagnose(self.sample.study, self.evaluation)

    @property
    def rule(self) -> Rule:
        return self.evaluation.rule(self.learner)

    @property
    def limit_arguments(self) -> dict[str, Any]:
        return self.result.limits if self.is_analysis else {"share": None, "budget_per_row": None}

    @property
    def limits(self) -> Limits:
        return self.evaluation.limits(**self.limit_arguments)

    @cached_property
    def verdict(self) -> Verdict:
        self.require_costs()
        if self.is_analysis and self.rule is self.evaluation.rule():
            return self.result.verdict
        return self.evaluation.verdict(self.learner, **self.limit_arguments)

    @property
    def interval_name(self) -> str:
        return f"{100 * self.sample.sampling.level:g}%"

    @cached_property
    def estimates(self) -> Means:
        """The judged rows' estimates, with their uncertainty if the learner gave any."""
        if not self.rule.learned:
            raise self.refusal("needs estimates, not a rule of your own")
        return self.evaluation.request.estimates[self.rule.learner].means.take(self.sample.rows)
