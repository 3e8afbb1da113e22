"""`decide`: from an estimates table to a treatment list."""

from typing import Any

import numpy as np
import pandas as pd

from causaldecide.core.arrays import Bools, Floats, Ints, z_value
from causaldecide.core.errors import (
    InputError,
    check_choice,
    check_count,
    check_level,
    check_number,
    warn,
)
from causaldecide.data.columns import read_groups
from causaldecide.data.frames import align, as_frame, column, is_polars
from causaldecide.decision import allocation as allocate
from causaldecide.decision.costs import CostBenefit, check_costs
from causaldecide.decision.means import Estimates, as_estimates
from causaldecide.decision.rankers import RANKERS, ranker_score, unit_totals
from causaldecide.decision.values import RowValues


def decide(
    estimates: Any,
    costs: CostBenefit,
    *,
    ranker: str = "ecp",
    capacity: int | None = None,
    budget: float | None = None,
    allocation: str = "optimal",
    cautious: bool = False,
    unit: Any = None,
    data: Any = None,
    level: float = 0.95,
    holdout: float = 0.0,
    random_state: int | None = 0,
) -> pd.DataFrame:
    """Decide whom to treat.

    Parameters
    ----------
    estimates : DataFrame
        Any frame with ``ite`` and ``p11``.
    ranker : "ecp" or "ite"
        Treat where expected causal profit is positive, or where the effect is favourable.
    capacity, budget : number
        The most rows (or units) to treat, and the most expected spend.
    allocation : "optimal" or "paper"
        Under a budget, solve the knapsack, or walk down the ranking. The ITE ranker always walks.
    cautious : bool
        Treat only where the interval for ``ecp`` lies above zero.
    unit : column name
        Rows that share it are treated together. Their contact is paid once and split among them.
    data : DataFrame
        Holds ``unit`` and any per-row costs, if ``estimates`` does not.
    holdout : float
        The chance that a chosen row (or unit) is kept back at random, seeded by ``random_state``,
        so that the campaign can be measured afterwards.

    Returns
    -------
    DataFrame
        ``ecp``, ``expected_cost``, ``rank`` and ``treat``, indexed like ``estimates``; with
        uncertainty, ``ecp_se``, ``ecp_low``, ``ecp_high``; with units, ``unit_ecp``; with a
        hold-out, ``holdout`` and ``treat_probability``. ``attrs["allocation"]`` has the count
        treated, the expected spend with an interval for the realised spend, and the optimiser's
        ``gap`` to the LP bound.

    Examples
    --------
    >>> estimates = pd.DataFrame({"ite": [0.2, 0.2], "p11": [0.95, 0.25]})
    >>> decide(estimates, CostBenefit.campaign(value=10, contact=1, incentive=3))
        ecp  expected_cost  rank  treat
    0 -1.85           3.85     2  False
    1  0.25           1.75     1   True
    """
    check_costs(costs)
    check_choice("ranker", ranker, RANKERS)
    check_choice("allocation", allocation, ("optimal", "paper"))
    most, money = check_limits(capacity, budget)
    z, holdout = z_value(check_level(level)), check_holdout(holdout)
    table = as_estimates(estimates, "estimates", data=data)
    found = Estimates.read(table)
    rows = _rows(table, data, by_position=is_polars(estimates) or is_polars(data))
    if data is None and not {*costs.columns, *([] if unit is None else [unit])} <= set(table):
        raise InputError(
            "unit= and per-row costs name columns that the estimates lack. "
            "Pass data=, the frame that holds them."
        )
    values = costs.values(rows)
    units = None if unit is None else read_groups(column(rows, unit, "unit"), "unit")
    if units is not None:
        values = values.sharing_contact(units)
    if unscored := np.isnan(found.ite).sum():
        warn(
            f"{unscored:,} of {len(table):,} rows have no estimates, and are not treated. "
            "For a list that covers every row, use learner.fit(study).predict(frame)."
        )

    ecp = ranker_score("ecp", values, found.ite, found.p11)
    out: dict[str, Any] = {"ecp": ecp, "expected_cost": values.spend(found.p11)}
    score = ecp if ranker == "ecp" else ranker_score(ranker, values, found.ite, found.p11)
    score, spend = unit_totals(score, units), unit_totals(out["expected_cost"], units)
    interval = {}
    if found.ite_se is not None and (found.p11_se is not None or not np.any(values.p11_slope)):
        p11_se = np.zeros(len(table)) if found.p11_se is None else found.p11_se
        se = values.ecp_se(found.ite_se, p11_se, found.ite_p11_cov)
        interval = {"ecp_se": se, "ecp_low": ecp - z * se, "ecp_high": ecp + z * se}
    eligible = score > 0
    if cautious:
        if not interval:
            raise InputError(
                "cautious=True needs the columns ite_se and p11_se, which these estimates lack. "
                "Use a learner with intervals, such as CausalForest or the logit TLearner."
            )
        # Errors of one unit's rows may be fully correlated, so their lower ends add up.
        eligible &= unit_totals(interval["ecp_low"], units) > 0

    order = np.argsort(-score, kind="stable")
    gap = np.nan
    if ranker == "ecp" and allocation == "optimal" and budget is not None:
        value = np.where(eligible, score, 0)
        chosen, bound = allocate.optimal(value, np.nan_to_num(spend), most, money)
        gap = max(bound - float(value[chosen].sum()), 0.0)
    else:
        chosen = allocate.in_order(order[eligible[order]], spend, most, money)
    rank = np.empty(len(order), dtype=np.int64)
    rank[order] = np.arange(1, len(order) + 1)
    by_unit: dict[str, Any] = {"rank": rank, "treat": chosen}
    if units is not None:
        by_unit["unit_ecp"] = unit_totals(ecp, units)
    if holdout:
        by_unit |= _hold_out(chosen, holdout, random_state)
    out |= {name: v if units is None else v[units] for name, v in by_unit.items()} | interval
    decisions = pd.DataFrame(out, index=table.index, copy=False)
    decisions.attrs["allocation"] = _totals(values, found.p11, out["treat"], z) | {"gap": gap}
    if made := table.attrs.get("made"):
        decisions.attrs["notes"] = made
    return decisions


