"""Rules under a capacity or a budget, and at a cut-off chosen on other rows."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from causaldecide.core.arrays import Floats
from causaldecide.decision.allocation import priority, shadow_prices
from causaldecide.evaluation.rules import Rule
from causaldecide.inference.curves import GRID
from causaldecide.inference.gains import Gain
from causaldecide.inference.intervals import Statistic
from causaldecide.inference.ranking import Ranking

_PARTS = 5


def policy_statistics(rule: Rule, share: float, budget_per_row: float) -> dict[str, Statistic]:
    """The constrained rule, beside a random list of equal spend. Limits may be infinite."""
    sample = rule.sample
    measure = _constrained(rule, share, budget_per_row)
    spend, outcomes = sample.spend, sample.outcomes
    found = {
        "share": measure(Gain(sample.size, sample.sampling)),
        "profit": measure(sample.profit),
        "spend": measure(spend),
        "extra_outcomes": measure(outcomes),
    }
    whole_spend = spend.statistic(1.0)
    fraction = found["spend"].over(whole_spend) if whole_spend.estimate > 0 else found["share"]
    for name, gain in (("profit", sample.profit), ("extra_outcomes", outcomes)):
        random = gain.statistic(1.0).scaled_by(fraction)
        found[f"random_{name}"] = replace(random, learned=rule.learned)
    return found | {"profit_over_random": found["profit"] - found["random_profit"]}


def _constrained(rule: Rule, share: float, budget: float) -> Callable[[Gain], Statistic]:
    """Each fold is given the limits, and its cut-off comes from its scores, not its outcomes."""
    sample, score = rule.sample, rule.score()
    if np.isinf(share) and np.isinf(budget):
        return lambda gain: gain.statistic(rule.treat.astype(np.float64), learned=rule.learned)
    weights, places = sample.sampling.weights, sample.size
    spend = sample.by_unit(np.broadcast_to(sample.values.spend(rule.p11), len(sample)))
    # A unit's totals are spread over its rows in proportion to their places.
    per_place = (weights / sample.by_unit(np.ones(len(sample)))).sum()
    spend = spend * places * per_place
    spend = np.maximum(spend, 1e-12 * (spend.mean() or 1.0))
    fold = np.zeros(len(sample), dtype=np.int8) if rule.fold is None else rule.fold
    order, use = np.where(score > 0, score, -np.inf), np.empty(len(sample))
    limits = []
    for k in np.unique(fold):
        rows = np.flatnonzero(fold == k)
        most, money = share * places[rows].sum(), budget * weights[rows].sum()
        if rule.ranker == "ecp" and np.isfinite(budget):
            items = score[rows] * places[rows] * per_place, spend[rows], places[rows]
            found = priority(*items, shadow_prices(*items, most, money))
            # Rounded, so that the rows of a unit, or of a tie, stay tied.
            order[rows] = found.astype(np.float32)
        ranked = rows[np.argsort(-order[rows])]
        by_money = np.searchsorted(np.cumsum(spend[ranked]), money)
        tighter = by_money < np.searchsorted(np.cumsum(places[ranked]), most)
        use[rows] = spend[rows] if tighter else places[rows]
        limits.append((money if tighter else most) / use[rows].sum())
    ranking = Ranking.of(order, use, fold)
    wanted = [
        part.edges[-2] if np.isneginf(order[fold == k]).any() else 1.0
        for part, k in zip(ranking.parts, np.unique(fold), strict=True)
    ]
    shares, binding = np.minimum(limits, wanted), np.less(limits, wanted)
    learned = rule.learned and min(share, budget) > 0
    return lambda gain: ranking.top(gain, shares, binding, learned)


def chosen_cutoff(rule: Rule) -> tuple[Statistic, Floats]:
    """Profit when each part of the rows takes the share that was best on the parts before it.

    The parts are the rule's folds, or else random. The first only chooses. Also returns the
    later parts' shares.
    """
    sample, ranking = rule.sample, rule.ranking
    if len(ranking.parts) < 2:
        ranking = Ranking.of(rule.score(), sample.size, sample.sampling.blocks % _PARTS)
    found: Any = zip(ranking.parts, ranking.cumulatives(sample.profit.weighted), strict=True)
    so_far = np.cumsum([np.interp(GRID, part.edges, own) for part, own in found], axis=0)
    shares = GRID[so_far[:-1].argmax(axis=1)]
    total = ranking.top(sample.profit, np.r_[0.0, shares])
    later = Gain(sample.sampling.weights, sample.sampling).statistic(
        1.0 * (ranking.part_of_row > 0)
    )
    return total.over(later), shares
