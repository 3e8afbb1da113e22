"""`Evaluation`: held-out profit of every rule, with intervals."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from causaldecide.core.display import notebook_html
from causaldecide.core.errors import InputError, check_choice, check_number, listing
from causaldecide.decision.costs import CostBenefit, check_costs
from causaldecide.evaluation import policies, sensitivity, tables
from causaldecide.evaluation.rules import Rule
from causaldecide.evaluation.sample import Sample
from causaldecide.evaluation.verdict import Verdict, judge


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

    def __init__(
        self,
        sample: Sample,
        rules: list[Rule],
        estimates: dict[str, pd.DataFrame],
        notes: list[str],
        scores: Any,
        own_scores: bool,
        again: Callable[..., "Evaluation"],
    ) -> None:
        self.sample, self.rules, self.notes, self.scores = sample, rules, notes, scores
        self.estimates, self.own_scores, self._again = estimates, own_scores, again
        self.n_rows, self.costs, self.level = len(sample), sample.costs, sample.sampling.level

    @cached_property
    def _summary(self) -> pd.DataFrame:
        return pd.DataFrame([row for rule in self.rules for row in tables.summary_rows(rule)])

    def summary(self) -> pd.DataFrame:
        """A row per learner, ranker and metric.

        Lead with ``policy_profit``. ``mp`` is a maximum over noise and so runs high, although its
        interval is valid. The interval of ``mp_share`` spans `near_best`.
        """
        return self._table(self._summary.copy())

    def curve(self, shares: Any = None) -> pd.DataFrame:
        """Profit from treating the top ``shares``, with pointwise and simultaneous intervals."""
        return self._curves(self.sample.profit, shares, "profit")

    def qini_curve(self, shares: Any = None) -> pd.DataFrame:
        """Like `curve`, in extra outcomes per row (avoided ones, if outcome 1 is bad)."""
        return self._curves(self.sample.wanted_outcomes, shares, "outcomes")

    def _curves(self, gain: Any, shares: Any, value: str) -> pd.DataFrame:
        at = tables.check_shares(shares)
        found = [tables.curve_table(rule, gain, at, value) for rule in self.rules]
        return self._table(pd.concat(found, ignore_index=True))

    def positives_by_arm(self, shares: Any = None) -> pd.DataFrame:
        """Positive outcomes per row among the top ``shares``, if treated and if not (Figure 3)."""
        at, weights = tables.check_shares(shares), self.sample.sampling.weights
        arms = {"treated": 1, "control": 0}
        cells = {name: weights * self.sample.scores.cell(1, w) for name, w in arms.items()}
        found = [
            pd.DataFrame(
                r.names | {"share": at} | {k: r.ranking.curve(v, at) for k, v in cells.items()}
            )
            for r in self.rules
        ]
        return self._table(pd.concat(found, ignore_index=True))

    def near_best(self) -> pd.DataFrame:
        """The shares, in steps of 0.01, that the data cannot tell from the most profitable."""
        return self._table(
            [r.names | {"share": s} for r in self.rules for s in r.curve.shares[r.curve.near_best]]
        )

    def compare(self) -> pd.DataFrame:
        """Paired differences, ``first`` less ``second``. Rules are named ``learner:ranker``."""
        return self._table(tables.comparison_table(self.rules))

    def treat_all(self) -> pd.DataFrame:
        """The ``profit`` and ``spend`` of treating everyone, and the ``average_effect``."""
        s = self.sample
        gains = {"profit": s.profit, "spend": s.spend, "average_effect": s.outcomes}
        return self._table(
            [{"metric": name} | s.sampling.interval(g.statistic(1.0)) for name, g in gains.items()]
        )

    def policy(
        self, *, share: float | None = None, budget_per_row: float | None = None
    ) -> pd.DataFrame:
        """Each rule held to at most ``share`` of the rows and ``budget_per_row`` of spend.

        The metrics are ``share``, ``profit``, ``spend`` and ``extra_outcomes``; ``random_profit``
        and ``random_extra_outcomes`` of a random list of equal spend; and ``profit_over_random``.
        """
        limits, interval = _limits(share, budget_per_row), self.sample.sampling.interval
        return self._table(
            [
                rule.names | {"metric": metric} | interval(statistic)
                for rule in self.rules
                for metric, statistic in policies.policy_statistics(rule, *limits).items()
            ]
        )

    def chosen_cutoff(self) -> pd.DataFrame:
        """Profit at the share that looked best on other rows: `mp` without the winner's curse."""
        rows = []
        for rule in self.rules:
            statistic, shares = policies.chosen_cutoff(rule)
            found = self.sample.sampling.interval(statistic)
            rows.append(rule.names | {"share": shares.mean()} | found)
        return self._table(rows)

    def verdict(
        self,
        learner: str | None = None,
        *,
        share: float | None = None,
        budget_per_row: float | None = None,
    ) -> Verdict:
        """Whether to target, treat all or treat none, with the figures behind it."""
        return judge(self.rule(learner), *_limits(share, budget_per_row))

    def confusion_matrix(
        self, learner: str | None = None, ranker: str | None = None, *, share: float | None = None
    ) -> pd.DataFrame:
        """The share of rows with each outcome and treatment under the rule (Eq. 7), or when the
        top ``share`` is treated."""
        rule = self.rule(learner, ranker)
        if share is None:
            return self._cells(rule.treat)
        return self._cells(rule.ranking.exposure(check_number("share", share, 0, 1)))

    def effect_matrix(
        self, learner: str | None = None, ranker: str | None = None, *, share: float | None = None
    ) -> pd.DataFrame:
        """`confusion_matrix` less that of treating nobody (Eq. 8)."""
        return self.confusion_matrix(learner, ranker, share=share) - self._cells(0.0)

    def _cells(self, treated: Any) -> pd.DataFrame:
        scores, weights = self.sample.scores, self.sample.sampling.weights
        got = (weights * (1.0 - treated), weights * treated)
        cells = [[got[w] @ scores.cell(y, w) for w in (0, 1)] for y in (0, 1)]
        return pd.DataFrame(cells).rename_axis(index="outcome", columns="treatment")

    def cost_sensitivity(
        self,
        learner: str | None = None,
        *,
        share: float | None = None,
        budget_per_row: float | None = None,
        draws: int = 200,
        random_state: Any = 0,
        **ranges: Any,
    ) -> pd.DataFrame:
        """The decision and its profit under other costs, a row per scenario, without refitting.

        Each range is a list or a frozen scipy distribution, for an entry such as ``b11``, for
        ``contact`` (``c11`` and ``c01`` together) or for ``value`` (``b11`` and ``b10``).
        ``changed`` is the share whose decision differs from today's, and ``unchanged_list`` the
        profit of keeping today's list.
        """
        found = sensitivity.scenarios(ranges, draws, random_state)
        limits = _limits(share, budget_per_row)
        return self._table(sensitivity.under_costs(self.rule(learner), found, *limits))

    def break_even(self, learner: str | None = None, ranker: str | None = None) -> pd.DataFrame:
        """The cost of a contact at which the rule's present list, or everyone, earns nothing."""
        return self._table(sensitivity.break_even(self.rule(learner, ranker)))

    def confounding_sensitivity(self) -> pd.DataFrame:
        """By what factor a hidden cause must shift the odds of treatment to erase each rule's
        profit (``erases_estimate``), or the lower end of its interval (``erases_interval``)."""
        if self.sample.revenue is not None:
            raise InputError("The bounds need a binary outcome. Evaluate without revenue=.")
        rows = []
        for rule in self.rules:
            found = self.sample.sampling.interval(rule.statistic("policy_profit"))
            ends = {"erases_estimate": found["estimate"], "erases_interval": found["conf_low"]}
            strengths = {k: sensitivity.strength_to_erase(rule, v) for k, v in ends.items()}
            rows.append(rule.names | found | strengths)
        return self._table(rows)

    def with_costs(self, costs: CostBenefit) -> "Evaluation":
        """The same estimates judged under other costs. No learner is refitted."""
        stale = self.own_scores and check_costs(costs).columns != self.costs.columns
        return self._redo(costs, scores=None if stale else self.scores, level=self.level)

    def with_level(self, level: float) -> "Evaluation":
        """The same evaluation with intervals at another level."""
        return self._redo(self.costs, scores=self.scores, level=level)

    def _redo(self, costs: CostBenefit, **options: Any) -> "Evaluation":
        result = self._again(costs, **options)
        result.own_scores, result.notes = self.own_scores, list(self.notes)
        return result

    def plot(self, kind: str = "profit", *, ax: Any = None, **options: Any) -> Any:
        """Draw one of the plots of `causaldecide.reporting.plot`, and return its axes."""
        from causaldecide.reporting import plot

        return plot(self, kind, ax=ax, **options)

    def rule(self, learner: str | None = None, ranker: str | None = None) -> Rule:
        """Look up one rule."""
        names = list(dict.fromkeys(rule.learner for rule in self.rules))
        learner = names[0] if learner is None else check_choice("learner", learner, names)
        own = {rule.ranker: rule for rule in self.rules if rule.learner == learner}
        if ranker is None:
            return own.get("ecp") or next(iter(own.values()))
        return own[check_choice("ranker", ranker, own)]

    def _table(self, rows: Any) -> pd.DataFrame:
        table = pd.DataFrame(rows)
        table.attrs |= {"n_rows": self.n_rows, "notes": list(self.notes)}
        return table

    @property
    def description(self) -> str:
        """One line on what was judged and how."""
        method = "doubly robust scores" if self.sample.scores.adjusted else "the paper's estimator"
        money = "" if self.sample.revenue is None else ", on observed revenue"
        return (
            f"Evaluation of {listing(dict.fromkeys(r.learner for r in self.rules))} on "
            f"{self.n_rows:,} of {len(self.sample.study):,} rows, by {method}{money}, "
            f"with {100 * self.level:g}% intervals"
        )

    def _repr_html_(self) -> str:
        return notebook_html(self)

    def __repr__(self) -> str:
        table = self._summary.to_string(index=False, float_format="{:.4g}".format)
        return "\n".join([self.description, table, *(f"Note: {note}" for note in self.notes)])


def _limits(share: Any, budget_per_row: Any) -> tuple[float, float]:
    return (
        np.inf if share is None else check_number("share", share, 0, 1),
        np.inf if budget_per_row is None else check_number("budget_per_row", budget_per_row, 0),
    )
