"""The summary, curve and comparison tables of an `Evaluation`."""

from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from causaldecide.core.arrays import Floats
from causaldecide.core.errors import InputError, listing
from causaldecide.core.words import Interval
from causaldecide.decision.limits import Limits
from causaldecide.evaluation.arms import rivals
from causaldecide.evaluation.policies import Limited
from causaldecide.evaluation.rules import Rule
from causaldecide.inference.curves import GRID, Curve
from causaldecide.inference.gains import Gain
from causaldecide.inference.intervals import as_interval

METRICS = ("ap", "ap_over_random", "mp", "mp_share", "policy_profit", "qini")
# A curve's memory grows with the square of its points.
MAX_POINTS = 2001
# Of two rules, by label: the metric, and the interval for the first less the second.
Difference = tuple[str, str, str, Interval]


def summary_rows(rule: Rule) -> list[dict[str, object]]:
    curve, (height, share) = rule.curve, rule.peak
    low, high = curve.maximum_interval()
    near, redrawn = curve.points[curve.near_best], curve.redrawn()
    # The true best share may lie anywhere short of the first grid point that was ruled out.
    first, last = max(near[0] - GRID[1] / 2, 0), min(near[-1] + GRID[1] / 2, 1)
    maxima = {
        "mp": as_interval(height, redrawn.max(axis=0).std(), min(low, height), max(high, height)),
        "mp_share": as_interval(share, curve.points[redrawn.argmax(axis=0)].std(), first, last),
    }
    interval = rule.sample.sampling.interval
    return [
        {**rule.names, "metric": metric, **(maxima.get(metric) or interval(rule.statistic(metric)))}
        for metric in METRICS
    ]


def check_points(name: str, points: ArrayLike | None, most: float = 1.0) -> Floats:
    """Where a curve is to be read; by default, shares in steps of 0.01."""
    if points is None:
        return GRID
    at = pd.to_numeric(pd.Series(np.atleast_1d(points)), errors="coerce").to_numpy(np.float64)
    if not (0 < len(at) <= MAX_POINTS and (np.isfinite(at) & (at >= 0) & (at <= most)).all()):
        allowed = f"between 0 and {most:g}" if np.isfinite(most) else "of at least 0"
        raise InputError(
            f"{name} must be 1 to {MAX_POINTS:,} numbers {allowed}; "
            f"found {listing(np.atleast_1d(points), 4)}.",
            argument=name,
        )
    return at


def curve_columns(curve: Curve, whole: Curve, points: Floats, value: str) -> dict[str, Floats]:
    """A curve at some of its points, with the band that holds along the ``whole`` of it."""
    low, high = curve.bounds(curve.sampling.critical)
    band_low, band_high = curve.bounds(whole.band_critical)
    columns = {value: curve.profit, "std_error": np.sqrt(curve.cumulants.variance)}
    columns |= {"conf_low": low, "conf_high": high, "band_low": band_low, "band_high": band_high}
    at = np.searchsorted(curve.points, points)
    return {name: values[at] for name, values in columns.items()}


def curve_table(rule: Rule, gain: Gain, shares: Floats, value: str) -> pd.DataFrame:
    whole = rule.curve if gain is rule.sample.profit else rule.curve_of(gain, GRID)
    on_grid = np.isin(shares, whole.points).all()
    curve = whole if on_grid else rule.curve_of(gain, np.unique(shares))
    return pd.DataFrame(
        {**rule.names, "share": shares, **curve_columns(curve, whole, shares, value)}
    )


def comparison_table(rules: list[Rule], limits: Limits) -> pd.DataFrame:
    """Under limits only ``policy_profit`` is compared, since the other metrics ignore them."""
    rows: list[Difference] = []
    for metric in (
        ["policy_profit"] if limits else ["ap", "ap_over_random", "policy_profit", "qini"]
    ):
        rows += _differences(rules, metric, limits)
        if metric == "policy_profit":
            rows += [
                (r.label, name, metric, lead) for r in rules for name, lead in rivals(r, limits)
            ]
    if not limits:
        rows += [(a.label, b.label, "mp", _maximum_difference(a, b)) for a, b in _pairs(rules)]
    table = pd.DataFrame({"first": a, "second": b, "metric": m, **lead} for a, b, m, lead in rows)
    order = np.argsort(pd.factorize(table["first"] + "\0" + table["second"])[0], kind="stable")
    return table.iloc[order].reset_index(drop=True)


def _differences(rules: list[Rule], metric: str, limits: Limits) -> list[Difference]:
    by_id = {id(r): Limited.of(r, limits).profit if limits else r.statistic(metric) for r in rules}
    rows = []
    for first, second in _pairs(rules):
        same = not limits and first.ranks_like(second) and (first.treat == second.treat).all()
        difference = by_id[id(first)] - by_id[id(second)]
        interval = as_interval(0, 0, 0, 0) if same else first.sample.sampling.interval(difference)
        rows.append((first.label, second.label, metric, interval))
    return rows


def _pairs(rules: list[Rule]) -> list[tuple[Rule, Rule]]:
    """Rankers within a learner, ECP first; learners under one ranker; all against own rules."""
    return [
        (b, a) if a.learner == b.learner and b.ranker == "ecp" else (a, b)
        for a, b in combinations(rules, 2)
        if a.learner == b.learner or a.ranker == b.ranker or not b.learned
    ]


def _maximum_difference(first: Rule, second: Rule) -> Interval:
    if first.ranks_like(second):
        return as_interval(0, 0, 0, 0)
    one, other, difference = first.curve, second.curve, first.peak[0] - second.peak[0]
    spread = (one.redrawn().max(axis=0) - other.redrawn().max(axis=0)).std()
    low, high = difference - one.maximum_margin(other), difference + other.maximum_margin(one)
    return as_interval(difference, spread, low, high)
