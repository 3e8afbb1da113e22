"""A rule held to a budget or to capacities, and a rule at a cut-off chosen on other rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from causaldecide.core.arrays import Floats, Ints, group_sums, take_rows
from causaldecide.decision.allocation import allocate
from causaldecide.decision.limits import Limits
from causaldecide.decision.steps import Steps
from causaldecide.evaluation.rules import Rule
from causaldecide.inference.cumulants import Values
from causaldecide.inference.curves import GRID
from causaldecide.inference.gains import Gain
from causaldecide.inference.intervals import Statistic
from causaldecide.inference.ranking import Ranking

# Estimates without folds are split into as many parts as `cross_predict` makes by default.
_PARTS = 5


def rows_by_fold(rule: Rule) -> list[Ints]:
    if rule.fold is None:
        return [np.arange(len(rule.sample))]
    return [np.flatnonzero(rule.fold == k) for k in np.flatnonzero(np.bincount(rule.fold))]


@dataclass(frozen=True)
class RankedSteps:
    """The `Steps` of all folds, each fold ranked apart. ``steps.row`` counts the sample's rows.

    By fold, ``use`` is what all its steps take of the limit per unit of the fold's weight, and
    ``worthwhile`` the share of that which is worth taking.
    """

    steps: Steps
    ranking: Ranking
    use: Floats
    worthwhile: Floats

    @classmethod
    def of(cls, rule: Rule, by_fold: list[Steps]) -> RankedSteps:
        sample, folds = rule.sample, rows_by_fold(rule)
        moved = [
            replace(part, row=rows[part.row]) for part, rows in zip(by_fold, folds, strict=True)
        ]
        fields = zip(*(vars(part).values() for part in moved), strict=True)
        steps = Steps(*map(np.concatenate, fields))
        fold = np.repeat(np.arange(len(folds)), [len(part.row) for part in by_fold])
        use = steps.use * sample.places[steps.row]
        totals = group_sums(fold, use)
        weights = np.array([sample.sampling.weights[rows].sum() for rows in folds])
        worthwhile = group_sums(fold, use * (steps.priority > -np.inf)) / totals
        return cls(steps, Ranking.of(steps.priority, use, fold), totals / weights, worthwhile)

    def cutoff_influence(self, gain: Gain, allowed: Values) -> Floats:
        """Each row's pull through where its fold's cut-off falls. ``allowed`` is like ``use``.

        The cut-off comes from scores and not from outcomes, but where the limit sets it, it is
        still an estimate.
        """
        shares = allowed / self.use
        reached, binding = np.minimum(shares, self.worthwhile), shares < self.worthwhile
        by_step = self.ranking.cutoff_influence(self.gains(gain), reached, binding)
        return group_sums(self.steps.row, by_step)

    def gains(self, gain: Gain) -> Floats:
        """What each step adds."""
        steps = self.steps
        added, later = gain.weighted[steps.end - 1, steps.row], np.flatnonzero(steps.start)
        added[later] -= gain.weighted[steps.start[later] - 1, steps.row[later]]
        return added


@dataclass(frozen=True)
class Limited:
    """A rule under limits per row. Each fold has the limits, and is allocated as `decide` would.

    ``allowed`` is each fold's bound on the resource along which its steps are ``ranked``.
    """

    rule: Rule
    limits: Limits
    policy: Floats
    ranked: RankedSteps | None = None
    allowed: Values = np.inf

    @classmethod
    def of(cls, rule: Rule, limits: Limits) -> Limited:
        if not limits:
            return cls(rule, limits, rule.policy)
        sample, scores, spend = rule.sample, rule.scores(), rule.spend()
        policy, steps, allowed = np.empty(scores.shape), [], []
        for rows in rows_by_fold(rule):
            weight, places = sample.sampling.weights[rows].sum(), sample.places[rows]
            resources = limits.resources(take_rows(spend, rows), weight, places.sum())
            allocation = allocate(take_rows(scores, rows), resources, places, rule.walks)
            policy[:, rows] = allocation.policy
            steps.append(allocation.steps)
            allowed.append(resources[allocation.along].bound / weight)
        return cls(rule, limits, policy, RankedSteps.of(rule, steps), np.array(allowed))

    @cached_property
    def variants(self) -> list[Limited]:
        return [Limited.of(variant, self.limits) for variant in self.rule.variants]

    def widened(self, measure: Callable[[Limited], Statistic]) -> Statistic:
        """As `Rule.widened`."""
        return self.rule.with_variants(measure(self), [measure(v).influence for v in self.variants])

    def measure(self, gain: Gain) -> Statistic:
        return self.widened(lambda limited: limited._measure(gain))

    def _measure(self, gain: Gain) -> Statistic:
        cutoff = None if self.ranked is None else self.ranked.cutoff_influence(gain, self.allowed)
        may_treat = min(self.limits.budget, self.limits.capacity) > 0
        return gain.statistic(self.policy, cutoff, self.rule.learned and may_treat)

    @cached_property
    def profit(self) -> Statistic:
        return self.measure(self.rule.sample.profit)

    def at_random(self, gain: Gain) -> Statistic:
        """A random list of equal spend, which gives the arms in the same proportions."""
        mixture, fraction = self._random_list
        return replace(gain.statistic(mixture).scaled_by(fraction), learned=self.rule.learned)

    @property
    def random_policy(self) -> Floats:
        mixture, fraction = self._random_list
        return mixture * fraction.estimate

    @cached_property
    def _random_list(self) -> tuple[Floats, Statistic]:
        """A policy that treats all who may be, and the fraction of it that the same spend buys."""
        sample = self.rule.sample
        given = self.policy @ sample.size + 1e-300
        mixture = (given / given.sum())[:, None] * (
            1.0 if sample.eligible is None else sample.eligible
        )
        gain = spend if (spend := sample.spend).statistic(mixture).estimate > 0 else sample.treated
        whole = gain.statistic(mixture)
        return mixture, self._measure(gain).over(whole) if whole.estimate > 0 else whole


def policy_statistics(rule: Rule, limits: Limits) -> dict[str, Statistic]:
    """The rule under limits, beside a random list of equal spend."""
    sample, limited = rule.sample, Limited.of(rule, limits)
    outcomes = sample.outcomes
    statistics = {
        "share": limited.measure(sample.treated),
        "profit": limited.profit,
        "spend": limited.measure(sample.spend),
        "extra_outcomes": limited.measure(outcomes),
        "random_profit": limited.at_random(sample.profit),
        "random_extra_outcomes": limited.at_random(outcomes),
    }
    return statistics | {"profit_over_random": limited.profit - statistics["random_profit"]}


def chosen_cutoff(rule: Rule) -> tuple[Statistic, Floats]:
    """Profit when each part of the rows takes the share that was best on the parts before it.

    The parts are the rule's folds, or else random. The first only chooses. Also returns the
    later parts' shares.
    """
    if len(rule.ranking.parts) < 2:
        rule = replace(rule, fold=rule.sample.sampling.blocks % _PARTS)
    sample, ranking = rule.sample, rule.ranking
    so_far = np.cumsum(ranking.curves(rule.profit.per_row, GRID), axis=0)
    shares = GRID[so_far[:-1].argmax(axis=1)]
    total = rule.widened(lambda variant: variant.ranking.top(variant.profit, np.r_[0.0, shares]))
    return total.over(sample.sampling.mean((ranking.part_of_row > 0).astype(float))), shares
