"""`Evaluation`: held-out profit of every rule, with intervals."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from causaldecide import reporting
from causaldecide.core.arrays import Floats
from causaldecide.core.errors import InputError, check_choice, check_level, check_number, listing
from causaldecide.core.types import RandomState
from causaldecide.core.words import Words
from causaldecide.decision.costs import Costs, check_costs, cost_columns
from causaldecide.decision.limits import Capacity, Limits
from causaldecide.evaluation import arms, policies, sensitivity, tables
from causaldecide.evaluation.judging import Request, check_known_beforehand, make_rules, make_sample
from causaldecide.evaluation.rules import Rule
from causaldecide.evaluation.spend import spend_table
from causaldecide.evaluation.verdict import Verdict, judge
from causaldecide.inference.gains import Gain

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Evaluation:
    """The result of `evaluate`. Profits are per row, against treating nobody.

    Where a method takes ``learner`` and ``ranker``, they default to the first learner and to the
    ECP ranker.

    Attributes
    ----------
    n_rows : int
        The rows judged.
    estimates : dict
        The tables, by name, aligned with the study.
    notes : list of str
        What could not be verified, or weakens the intervals.
    scores : DataFrame or None
        The outcome scores, for reuse.
    """

    def __init__(self, request: Request) -> None:
        self.own_scores, self.request = request.scores is None, request.with_scores()
        self.sample = make_sample(self.request)
        self.rules = make_rules(self.request, self.sample)
        self.notes = [note for table in request.estimates.values() for note in table.notes]
        self.n_rows, self.costs, self.level = self.sample.headcount(), request.costs, request.level
        self.scores = self.request.scores

    @property
    def words(self) -> Words:
        """What its texts call the rows, the outcome and profit."""
        return self.sample.words

    @cached_property
    def estimates(self) -> dict[str, pd.DataFrame]:
        return {name: held_out.table for name, held_out in self.request.estimates.items()}

    @cached_property
    def _summary(self) -> pd.DataFrame:
        return pd.DataFrame([row for rule in self.rules for row in tables.summary_rows(rule)])

    def summary(self) -> pd.DataFrame:
        """A row per learner, ranker and metric.

        Lead with ``policy_profit``. ``mp`` is a maximum over noise and so runs high, although its
        interval is valid. The interval of ``mp_share`` spans `near_best`.
        """
        return self._table(self._summary.copy())

    def curve(self, shares: ArrayLike | None = None) -> pd.DataFrame:
        """Profit from treating the top ``shares``, with pointwise and simultaneous intervals.

        With several arms, each row gets the arm that scores best for it.
        """
        return self._curves(self.sample.profit, shares, "profit")

    def spend_curve(self, spends: ArrayLike | None = None) -> pd.DataFrame:
        """Profit under each budget per row in ``spends``, with intervals and a band as in `curve`.

        The ECP ranker shares the budget out among rows and arms as `decide` does. Once every
        worthwhile offer is paid for, the curve is flat.
        """
        return self._table(spend_table(self.rules, spends))

    def qini_curve(self, shares: ArrayLike | None = None) -> pd.DataFrame:
        """Like `curve`, in extra outcomes per row (avoided ones, if outcome 1 is bad)."""
        return self._curves(self.sample.wanted_outcomes, shares, "outcomes")

    def _curves(self, gain: Gain, shares: ArrayLike | None, value: str) -> pd.DataFrame:
        at = tables.check_points("shares", shares)
        curves = [tables.curve_table(rule, gain, at, value) for rule in self.rules]
        return self._table(pd.concat(curves, ignore_index=True))

    def positives_by_arm(self, shares: ArrayLike | None = None) -> pd.DataFrame:
        """Positive outcomes per row among the top ``shares``, if treated and if not (Figure 3)."""
        at, sample, curves = tables.check_points("shares", shares), self.sample, []
        treated, extra = sample.treated_outcomes, sample.outcomes
        for rule in self.rules:
            top, gap = (rule.ranking.curve(rule.of_choice(g).per_row, at) for g in (treated, extra))
            columns = {"share": at, "treated": top, "control": top - gap}
            curves.append(pd.DataFrame(rule.names | columns))
        return self._table(pd.concat(curves, ignore_index=True))

    def near_best(self) -> pd.DataFrame:
        """The shares, in steps of 0.01, that the data cannot tell from the most profitable."""
        return self._table(
            [r.names | {"share": s} for r in self.rules for s in r.curve.points[r.curve.near_best]]
        )

    def compare(
        self, *, share: Capacity = None, budget_per_row: float | None = None
    ) -> pd.DataFrame:
        """Paired differences, ``first`` less ``second``. Rules are named ``learner:ranker``.

        Each rule's ``policy_profit`` is also set against ``treat_none`` and ``treat_all``, which is
        the best single arm for everyone. With several arms, also against ``only:<arm>``, targeting
        with that arm alone; ``one_arm``, the best of those; and ``random``, a random list of equal
        spend. Intervals allow for the best rival being chosen on noise.

        Under limits, as in `policy`, ``random`` takes the place of ``treat_all``.
        """
        return self._table(tables.comparison_table(self.rules, self.limits(share, budget_per_row)))

    def treat_all(self) -> pd.DataFrame:
        """The ``profit`` and ``spend`` of treating everyone, and the ``average_effect``.

        With several arms there are rows for each, named in ``arm``.
        """
        sample, interval = self.sample, self.sample.sampling.interval
        gains = {"profit": sample.profit, "spend": sample.spend, "average_effect": sample.outcomes}
        table = self._table(
            {"arm": label, "metric": name} | interval(gain.statistic(sample.everyone(arm)))
            for arm, label in enumerate(sample.offers)
            for name, gain in gains.items()
        )
        return table if len(sample.offers) > 1 else table.drop(columns="arm")

    def arms(
        self,
        learner: str | None = None,
        *,
        share: Capacity = None,
        budget_per_row: float | None = None,
    ) -> pd.DataFrame:
        """What each arm contributes to the ECP rule, under the limits of `policy`.

        The metrics are the ``share`` of rows that get the arm, with their ``spend`` and ``profit``;
        ``adds``, the profit that would be lost if the arm were dropped and the rest shared out
        again; and the profit of targeting with it ``alone``. An arm that adds nothing can go.
        """
        return self._table(
            arms.contributions(self.rule(learner), self.limits(share, budget_per_row))
        )

    def limits(self, share: Capacity = None, budget_per_row: float | None = None) -> Limits:
        """The checked limits of `policy`."""
        return Limits.per_row(budget_per_row, share, self.sample.offers)

    def policy(
        self, *, share: Capacity = None, budget_per_row: float | None = None
    ) -> pd.DataFrame:
        """Each rule held to at most ``share`` of the rows and ``budget_per_row`` of spend.

        ``share`` may be a dict by arm, with the overall one under ``"total"``.

        The metrics are ``share``, ``profit``, ``spend`` and ``extra_outcomes``; ``random_profit``
        and ``random_extra_outcomes`` of a random list of equal spend; and ``profit_over_random``.
        """
        limits, interval = self.limits(share, budget_per_row), self.sample.sampling.interval
        return self._table(
            rule.names | {"metric": metric} | interval(statistic)
            for rule in self.rules
            for metric, statistic in policies.policy_statistics(rule, limits).items()
        )

    def chosen_cutoff(self) -> pd.DataFrame:
        """Profit at the share that looked best on other rows: `mp` without the winner's curse."""
        rows = []
        for rule in self.rules:
            statistic, shares = policies.chosen_cutoff(rule)
            interval = self.sample.sampling.interval(statistic)
            rows.append(rule.names | {"share": shares.mean()} | interval)
        return self._table(rows)

    def verdict(
        self,
        learner: str | None = None,
        *,
        share: Capacity = None,
        budget_per_row: float | None = None,
    ) -> Verdict:
        """Whether to target, treat all or treat none, with the figures behind it."""
        return judge(self.rule(learner), self.limits(share, budget_per_row))

    def confusion_matrix(
        self, learner: str | None = None, ranker: str | None = None, *, share: float | None = None
    ) -> pd.DataFrame:
        """The share of rows with each outcome and treatment under the rule (Eq. 7), or when the
        top ``share`` is treated."""
        rule = self.rule(learner, ranker)
        if share is None:
            return self._cells(rule.policy)
        top = rule.ranking.exposure(check_number("share", share, 0, 1))
        return self._cells(rule.choice * top)

    def effect_matrix(
        self, learner: str | None = None, ranker: str | None = None, *, share: float | None = None
    ) -> pd.DataFrame:
        """`confusion_matrix` less that of treating nobody (Eq. 8)."""
        nobody = np.zeros(self.sample.profit.weighted.shape)
        return self.confusion_matrix(learner, ranker, share=share) - self._cells(nobody)

    def _cells(self, policy: Floats) -> pd.DataFrame:
        scores, study = self.sample.scores, self.sample.study
        if not study.family.binary:
            raise InputError(
                f"These matrices count outcomes 0 and 1, but {study.outcome!r} is an amount."
            )
        got = self.sample.sampling.weights * np.vstack([1 - policy.sum(axis=0), policy])
        cells = [
            [weights @ scores.mean(arm, 1 - y, 2 * y - 1) for arm, weights in enumerate(got)]
            for y in (0, 1)
        ]
        table = pd.DataFrame(cells, columns=study.labels if study.n_arms > 2 else None)
        return table.rename_axis(index="outcome", columns="treatment")

    def cost_sensitivity(
        self,
        learner: str | None = None,
        *,
        share: Capacity = None,
        budget_per_row: float | None = None,
        draws: int = 200,
        random_state: RandomState = 0,
        **ranges: Any,
    ) -> pd.DataFrame:
        """The decision and its profit under other costs, a row per scenario, without refitting.

        Each range is a list or a frozen scipy distribution, for an entry such as ``b11``, for
        ``contact`` (``c11`` and ``c01`` together) or for ``value`` (``b11`` and ``b10``).
        ``changed`` is the share whose decision differs from today's, and ``unchanged_list`` the
        profit of keeping today's list.
        """
        scenarios = sensitivity.scenarios(ranges, draws, random_state)
        limits = self.limits(share, budget_per_row)
        return self._table(sensitivity.under_costs(self.rule(learner), scenarios, limits))

    def break_even(self, learner: str | None = None, ranker: str | None = None) -> pd.DataFrame:
        """The cost of a contact at which the rule's present list, or everyone, earns nothing."""
        return self._table(sensitivity.break_even(self.rule(learner, ranker)))

    def confounding_sensitivity(self) -> pd.DataFrame:
        """By what factor a hidden cause must shift the odds of treatment to erase each rule's
        profit (``erases_estimate``), or the lower end of its interval (``erases_interval``)."""
        rows = []
        for rule in self.rules:
            profit = self.sample.sampling.interval(rule.statistic("policy_profit"))
            ends = {"erases_estimate": profit["estimate"], "erases_interval": profit["conf_low"]}
            strengths = {k: sensitivity.strength_to_erase(rule, v) for k, v in ends.items()}
            rows.append(rule.names | profit | strengths)
        return self._table(rows)

    def with_costs(self, costs: Costs) -> Evaluation:
        """The same estimates judged under other costs. No learner is refitted."""
        check_known_beforehand(self.request.study, check_costs(costs))
        stale = self.own_scores and cost_columns(costs) != cost_columns(self.costs)
        return self._redo(costs=costs, scores=None if stale else self.scores)

    def with_level(self, level: float) -> Evaluation:
        """The same evaluation with intervals at another level."""
        return self._redo(level=check_level(level))

    def _redo(self, **changes: Any) -> Evaluation:
        redone = Evaluation(replace(self.request, **changes))
        redone.own_scores, redone.notes = self.own_scores, list(self.notes)
        return redone

    def plot(self, kind: str = "profit", *, ax: Axes | None = None, **options: Any) -> Axes:
        """Draw one of the plots of `causaldecide.reporting.plot`, and return its axes."""
        return reporting.plot(self, kind, ax=ax, **options)

    def rule(self, learner: str | None = None, ranker: str | None = None) -> Rule:
        """Look up one rule."""
        names = list(dict.fromkeys(rule.learner for rule in self.rules))
        learner = names[0] if learner is None else check_choice("learner", learner, names)
        by_ranker = {rule.ranker: rule for rule in self.rules if rule.learner == learner}
        if ranker is None:
            return by_ranker.get("ecp") or next(iter(by_ranker.values()))
        return by_ranker[check_choice("ranker", ranker, by_ranker)]

    def _table(self, rows: pd.DataFrame | Iterable[Mapping[str, object]]) -> pd.DataFrame:
        table = pd.DataFrame(rows)
        table.attrs |= {"n_rows": self.n_rows, "notes": list(self.notes)}
        return table

    @property
    def description(self) -> str:
        """One line on what was judged and how."""
        method = "doubly robust scores" if self.sample.scores.adjusted else "the paper's estimator"
        money = "" if self.sample.observed_benefit is None else ", on observed revenue"
        return (
            f"Evaluation of {listing(dict.fromkeys(r.learner for r in self.rules))} on "
            f"{self.n_rows:,} of {self.sample.study.headcount:,} rows, by {method}{money}, "
            f"with {100 * self.level:g}% intervals"
        )

    def _repr_html_(self) -> str:
        return reporting.evaluation_html(self)

    def __repr__(self) -> str:
        table = self._summary.to_string(index=False, float_format="{:.4g}".format)
        return "\n".join([self.description, table, *(f"Note: {note}" for note in self.notes)])
