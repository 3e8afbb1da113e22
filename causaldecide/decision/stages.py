"""The three stages of making a list: score the rows, settle who gets what, and write the table.

Only `settle` needs all rows at once, and it takes a few numbers for each. So a file too large for
memory can go through the other two in parts, with the same result.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from causaldecide.core.arrays import Bools, Floats, Ints, z_value
from causaldecide.core.errors import InputError, check_choice, check_level, listing, warn
from causaldecide.core.spelling import argument, call
from causaldecide.core.types import ColumnName, Label, RandomState
from causaldecide.data.columns import label
from causaldecide.decision.estimates import Estimates, error_columns
from causaldecide.decision.holdout import check_holdout, fingerprint, hold_out
from causaldecide.decision.limits import Capacity, Limits
from causaldecide.decision.lists import Eligible, choose, for_everyone, read_eligible
from causaldecide.decision.payoff import Payoff
from causaldecide.decision.rankers import RANKERS, ranker_scores, unit_totals
from causaldecide.decision.steps import best_arm

ACTIONS = ("target", "treat_all", "treat_none")


@dataclass(frozen=True, kw_only=True)
class Options:
    """The arguments of `causaldecide.decide`, which describes them."""

    ranker: str = "ecp"
    capacity: Capacity = None
    budget: float | None = None
    allocation: str = "optimal"
    cautious: bool = False
    unit: ColumnName = None
    eligible: Eligible = None
    action: str = "target"
    arm: Label = None
    control: Label = None
    level: float = 0.95
    holdout: float = 0.0
    random_state: RandomState = 0

    def __post_init__(self) -> None:
        check_choice("ranker", self.ranker, RANKERS)
        check_choice("allocation", self.allocation, ("optimal", "paper"))
        check_choice("action", self.action, ACTIONS)
        check_level(self.level)
        check_holdout(self.holdout)

    @property
    def walks(self) -> bool:
        return self.ranker != "ecp" or self.allocation == "paper" or self.action != "target"


@dataclass(frozen=True)
class Part:
    """Consecutive rows, the first of which is number ``start`` in its file.

    ``rows`` holds any eligibility. Arrays have axes (treated arm, row).
    """

    estimates: Estimates
    payoff: Payoff
    rows: pd.DataFrame
    start: int = 0

    @property
    def span(self) -> slice:
        return slice(self.start, self.start + len(self.rows))

    @cached_property
    def ecp(self) -> Floats:
        return self.payoff.ecp(self.estimates.means)

    @cached_property
    def spend(self) -> Floats:
        return self.payoff.spend(self.estimates.means)

    @cached_property
    def se(self) -> Floats | None:
        return self.payoff.ecp_se(self.estimates.means)


def score(part: Part, options: Options) -> tuple[dict[str, Floats], int]:
    """What `settle` needs to know of each row, and the part's share of the file's fingerprint."""
    estimates, ranker = part.estimates, options.ranker
    scores = part.ecp if ranker == "ecp" else ranker_scores(ranker, part.payoff, estimates.means)
    eligible = read_eligible(options.eligible, part.rows, estimates.labels)
    numbers = {"score": _where_allowed(scores, eligible), "spend": part.spend}
    if options.unit is not None:
        numbers["ecp"] = part.ecp
    if options.cautious:
        if part.se is None:
            raise _no_intervals(estimates)
        numbers["low"] = part.ecp - z_value(options.level) * part.se
    return numbers, _file(part) if options.holdout else 0


@dataclass(frozen=True)
class Settled:
    """``shown`` is the treated arm, counted from 0, that a row's line is about: the one chosen, or
    else its best. ``columns`` go into the table as they are."""

    shown: Ints
    columns: dict[str, Any]
    gap: float

    def take(self, rows: Ints | slice) -> Settled:
        columns = {name: values[rows] for name, values in self.columns.items()}
        return replace(self, shown=self.shown[rows], columns=columns)


def settle(
    numbers: dict[str, Floats],
    file: int,
    units: Ints | None,
    labels: list[Label] | None,
    options: Options,
) -> Settled:
    """Who gets what, from the results of `score` for all rows."""
    limits = Limits.of_list(options.budget, options.capacity, labels)
    # Errors of one unit's rows may be fully correlated, so their lower ends add up too.
    totals = {name: unit_totals(values, units) for name, values in numbers.items()}
    offered = _offered(totals["score"], labels, options)
    if options.cautious:
        offered = np.where(totals["low"] > 0, offered, -np.inf)
    spend = np.nan_to_num(totals["spend"]) if np.isnan(totals["spend"].sum()) else totals["spend"]
    arm, gap = choose(offered, limits.resources(spend), options.walks)

    columns: dict[str, Any] = {"rank": _ranks(totals["score"]), "treat": arm > 0}
    shown = np.where(arm > 0, arm - 1, best_arm(totals["score"]))
    if units is not None:
        columns["unit_ecp"] = of_arm(totals["ecp"], shown)
    if options.holdout:
        held = hold_out(arm > 0, options.holdout, options.random_state, file)
        columns |= {"treat": (arm > 0) & ~held, "holdout": held}
    settled = Settled(shown, columns, gap)
    return settled if units is None else settled.take(units)


def table_columns(part: Part, settled: Settled, options: Options) -> dict[str, Any]:
    """The decisions table of a part, given what was settled for its rows."""
    shown = settled.shown
    out: dict[str, Any] = {"ecp": of_arm(part.ecp, shown)}
    out |= {"expected_cost": of_arm(part.spend, shown)} | settled.columns
    if options.holdout:
        out["treat_probability"] = (out["treat"] | out["holdout"]) * (1 - options.holdout)
    if part.se is not None:
        se, z = of_arm(part.se, shown), z_value(options.level)
        out |= {"ecp_se": se, "ecp_low": out["ecp"] - z * se, "ecp_high": out["ecp"] + z * se}
    if len(part.ecp) > 1:
        out |= _arm_columns(part.estimates, options, part.ecp, shown, out["treat"])
    return out


def spending(part: Part, settled: Settled) -> Floats:
    """The expected spend on a part's rows, and the variance that the outcomes give it.

    An amount's spread is not among the estimates, so a spend that depends on it has no variance.
    """
    mean, rate = part.estimates.means.treated, part.payoff.cost.per_outcome[1:]
    spread = mean * (1 - mean) if part.estimates.family.binary else np.where(rate, np.nan, 0 * mean)
    by_arm, treat = (part.spend, rate**2 * spread), settled.columns["treat"]
    return np.array([of_arm(values, settled.shown)[treat].sum() for values in by_arm])


def allocation_totals(
    settled: Settled, spent: Floats, labels: list[Label] | None, level: float
) -> dict[str, Any]:
    """``spent`` sums `spending`. The spend's interval takes the estimates as right."""
    treat, spend = settled.columns["treat"], float(spent[0])
    spread = float(z_value(level) * np.sqrt(spent[1]))
    totals: dict[str, Any] = {
        "treated": int(treat.sum()),
        "expected_spend": spend,
        "spend_low": float(np.maximum(spend - spread, 0.0)),
        "spend_high": spend + spread,
        "gap": settled.gap,
    }
    if labels is not None and len(labels) > 1:
        counts = np.bincount(settled.shown[treat], minlength=len(labels)).tolist()
        totals["by_arm"] = dict(zip(labels, counts, strict=True))
    return totals


