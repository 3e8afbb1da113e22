"""The summary, curve and comparison tables of an `Evaluation`."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from causaldecide.core.arrays import Floats
from causaldecide.core.errors import InputError, listing
from causaldecide.evaluation.rules import Rule
from causaldecide.inference.curves import GRID, Curve
from causaldecide.inference.gains import Gain
from causaldecide.inference.intervals import INTERVAL_COLUMNS

METRICS = ("ap", "ap_over_random", "mp", "mp_share", "policy_profit", "qini")
MAX_SHARES = 2001


def _row(*values: Any) -> dict[str, float]:
    return dict(zip(INTERVAL_COLUMNS, map(float, values), strict=True))


def summary_rows(rule: Rule) -> list[dict[str, Any]]:
    curve, (height, share) = rule.curve, rule.peak
    low, high = curve.maximum_interval()
    near, redrawn = curve.shares[curve.near_best], curve.redrawn()
    # The true best share may lie anywhere short of the first grid point that was ruled out.
    first, last = max(near[0] - GRID[1] / 2, 0), min(near[-1] + GRID[1] / 2, 1)
    found = {
        "mp": _row(height, redrawn.max(axis=0).std(), min(low, height), max(high, height)),
        "mp_share": _row(share, curve.shares[redrawn.argmax(axis=0)].std(), first, last),
    }
    interval = rule.sample.sampling.interval
    return [
        rule.names | {"metric": metric} | (found.get(metric) or interval(rule.statistic(metric)))
        for metric in METRICS
    ]


def check_shares(shares: Any) -> Floats:
    if shares is None:
        return GRID
    found = pd.to_numeric(pd.Series(np.atleast_1d(shares)), errors="coerce").to_numpy(np.float64)
    if not 0 < len(found) <= MAX_SHARES or not ((found >= 0) & (found <= 1)).all():
        raise InputError(
            f"shares must be 1 to {MAX_SHARES:,} numbers between 0 and 1; "
            f"found {listing(np.atleast_1d(shares), 4)}."
        )
    return found


def curve_table(rule: Rule, gain: Gain, shares: Floats, value: str) -> pd.DataFrame:
    whole = rule.curve if gain is rule.sample.profit else Curve.of(rule.ranking, gain, GRID)
    on_grid = np.isin(shares, whole.shares).all()
    curve = whole if on_grid else Curve.of(rule.ranking, gain, np.unique(shares))
    (low, high), (band_low, band_high) = map(curve.interval, (gain.sampling.z, whole.band_z))
    columns = {value: curve.profit, "std_error": np.sqrt(curve.errors.variance)}
    columns |= {"conf_low": low, "conf_high": high, "band_low": band_low, "band_high": band_high}
    at = np.searchsorted(curve.shares, shares)
    return pd.DataFrame(rule.names | {"share": shares} | {k: v[at] for k, v in columns.items()})


def comparison_table(rules: list[Rule]) -> pd.DataFrame:
    sample, pairs = rules[0].sample, _pairs(rules)
    interval, rows = sample.sampling.interval, []

    def add(first: Rule, second: str, metric: str, found: dict[str, float]) -> None:
        rows.append({"first": first.label, "second": second, "metric": metric} | found)

    for metric in ("ap", "ap_over_random", "policy_profit", "qini"):
        found = {id(rule): rule.statistic(metric) for rule in rules}
        for first, second in pairs:
            same = first.ranking.same_as(second.ranking) and (first.treat == second.treat).all()
            difference = (
                _row(0, 0, 0, 0) if same else interval(found[id(first)] - found[id(second)])
            )
            add(first, second.label, metric, difference)
        if metric == "policy_profit":
            everyone = sample.profit.statistic(1.0)
            for rule in rules:
                add(rule, "treat_all", metric, interval(found[id(rule)] - everyone))
                add(rule, "treat_none", metric, interval(found[id(rule)]))
    for first, second in pairs:
        add(first, second.label, "mp", _maximum_difference(first, second))
    table = pd.DataFrame(rows)
    order = np.argsort(pd.factorize(table["first"] + "\0" + table["second"])[0], kind="stable")
    return table.iloc[order].reset_index(drop=True)


def _pairs(rules: list[Rule]) -> list[tuple[Rule, Rule]]:
    """Rankers within a learner, ECP first; learners under one ranker; all against own rules."""
    return [
        (b, a) if a.learner == b.learner and b.ranker == "ecp" else (a, b)
        for a, b in combinations(rules, 2)
        if a.learner == b.learner or a.ranker == b.ranker or not b.learned
    ]


def _maximum_difference(first: Rule, second: Rule) -> dict[str, float]:
    if first.ranking.same_as(second.ranking):
        return _row(0, 0, 0, 0)
    one, other, difference = first.curve, second.curve, first.peak[0] - second.peak[0]
    spread = (one.redrawn().max(axis=0) - other.redrawn().max(axis=0)).std()
    low, high = difference - one.maximum_margin(other), difference + other.maximum_margin(one)
    return _row(difference, spread, low, high)
