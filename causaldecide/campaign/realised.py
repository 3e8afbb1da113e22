"""What a list earned: its treated rows against those held out, with intervals for rare outcomes.

Each side's total gets a score interval, whose events are sized from both sides, since a small
hold-out may have seen few or none. The two are combined as in Newcombe's interval.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from causaldecide.campaign.delivered import FEWEST_UNITS, Delivered
from causaldecide.core.arrays import Bools, Floats, group_sums
from causaldecide.core.words import Interval
from causaldecide.inference.intervals import INTERVAL_COLUMNS, Errors, Events
from causaldecide.inference.leverage import Leverage


def realised(rows: Delivered, level: float) -> pd.DataFrame:
    """A line per quantity, for the whole list (``arm`` is None) and for each of several arms."""
    everyone = np.ones(len(rows.y), dtype=bool)
    arms = {own: rows.arm == a for a, own in enumerate(rows.labels or [])}
    several = len(arms) > 1
    # The arms add up to the whole, unless one has too few rows held out to be measured alone.
    apart = several and all(_enough(rows, own) for own in arms.values())
    lines = list(_lines(rows, None, list(arms.values()) if apart else [everyone], level))
    for label in sorted(arms, key=str) if several else []:
        lines += _lines(rows, label, [arms[label]], level)
    table = pd.DataFrame(
        lines, columns=["arm", "quantity", *INTERVAL_COLUMNS, "treated", "held_out"]
    )
    return table.assign(arm=pd.Series([line["arm"] for line in lines], dtype=object))


def _enough(rows: Delivered, group: Bools) -> bool:
    sides = (group & rows.treat, group & ~rows.treat)
    return min(len(np.unique(rows.unit[own])) for own in sides) >= FEWEST_UNITS


def _lines(rows: Delivered, label: Any, groups: list[Bools], level: float) -> Iterator[Any]:
    within, value, cost = np.any(groups, axis=0), rows.payoff.value, rows.payoff.cost
    treated, held = within & rows.treat, within & ~rows.treat
    shared = {"arm": label, "treated": int(treated.sum()), "held_out": int(held.sum())}

    def of_row(by_arm: Floats) -> Floats:
        return np.broadcast_to(by_arm, (len(by_arm), len(within)))[
            rows.arm + 1, np.arange(len(within))
        ]

    if all(_enough(rows, own) for own in groups):
        fixed = of_row(value.fixed) - value.fixed[0]
        worth = of_row(value.per_outcome), np.broadcast_to(value.per_outcome[0], len(within))
        ones = (np.ones(len(within)),) * 2
        for name, whom, exact, each in (
            ("profit", treated, fixed, worth),
            ("extra_outcomes", treated, 0 * fixed, ones),
            ("holdout_cost", held, fixed, worth),
        ):
            found = _difference(rows, groups, whom, each, exact[whom].sum(), level)
            yield shared | {"quantity": name} | found
    spent = float((of_row(cost.fixed) + of_row(cost.per_outcome) * rows.y)[treated].sum())
    yield shared | {"quantity": "spend", **dict.fromkeys(INTERVAL_COLUMNS, spent), "std_error": 0.0}


def _difference(
    rows: Delivered, groups: list[Bools], whom: Bools, each: Any, exact: float, level: float
) -> Interval:
    """What treating adds for the rows ``whom``, all of which are treated or all held out.

    ``each`` is an outcome's worth with and without treatment.
    """
    odds = rows.chance / (1 - rows.chance)
    weights = np.where(rows.treat, 1 / odds, 1) * (odds if rows.treat[whom][0] else 1)
    estimate, variance, down, up = exact, 0.0, 0.0, 0.0
    for sign, side, worth in ((1, rows.treat, each[0]), (-1, ~rows.treat, each[1])):
        scaled, centred, total = np.zeros(len(side)), np.zeros(len(side)), 0.0
        for group in groups:
            own, values = group & side, sign * worth * rows.y
            scaled[own] = weights[own] * np.count_nonzero(group & whom) / weights[own].sum()
            total += scaled[own] @ values[own]
            for part in (own, group & ~side):
                centred[part] = values[part] - np.average(values[part], weights=weights[part])
        spread, below, above = _reach(rows, centred, scaled, worth, level)
        estimate, variance = estimate + total, variance + spread
        down, up = np.hypot(down, below), np.hypot(up, above)
    found = (estimate, np.sqrt(variance), estimate - down, estimate + up)
    return dict(zip(INTERVAL_COLUMNS, map(float, found), strict=True))


def _reach(
    rows: Delivered, centred: Floats, weights: Floats, worth: Floats, level: float
) -> tuple[float, float, float]:
    """The variance of one side's weighted total, and how far its interval reaches down and up.

    ``centred`` covers both sides, and ``weights`` is 0 off this one.
    """
    side = weights > 0
    unit = pd.factorize(rows.unit[side])[0]
    leverage = Leverage.of(weights[side] / weights.sum(), unit)
    variance = group_sums(unit, (weights * centred)[side]) ** 2 @ leverage.inflation
    size = weights @ weights / weights.sum()
    events = Events.among(size * group_sums(rows.unit, centred))
    if not centred.any():
        events = Events(0.0, (size * np.abs(worth).max()) ** 2)
    errors = Errors(variance, float(events.skew > 0), events)
    low, high = errors.around(0.0, stdtrit(leverage.degrees, 0.5 + level / 2))
    return float(variance), -float(low), float(high)
