"""What this layer, and those that draw and report, need of an `Evaluation` and an `Analysis`."""

from typing import Any, Protocol

from causaldecide.core.errors import InputError
from causaldecide.core.spelling import call, literal
from causaldecide.core.types import ColumnName
from causaldecide.data.study import Study
from causaldecide.decision.costs import cost_columns
from causaldecide.decision.limits import Capacity, Limits
from causaldecide.decision.lists import Eligible
from causaldecide.evaluation.policies import Limited
from causaldecide.evaluation.rules import Rule
from causaldecide.evaluation.sample import Sample
from causaldecide.evaluation.verdict import Verdict


class Judged(Protocol):
    """An `Evaluation`."""

    sample: Sample
    rules: list[Rule]

    def rule(self, learner: str | None = None, ranker: str | None = None) -> Rule: ...

    def limits(self, share: Capacity = None, budget_per_row: float | None = None) -> Limits: ...


class Settings(Protocol):
    """The options of `analyze` that matter here."""

    @property
    def priced(self) -> bool: ...

    @property
    def unit(self) -> ColumnName: ...

    @property
    def eligible(self) -> Eligible: ...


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
    def settings(self) -> Settings: ...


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
    """The held-out list of the action if that `picks_rows`, and else that of targeting."""
    verdict = analysis.verdict
    choice = verdict.advised if verdict.picks_rows else verdict.targeting
    assert choice.limited is not None
    return choice.limited


def known_beforehand(analysis: Analysed) -> list[ColumnName]:
    """The columns on which a decision depends."""
    costs = analysis.evaluation.sample.costs
    return list(dict.fromkeys([*analysis.study.covariates, *cost_columns(costs)]))
