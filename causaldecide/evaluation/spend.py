"""The spend curve: held-out profit against the budget per row, for any number of arms."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from causaldecide.core.arrays import Floats
from causaldecide.decision.steps import Steps
from causaldecide.evaluation.policies import RankedSteps, rows_by_fold
from causaldecide.evaluation.rules import Rule
from causaldecide.evaluation.tables import check_points, curve_columns
from causaldecide.inference.curves import GRID, Curve
from causaldecide.inference.gains import Gain

# Free arms cost a trace, and a budget of 0 must still buy them.
_TRACE = 1e-11


def spend_table(rules: list[Rule], spends: Any) -> pd.DataFrame:
    """By default the spends run from 0 to the most that any rule would use."""
    grid = GRID * max((own.use * own.worthwhile).max() for own in map(_ranked_steps, rules))
    at = grid if spends is None else check_points("spends", spends, np.inf)
    tables = []
    for rule in rules:
        whole = rule.widened_curve(partial(_curve, spends=grid))
        curve = (
            whole if spends is None else rule.widened_curve(partial(_curve, spends=np.unique(at)))
        )
        tables.append(
            pd.DataFrame(rule.names | {"spend": at} | curve_columns(curve, whole, at, "profit"))
        )
    return pd.concat(tables, ignore_index=True)


def _ranked_steps(rule: Rule) -> RankedSteps:
    scores, spend = rule.scores(), rule.spend()
    make = Steps.along_hull if rule.ranker == "ecp" else Steps.to_best_arm
    return RankedSteps.of(
        rule, [make(scores[:, rows], spend[:, rows]) for rows in rows_by_fold(rule)]
    )


def _gain_by_step(rule: Rule, ranked: RankedSteps) -> Gain:
    """Steps take the place of rows. A row's steps form a cluster, whose first bears its weight."""
    profit, rows, first = rule.sample.profit, ranked.steps.row, ranked.steps.start == 0
    sampling = profit.sampling
    clusters = rows if sampling.clusters is None else sampling.clusters[rows]
    by_step = replace(sampling, weights=sampling.weights[rows] * first, clusters=clusters)
    unseen = None if profit.unseen is None else profit.unseen[ranked.steps.end - 1, rows][None]
    groups = None if profit.groups is None else profit.groups[rows]
    return Gain(ranked.gains(profit), by_step, unseen, groups, source=profit)


def _curve(rule: Rule, spends: Floats) -> Curve:
    ranked = _ranked_steps(rule)
    gain = _gain_by_step(rule, ranked)
    shares = spends / ranked.use[:, None] + _TRACE * (
        ranked.steps.use.min() < _TRACE * ranked.use.max()
    )
    return Curve.of(ranked.ranking, gain, spends, shares, ranked.worthwhile)
