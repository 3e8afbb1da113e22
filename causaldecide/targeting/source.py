"""What this layer, and those that draw and report, need of an `Evaluation` and an `Analysis`."""

from typing import Any, Protocol

from causaldecide.core.errors import InputError
from causaldecide.core.spelling import call, literal
from causaldecide.data.study import Study
from causaldecide.decision.costs import cost_columns
from causaldecide.decision.limits import Limits
from causaldecide.evaluation.contest import TARGET
from causaldecide.evaluation.policies import Limited
from causaldecide.evaluation.rules import Rule
from causaldecide.evaluation.sample import Sample
from causaldecide.evaluation.verdict import Verdict


class Judged(Protocol):
    """An `Evaluation`."""

    sample: Sample
    rules: list[Rule]

    def rule(self, learner: str | None = None, ranker: str | None = None) -> Rule: ...

    def limits(self, share: Any = None, budget_per_row: float | None = None) -> Limits: ...


class Analysed(Protocol):
    """An `Analysis`. ``limits`` are the arguments of `Judged.limits`."""

    @property
    def study(self) -> Study: ...

    @property
    def evaluation(self) -> Judged: ...

    @property
    def verdict(self) -> Verdict: ...

    @property
    def limits(self) -> dict[str, Any]: ...

    @property
    def settings(self) -> Any: ...


def require_costs(analysis: Analysed, wanted: str) -> None:
    if not analysis.settings.priced:
        raise InputError(
            f"{wanted} needs costs, and this analysis has none. Give it some with "
            f"{call('with_costs', 'costs')}, which refits nothing. To count outcomes and not "
            f"money, use {call('CostBenefit.outcomes', want='more')}, or {literal('fewer')}.",
            argument="costs",
        )


def limits_of(analysis: Analysed) -> Limits:
    return analysis.evaluation.limits(**analysis.limits)


def targeting_of(analysis: Analysed) -> Limited:
    """The deciding learner's rule under the analysis's limits, whether or not it is advised."""
    limited = analysis.verdict.contest.choices[TARGET].limited
    assert limited is not None
    return limited


def known_beforehand(analysis: Analysed) -> list[Any]:
    """The columns on which a decision depends."""
    costs = analysis.evaluation.sample.costs
    return list(dict.fromkeys([*analysis.study.covariates, *cost_columns(costs)]))
