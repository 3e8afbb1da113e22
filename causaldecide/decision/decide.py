"""From an estimates table to a treatment list. `causaldecide.decide` is the front for this."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from causaldecide.core.arrays import Bools, Floats, Ints, z_value
from causaldecide.core.errors import InputError, check_choice, check_level, listing, warn
from causaldecide.core.spelling import argument, call
from causaldecide.data.columns import label, read_groups
from causaldecide.data.frames import align, as_frame, column, is_polars
from causaldecide.decision.costs import Costs, check_costs, compile_payoff, cost_columns
from causaldecide.decision.estimates import Estimates, error_columns
from causaldecide.decision.holdout import check_holdout, fingerprint, hold_out
from causaldecide.decision.limits import Limits
from causaldecide.decision.lists import choose, for_everyone, read_eligible
from causaldecide.decision.payoff import Payoff
from causaldecide.decision.rankers import RANKERS, ranker_scores, unit_totals
from causaldecide.decision.steps import best_arm

ACTIONS = ("target", "treat_all", "treat_none")


@dataclass(frozen=True, kw_only=True)
class Options:
    """The arguments of `causaldecide.decide`, which describes them."""

    ranker: str = "ecp"
    capacity: Any = None
    budget: float | None = None
    allocation: str = "optimal"
    cautious: bool = False
    unit: Any = None
    eligible: Any = None
    action: str = "target"
    arm: Any = None
    control: Any = None
    level: float = 0.95
    holdout: float = 0.0
    random_state: Any = 0

    def __post_init__(self) -> None:
        check_choice("ranker", self.ranker, RANKERS)
        check_choice("allocation", self.allocation, ("optimal", "paper"))
        check_choice("action", self.action, ACTIONS)
        check_level(self.level)
        check_holdout(self.holdout)

    @property
    def walks(self) -> bool:
        return self.ranker != "ecp" or self.allocation == "paper" or self.action != "target"


def decide_table(table: Any, costs: Costs, data: Any, options: Options) -> pd.DataFrame:
    """Read an estimates table, and the rows in ``data``, and decide."""
    frame = as_frame(table, "estimates")
    found = Estimates.read(frame, long=isinstance(check_costs(costs), Mapping))
    by_position = is_polars(table) or is_polars(data) or (found.labels and frame.index.is_unique)
    rows = found.rows if data is None else _rows(found.rows, as_frame(data), bool(by_position))
    named = {*cost_columns(costs), *([] if options.unit is None else [options.unit])}
    if data is None and not named <= set(rows):
        raise InputError(
            f"{argument('unit')} and per-row costs name columns that the estimates lack. "
            f"Pass {argument('data')}, the frame that holds them.",
            argument="data",
        )
    decisions = decide_rows(found, costs, rows, options)
    if made := frame.attrs.get("made"):
        decisions.attrs["notes"] = made
    return decisions


def _rows(table: pd.DataFrame, data: pd.DataFrame, by_position: bool) -> pd.DataFrame:
    if not by_position:
        return align(data, table.index, "data")
    if len(data) != len(table):
        raise InputError(
            f"data has {len(data):,} rows and estimates {len(table):,}. Frames without an index "
            "are matched by position, so both must have the same rows."
        )
    return data


def decide_rows(
    found: Estimates,
    costs: Costs,
    rows: pd.DataFrame,
    options: Options,
    missing: frozenset[str] = frozenset(),
) -> pd.DataFrame:
    """The decisions table. ``rows`` holds any units, per-row costs and eligibility."""
    limits = Limits.of_list(options.budget, options.capacity, found.labels)
    payoff, units = compile_payoff(costs, found.labels, rows, missing), None
    if options.unit is not None:
        units = read_groups(column(rows, options.unit, "unit"), "unit", missing)
        payoff = payoff.sharing_contact(units)
    ecp, spend, se = payoff.ecp(found.means), payoff.spend(found.means), payoff.ecp_se(found.means)
    z = z_value(options.level)

    scores = ecp if options.ranker == "ecp" else ranker_scores(options.ranker, payoff, found.means)
    scores = unit_totals(
        _where_allowed(scores, read_eligible(options.eligible, rows, found.labels)), units
    )
    offered = _offered(scores, found, options)
    if options.cautious:
        if se is None:
            raise _no_intervals(found)
        # Errors of one unit's rows may be fully correlated, so their lower ends add up.
        offered = np.where(unit_totals(ecp - z * se, units) > 0, offered, -np.inf)
    arm, gap = choose(offered, np.nan_to_num(unit_totals(spend, units)), limits, options.walks)

    by_unit = {"rank": _ranks(scores), "treat": arm > 0}
    shown = np.where(arm > 0, arm - 1, best_arm(scores))
    if units is not None:
        by_unit["unit_ecp"] = _of_arm(unit_totals(ecp, units), shown)
    if options.holdout:
        held = hold_out(arm > 0, options.holdout, options.random_state, _file(found, rows))
        by_unit |= {"treat": (arm > 0) & ~held, "holdout": held}
        by_unit["treat_probability"] = (arm > 0) * (1 - options.holdout)
    if units is not None:
        by_unit, shown = {name: own[units] for name, own in by_unit.items()}, shown[units]

    out: dict[str, Any] = {
        "ecp": _of_arm(ecp, shown),
        "expected_cost": _of_arm(spend, shown),
    } | by_unit
    if se is not None:
        own = _of_arm(se, shown)
        out |= {"ecp_se": own, "ecp_low": out["ecp"] - z * own, "ecp_high": out["ecp"] + z * own}
    totals = _totals(payoff, found, shown, out, z) | {"gap": gap}
    if len(ecp) > 1:
        out |= _arm_columns(found, options, ecp, shown, out["treat"])
        counts = np.bincount(shown[out["treat"]], minlength=len(ecp)).tolist()
        totals["by_arm"] = dict(zip(found.labels or (), counts, strict=True))
    decisions = pd.DataFrame(out, index=found.rows.index, copy=False)
    decisions.attrs["allocation"] = totals
    return decisions


def _of_arm(by_arm: Floats, arm: Ints) -> Floats:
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


def _offered(scores: Floats, found: Estimates, options: Options) -> Floats:
    """The scores as the action sees them: those above 0 are worth giving."""
    if options.action == "target":
        return scores
    if options.action == "treat_none":
        return np.full(scores.shape, -np.inf)
    if len(scores) == 1:
        return for_everyone(scores, 0)
    keys = [label(own) for own in found.labels or ()]
    if label(options.arm) not in keys or options.arm is None:
        raise InputError(
            f"To treat everyone, name one of {listing(found.labels or (), 20)} in {argument('arm')}.",
            argument="arm",
        )
    return for_everyone(scores, keys.index(label(options.arm)))


def _no_intervals(found: Estimates) -> InputError:
    needed = " and ".join(error_columns(found.family)[:2])
    return InputError(
        f"{argument('cautious', True)} needs the columns {needed}, which these estimates lack. "
        f"Use a learner with intervals, such as {call('CausalForest')} or {call('Anchor')}.",
        argument="cautious",
    )


def _ranks(scores: Floats) -> Ints:
    rank = np.empty(scores.shape[1], dtype=np.int64)
    rank[np.argsort(-scores.max(axis=0), kind="stable")] = np.arange(1, len(rank) + 1)
    return rank


def _file(found: Estimates, rows: pd.DataFrame) -> int:
    """The rows' fingerprint. The estimates count too, in case ``rows`` says little."""
    rough = pd.DataFrame(np.vstack([found.means.effect, found.means.treated]).T.round(5))
    return fingerprint(rows) ^ fingerprint(rough)


