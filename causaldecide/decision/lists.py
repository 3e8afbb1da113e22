"""Making the list from arrays: which arm each row, or unit, gets."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from causaldecide.core.arrays import Bools, Floats, Ints
from causaldecide.core.errors import InputError
from causaldecide.data.coding import by_arm
from causaldecide.data.columns import read_complete_numbers
from causaldecide.data.frames import align, column
from causaldecide.decision.allocation import CAPACITY, allocate
from causaldecide.decision.limits import Limits
from causaldecide.decision.margin import margins
from causaldecide.decision.rounding import earned, improve, round_in_order

_LONG = 100_000


def choose(score: Floats, spend: Floats, limits: Limits, walk: bool = False) -> tuple[Ints, float]:
    """Each row's arm, 0 for none, and the gap to the most that any list could earn.

    The arguments are those of `allocate`. A walk has no gap, since it does not try to be best.
    """
    if score.shape[1] > _LONG and not (walk and limits.by_arm):

        def price(value: Floats, use: Floats, _: Floats, most: Floats) -> Floats:
            if walk:
                return _choose(value, use, _as_limits(most, limits), walk)[2]
            return allocate(value, use, 1.0, _as_limits(most, limits)).prices

        ones = np.broadcast_to(1.0, score.shape[1])
        for margin in margins(score, spend, ones, limits.vector(len(score)), price, part_ties=True):
            near, left = margin.near, _as_limits(margin.left, limits)
            arm, gap, prices = _choose(score[:, near], spend[:, near], left, walk, margin.earned)
            if margin.holds(score, spend, prices):
                margin.arm[near] = arm
                return margin.arm, gap
    return _choose(score, spend, limits, walk)[:2]


def _as_limits(most: Floats, like: Limits) -> Limits:
    return Limits(most[0], most[1], tuple(most[2:]) if like.by_arm else ())


def _choose(
    score: Floats, spend: Floats, limits: Limits, walk: bool, settled: float = 0.0
) -> tuple[Ints, float, Floats]:
    """With the limits' prices. A walk's price of a place is the score at which it stops."""
    most = limits.vector(len(score))
    allocation = allocate(score, spend, 1.0, limits, walk)
    arm, prices = round_in_order(allocation, spend, most), allocation.prices.copy()
    if walk:
        prices[CAPACITY] = score.max(axis=0)[arm == 0].max(initial=0)
    if walk or not (np.isfinite(limits.budget) or limits.by_arm):
        return arm, np.nan, prices
    arm, bound = improve(arm, score, spend, most, prices, settled)
    if bound - earned(arm, score) > 1e-4 * (bound + settled):
        walked = _choose(score, spend, limits, walk=True)[0]
        arm = max(arm, walked, key=lambda own: earned(own, score))
    return arm, max(bound - earned(arm, score), 0.0), prices


def for_everyone(score: Floats, arm: int) -> Floats:
    """Scores by which a walk gives one treated arm, counted from 0, to every row that may have it.

    Under a limit, the rows that score best still come first.
    """
    own = score[arm]
    order = np.argsort(own)
    order = order[own[order] > -np.inf]
    # Ranks that tied rows share. np.unique gives the same, in twice the memory.
    ranks = np.ones(len(order), dtype=np.uint32)
    ranks[1:] = own[order[1:]] > own[order[:-1]]
    found = np.full(score.shape, -np.inf)
    found[arm, order] = np.cumsum(ranks, out=ranks)
    return found


def read_eligible(eligible: Any, rows: pd.DataFrame, labels: Sequence[Any] | None) -> Bools | None:
    """Which rows may have each treated arm, with axes (arm, row); None if all may.

    ``eligible`` is a 0/1 column or its name, for all arms, or a dict of those by arm.
    """
    if eligible is None:
        return None
    if not isinstance(eligible, Mapping):
        return np.tile(_flags(eligible, rows), (len(labels or [0]), 1))
    if labels is None:
        raise InputError(
            "eligible is given by arm, but the estimates name no arms.", argument="eligible"
        )
    entries = by_arm(eligible, labels, "eligible", complete=False)
    return np.array([_flags(True if own is None else own, rows) for own in entries])


def _flags(given: Any, rows: pd.DataFrame) -> Bools:
    if isinstance(given, bool | np.bool_):
        return np.full(len(rows), given)
    if np.ndim(given) == 0:
        given = column(rows, given, "eligibility")
    elif isinstance(given, pd.Series):
        given = align(given, rows.index, "eligible")
    elif len(given) != len(rows):
        raise InputError(
            f"eligible has {len(given):,} values for {len(rows):,} rows.", argument="eligible"
        )
    values = pd.Series(given).replace(
        {r"(?i)^\s*y(es)?\s*$": "1", r"(?i)^\s*no?\s*$": "0"}, regex=True
    )
    flags = read_complete_numbers(values.rename(values.name or "eligible"), "eligibility")
    if not np.isin(flags, (0, 1)).all():
        raise InputError(
            "eligible must be true or false, or 1 or 0, in every row.", argument="eligible"
        )
    return flags == 1