def of_arm(by_arm: Floats, arm: Ints) -> Floats:
    """Each row's value for its own treated arm. A sole arm's are not copied."""
    return by_arm[0] if len(by_arm) == 1 else by_arm[arm, np.arange(len(arm))]


def _where_allowed(scores: Floats, eligible: Bools | None) -> Floats:
    """-inf where a row has no estimate for an arm, or may not have it."""
    absent = np.isnan(scores)
    if unscored := absent.all(axis=0).sum():
        warn(
            f"{unscored:,} of {scores.shape[1]:,} rows have no estimates, and are not treated. For "
            f"a list that covers every row, fit the learner and use {call('predict', 'frame')}."
        )
    return np.where(absent if eligible is None else absent | ~eligible, -np.inf, scores)


def _offered(scores: Floats, labels: list[Label] | None, options: Options) -> Floats:
    """The scores as the action sees them: those above 0 are worth giving."""
    if options.action == "target":
        return scores
    if options.action == "treat_none":
        return np.full(scores.shape, -np.inf)
    if len(scores) == 1:
        return for_everyone(scores, 0)
    keys = list(map(label, labels or ()))
    if label(options.arm) not in keys or options.arm is None:
        raise InputError(
            f"To treat everyone, name one of {listing(labels or (), 20)} in {argument('arm')}.",
            argument="arm",
        )
    return for_everyone(scores, keys.index(label(options.arm)))


def _no_intervals(estimates: Estimates) -> InputError:
    needed = " and ".join(error_columns(estimates.family)[:2])
    return InputError(
        f"{argument('cautious', True)} needs the columns {needed}, which these estimates lack. "
        f"Use a learner with intervals, such as {call('CausalForest')} or {call('Anchor')}.",
        argument="cautious",
    )


def _ranks(scores: Floats) -> Ints:
    order = np.argsort(-scores.max(axis=0), kind="stable")
    rank = np.empty_like(order)
    rank[order] = np.arange(1, len(order) + 1, dtype=np.uint32)
    return rank


def _file(part: Part) -> int:
    """The rows' fingerprint. The estimates count too, in case the rows say little."""
    means = part.estimates.means
    rough = pd.DataFrame(np.vstack([means.effect, means.treated]).T.round(5), part.rows.index)
    return fingerprint(part.rows, part.start) + fingerprint(rough, part.start)


def _arm_columns(
    estimates: Estimates, options: Options, ecp: Floats, shown: Ints, treat: Bools
) -> dict[str, Any]:
    """``best_arm`` is the arm that ``ecp`` is about: the one chosen, or else the best."""
    labels, control = estimates.labels or [], options.control
    if control is None:
        known = "control" in estimates.rows.columns and len(estimates.rows)
        control = estimates.rows["control"].iloc[0] if known else "control"
    if label(control) in map(label, labels):
        raise InputError(
            f"The estimates have lines for the arm {control!r}, which is the control. Keep only "
            f"the treated arms, or name the control in {argument('control')}.",
            argument="control",
        )
    names = np.array([control, *labels], dtype=object)
    prefix = "ecp_arm_" if {"se", "low", "high"} & set(map(str, labels)) else "ecp_"
    return {
        "arm": pd.Series(names).infer_objects().array.take((shown + 1) * treat),
        "best_arm": pd.Series(names[1:]).infer_objects().array.take(shown),
    } | {f"{prefix}{name}": profit for name, profit in zip(labels, ecp, strict=True)}
