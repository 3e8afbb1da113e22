"""The spend curve: held-out profit against the budget per row, for any number of arms."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from causaldecide.core.arrays import Floats
from causaldecide.decision.resources import policy_of
from causaldecide.decision.steps import Steps
from causaldecide.evaluation.policies import RankedSteps, rows_by_fold
from causaldecide.evaluation.rules import Rule
from causaldecide.evaluation.tables import check_points, curve_columns
from causaldecide.inference.curves import GRID, Curve
from causaldecide.inference.gains import Gain

# Free arms cost a trace, and a budget of 0 must still buy them.
_TRACE = 1e-11


def spend_table(rules: list[Rule], spends: ArrayLike | None) -> pd.DataFrame:
    """By default the spends run from 0 to the most that any rule would use."""
    grid = GRID * max((steps.use * steps.worthwhile).max() for steps in map(_ranked_steps, rules))
    at = grid if spends is None else check_points("spends", spends, np.inf)
    tables = []
    for rule in rules:
        curve = whole = rule.widened_curve(partial(_curve, spends=grid))
        if spends is not None:
            curve = rule.widened_curve(partial(_curve, spends=np.unique(at)))
        columns = curve_columns(curve, whole, at, "profit")
        tables.append(pd.DataFrame({**rule.names, "spend": at, **columns}))
    return pd.concat(tables, ignore_index=True)


def _ranked_steps(rule: Rule) -> RankedSteps:
    scores, spend = rule.scores(), rule.spend()
    make = Steps.to_best_arm if rule.walks else Steps.along_hull
    return RankedSteps.of(
        rule, [make(scores[:, rows], spend[:, rows]) for rows in rows_by_fold(rule)]
    )


def _gain_by_step(rule: Rule, ranked: RankedSteps) -> Gain:
    """Steps take the place of rows. A row's steps form a cluster, whose first bears its weight."""
    profit, steps, rows = rule.sample.profit, ranked.steps, ranked.steps.row
    sampling, scores, arms = profit.sampling, profit.cumulants, len(profit.weighted)
    clusters = rows if sampling.clusters is None else sampling.clusters[rows]
    weights = sampling.weights[rows] * (steps.start == 0)
    return Gain(
        ranked.gains(profit),
        replace(sampling, weights=weights, clusters=clusters, people=1.0),
        groups=None if profit.groups is None else profit.groups[rows],
        # A step takes up one arm and gives up another.
        chosen=policy_of(steps.end, arms).astype(np.int8) - policy_of(steps.start, arms),
        inherited=replace(scores, unseen=None if scores.unseen is None else scores.unseen[:, rows]),
    )


def _curve(rule: Rule, spends: Floats) -> Curve:
    ranked = _ranked_steps(rule)
    gain, free = _gain_by_step(rule, ranked), ranked.steps.use.min() < _TRACE * ranked.use.max()
    shares = spends / ranked.use[:, None] + _TRACE * free
    return Curve.of(ranked.ranking, gain, spends, shares, ranked.worthwhile)
