"""What a list earned: its treated rows against those held out, with intervals for rare outcomes.

Each side's total gets a score interval, whose events are sized from both sides, since a small
hold-out may have seen few or none. The two are combined as in Newcombe's interval.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from causaldecide.campaign.delivered import FEWEST_UNITS, Delivered
from causaldecide.core.arrays import Bools, Floats, group_sums
from causaldecide.core.types import Label
from causaldecide.core.words import Interval
from causaldecide.data.family import Family
from causaldecide.inference.cumulants import Cumulants
from causaldecide.inference.intervals import (
    INTERVAL_COLUMNS,
    as_interval,
    t_quantile,
    wilson_interval,
)
from causaldecide.inference.leverage import Leverage


@dataclass(frozen=True)
class _Valued:
    """What each row's ``outcomes`` are worth with treatment and without, and the most that one
    unit of outcome is. Treating a row adds ``fixed`` whatever happens."""

    outcomes: Floats
    largest_worth: Floats
    fixed: Floats
    long_tailed: bool


def realised(rows: Delivered, level: float) -> pd.DataFrame:
    """A line per quantity, for the whole list (``arm`` is None) and for each of several arms."""
    arms = {label: rows.arm == a for a, label in enumerate(rows.labels or [])}
    arms = arms if len(arms) > 1 else {}
    # The arms add up to the whole, unless one has too few rows held out to be measured alone.
    apart = all(_enough(rows, group) for group in arms.values())
    whole = list(arms.values()) if arms and apart else [np.ones(len(rows.y), dtype=bool)]
    lines = list(_lines(rows, None, whole, level))
    for label in sorted(arms, key=str):
        lines += _lines(rows, label, [arms[label]], level)
    table = pd.DataFrame(
        lines, columns=["arm", "quantity", *INTERVAL_COLUMNS, "treated", "held_out"]
    )
    return table.assign(arm=pd.Series([line["arm"] for line in lines], dtype=object))


def _enough(rows: Delivered, group: Bools) -> bool:
    sides = (group & rows.treat, group & ~rows.treat)
    return min(len(np.unique(rows.unit[side])) for side in sides) >= FEWEST_UNITS


def _both_ways(rows: Delivered, by_arm: Floats) -> Floats:
    """Each row's value under the arm that it was chosen for, and under the control."""
    count = len(rows.y)
    by_arm = np.broadcast_to(by_arm, (len(by_arm), count))
    return np.array([by_arm[rows.arm + 1, np.arange(count)], by_arm[0]])


def _profit(rows: Delivered) -> _Valued:
    lines = [(rows.y, rows.payoff.value)]
    lines += [(rows.side[name], line) for name, line in rows.payoff.side.items()]
    worths = np.array([_both_ways(rows, line.per_outcome) for _, line in lines])
    outcomes = np.array([y for y, _ in lines])
    with_treatment, without = _both_ways(rows, rows.payoff.value.fixed)
    return _Valued(
        (worths * outcomes[:, None]).sum(axis=0),
        np.abs(worths).max(axis=(0, 2)),
        with_treatment - without,
        any(Family.of(y).long_tailed for y in outcomes),
    )


def _lines(
    rows: Delivered, label: Label, groups: list[Bools], level: float
) -> Iterator[dict[str, object]]:
    within, y = np.any(groups, axis=0), rows.y
    treated, held = within & rows.treat, within & ~rows.treat
    shared = {"arm": label, "treated": int(treated.sum()), "held_out": int(held.sum())}
    if all(_enough(rows, group) for group in groups):
        profit = _profit(rows)
        outcomes = _Valued(np.array([y, y]), np.ones(2), 0 * y, Family.of(y).long_tailed)
        for name, whom, valued in (
            ("profit", treated, profit),
            ("extra_outcomes", treated, outcomes),
            ("holdout_cost", held, profit),
        ):
            yield {**shared, "quantity": name, **_difference(rows, groups, whom, valued, level)}
    cost = rows.payoff.cost
    spend = (_both_ways(rows, cost.fixed) + _both_ways(rows, cost.per_outcome) * y)[0][
        treated
    ].sum()
    yield {**shared, "quantity": "spend", **as_interval(spend, 0, spend, spend)}


def _difference(
    rows: Delivered, groups: list[Bools], whom: Bools, valued: _Valued, level: float
) -> Interval:
    """What treating adds for the rows ``whom``, all of which are treated or all held out."""
    odds = rows.chance / (1 - rows.chance)
    weights = np.where(rows.treat, 1 / odds, 1) * (odds if rows.treat[whom][0] else 1)
    sides = zip(
        (1, -1), (rows.treat, ~rows.treat), valued.outcomes, valued.largest_worth, strict=True
    )
    estimate, errors = valued.fixed[whom].sum(), []
    for sign, side, outcomes, largest_worth in sides:
        scaled, centred, values = np.zeros(len(side)), np.zeros(len(side)), sign * outcomes
        for group in groups:
            seen = group & side
            scaled[seen] = weights[seen] * np.count_nonzero(group & whom) / weights[seen].sum()
            for part in (seen, group & ~side):
                centred[part] = values[part] - np.average(values[part], weights=weights[part])
        estimate += scaled @ values
        cumulants, degrees = _cumulants(rows, centred, scaled, largest_worth)
        error = wilson_interval(0.0, cumulants, t_quantile(degrees, level), valued.long_tailed)
        errors.append([error[name] for name in INTERVAL_COLUMNS[1:]])
    std_error, below, above = np.linalg.norm(errors, axis=0)
    return as_interval(estimate, std_error, estimate - below, estimate + above)


def _cumulants(
    rows: Delivered, centred: Floats, weights: Floats, largest_worth: float
) -> tuple[Cumulants, float]:
    """Of one side's weighted total, with its degrees of freedom.

    ``centred`` covers both sides, and ``weights`` is 0 off this one.
    """
    side = weights > 0
    unit = pd.factorize(rows.unit[side])[0]
    leverage = Leverage.of(weights[side] / weights.sum(), unit)
    variance = group_sums(unit, (weights * centred)[side]) ** 2 @ leverage.inflation
    usual_weight = weights @ weights / weights.sum()
    events = Cumulants.of(usual_weight * group_sums(rows.unit, centred))
    if not centred.any():  # No event was seen, so allow for one.
        events = Cumulants(0.0, fourth_ratio=(usual_weight * largest_worth) ** 2)
    rising = float(events.third_ratio > 0)
    return replace(events, variance=variance, upper_share=rising), leverage.degrees