def check_limits(capacity: Any, budget: Any) -> tuple[float, float]:
    """The two limits, infinite where there is none."""
    return (
        np.inf if capacity in (None, np.inf) else check_count("capacity", capacity),
        np.inf if budget in (None, np.inf) else check_number("budget", budget, 0),
    )


def check_holdout(holdout: Any) -> float:
    if not 0 <= check_number("holdout", holdout) < 1:
        raise InputError(f"holdout is a share from 0 to below 1, such as 0.1; found {holdout}.")
    return float(holdout)


def _rows(table: pd.DataFrame, data: Any, by_position: bool) -> pd.DataFrame:
    if data is None:
        return table
    frame = as_frame(data)
    if not by_position:
        return align(frame, table.index, "data")
    if len(frame) != len(table):
        raise InputError(
            f"data has {len(frame):,} rows and estimates {len(table):,}. Polars frames are "
            "matched by position, so both must have the same rows."
        )
    return frame


def _hold_out(chosen: Bools, share: float, random_state: int | None) -> dict[str, Any]:
    # A stream of its own, so that it cannot echo data simulated or sampled with the same seed.
    seed = None if random_state is None else [check_count("random_state", random_state), 0x401D]
    held = chosen & (np.random.default_rng(seed).random(len(chosen)) < share)
    return {"treat": chosen & ~held, "holdout": held, "treat_probability": chosen * (1 - share)}


def _totals(values: RowValues, p11: Floats, treat: Bools | Ints, z: float) -> dict[str, float]:
    """The realised spend varies with the outcomes; its interval takes ``p11`` as right."""
    spend = float(values.spend(p11)[treat].sum())
    spread = z * np.sqrt(((values.c11 - values.c01) ** 2 * p11 * (1 - p11))[treat].sum())
    return {
        "treated": int(treat.sum()),
        "expected_spend": spend,
        "spend_low": max(spend - float(spread), 0.0),
        "spend_high": spend + float(spread),
    }