def _arm_columns(
    found: Estimates, options: Options, ecp: Floats, shown: Ints, treat: Bools
) -> dict[str, Any]:
    """``best_arm`` is the arm that ``ecp`` is about: the one chosen, or else the most profitable."""
    labels, control = found.labels or [], options.control
    if control is None:
        known = "control" in found.rows.columns and len(found.rows)
        control = found.rows["control"].iloc[0] if known else "control"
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
    } | {f"{prefix}{name}": own for name, own in zip(labels, ecp, strict=True)}


def _totals(
    payoff: Payoff, found: Estimates, arm: Ints, out: dict[str, Any], z: float
) -> dict[str, Any]:
    """The realised spend varies with the outcomes; its interval takes the estimates as right.

    An amount's spread is not among the estimates, so a spend that depends on it has no interval.
    """
    treat, mean = out["treat"], found.means.treated
    spend, each = float(out["expected_cost"][treat].sum()), payoff.cost.per_outcome[1:]
    variance = mean * (1 - mean) if found.family.bounded else np.where(each, np.nan, 0 * mean)
    spread = float(z * np.sqrt(_of_arm(each**2 * variance, arm)[treat].sum()))
    return {
        "treated": int(treat.sum()),
        "expected_spend": spend,
        "spend_low": float(np.maximum(spend - spread, 0.0)),
        "spend_high": spend + spread,
    }
