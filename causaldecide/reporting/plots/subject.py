"""What a plot is drawn from, whichever result the user gave, and why one may not apply."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

from causaldecide.core.errors import InputError
from causaldecide.core.spelling import kind_of, literal
from causaldecide.core.words import Words
from causaldecide.decision.costs import CostBenefit
from causaldecide.decision.means import Means
from causaldecide.evaluation.diagnostics.diagnose import Diagnostics, diagnose
from causaldecide.evaluation.rules import Rule
from causaldecide.evaluation.sample import Sample
from causaldecide.evaluation.verdict import Verdict
from causaldecide.reporting.results import Evaluated, Reported
from causaldecide.targeting.source import require_costs

type Plottable = Reported | Evaluated | Diagnostics | CostBenefit


@dataclass(frozen=True)
class Subject:
    result: Plottable
    kind: str
    learner: str | None = None

    def refusal(self, reason: str) -> InputError:
        return InputError(f"The {literal(self.kind)} plot {reason}.", argument="kind")

    @property
    def _analysis(self) -> Reported | None:
        is_analysis = hasattr(self.result, "evaluation") and hasattr(self.result, "settings")
        return cast(Reported, self.result) if is_analysis else None

    @property
    def analysis(self) -> Reported:
        if self._analysis is None:
            raise self.refusal(f"needs an Analysis; found {kind_of(self.result)}")
        if self.rule is not self.evaluation.rule():
            raise self.refusal("is about the deciding learner only")
        return self._analysis

    @property
    def priced(self) -> bool:
        return self._analysis is None or self._analysis.settings.priced

    def require_costs(self) -> None:
        if self._analysis is not None:
            require_costs(self._analysis, f"The {literal(self.kind)} plot")

    def require_binary(self, instead: str) -> None:
        study = self.sample.study
        if not study.family.binary:
            raise self.refusal(
                f"is for an outcome of 0 or 1, but {study.outcome!r} is an amount. "
                f"Try {literal(instead)}"
            )

    @cached_property
    def evaluation(self) -> Evaluated:
        if self._analysis is not None:
            return self._analysis.evaluation
        if not isinstance(self.result, Evaluated):
            raise self.refusal(f"needs an Analysis or an Evaluation; found {kind_of(self.result)}")
        return self.result

    @property
    def rule(self) -> Rule:
        return self.evaluation.rule(self.learner)

    @property
    def sample(self) -> Sample:
        return self.rule.sample

    @property
    def words(self) -> Words:
        return Words() if isinstance(self.result, CostBenefit) else self.sample.words

    @property
    def spends(self) -> bool:
        """Whether treating costs any money."""
        return self.words.money and bool(self.sample.payoff.spend(self.rule.means).any())

    @cached_property
    def diagnostics(self) -> Diagnostics:
        if isinstance(self.result, Diagnostics):
            return self.result
        if self._analysis is not None:
            return self._analysis.diagnostics
        return diagnose(self.sample.study, self.evaluation)

    @property
    def limit_arguments(self) -> dict[str, Any]:
        return {} if self._analysis is None else self._analysis.limits

    @cached_property
    def verdict(self) -> Verdict:
        self.require_costs()
        if self._analysis is not None and self.rule is self.evaluation.rule():
            return self._analysis.verdict
        return self.evaluation.verdict(self.learner, **self.limit_arguments)

    @property
    def level(self) -> str:
        return f"{100 * self.sample.sampling.level:g}%"

    @cached_property
    def estimates(self) -> Means:
        """The judged rows' estimates, with their uncertainty if the learner gave any."""
        if not self.rule.learned:
            raise self.refusal("needs estimates, not a rule of your own")
        return self.evaluation.request.estimates[self.rule.learner].means.take(self.sample.rows)
