"""Making the list from arrays: which arm each row, or unit, gets."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from causaldecide.core.arrays import Bools, Floats, Ints
from causaldecide.core.errors import InputError
from causaldecide.core.types import ByArm, ColumnName, Label
from causaldecide.data.coding import by_arm
from causaldecide.data.columns import read_labels, read_numbers, require_complete
from causaldecide.data.frames import align, column
from causaldecide.decision.allocation import allocate
from causaldecide.decision.margin import margins
from causaldecide.decision.resources import SPEND, TREATED, Prices, Resources
from causaldecide.decision.rounding import Knapsack, round_in_order

# A 0/1 column or its name, for all arms, or a dict of those by arm.
Eligible = ByArm[ColumnName | ArrayLike]
# From ten times its sample, settling the far rows first saves most of the work.
_LONG = 100_000
_ANSWERS = {"yes": 1, "y": 1, "no": 0, "n": 0}


def choose(score: Floats, resources: Resources, walk: bool = False) -> tuple[Ints, float]:
    """Each row's arm, 0 for none, and the gap to the most that any list could earn.

    The arguments are those of `allocate`. A walk has no gap, since it does not try to be best.
    """

    def price(value: Floats, sampled: Resources) -> Prices:
        return _choose(value, sampled, walk)[2] if walk else allocate(value, sampled).prices

    if score.shape[1] > _LONG and not (walk and resources.further):
        for margin in margins(score, resources, price):
            arm, gap, prices = _choose(score[:, margin.near], margin.left, walk, margin.earned)
            if margin.holds(score, resources, prices):
                margin.arm[margin.near] = arm
                return margin.arm, gap
    return _choose(score, resources, walk)[:2]


def _choose(
    score: Floats, resources: Resources, walk: bool, settled: float = 0.0
) -> tuple[Ints, float, Prices]:
    """With the prices. A walk's price of a place is the score at which it stops."""
    allocation = allocate(score, resources, walk=walk)
    arm, prices = round_in_order(allocation, resources), allocation.prices
    if walk:
        return arm, np.nan, {TREATED: score.max(axis=0)[arm == 0].max(initial=0)}
    if not (np.isfinite(resources[SPEND].bound) or resources.further):
        return arm, np.nan, prices
    knapsack = Knapsack(score, resources, settled)
    arm, ceiling = knapsack.improve(arm, prices)
    # The solver may have stopped early, and the list must never earn less than the paper's.
    if ceiling - knapsack.earned(arm) > 1e-4 * (ceiling + settled):
        arm = max(arm, _choose(score, resources, walk=True)[0], key=knapsack.earned)
    return arm, max(ceiling - knapsack.earned(arm), 0.0), prices


def for_everyone(score: Floats, arm: int) -> Floats:
    """Scores by which a walk gives one treated arm, counted from 0, to every row that may have it.

    Under a limit, the rows that score best still come first.
    """
    arm_score = score[arm]
    order = np.argsort(arm_score)
    order = order[arm_score[order] > -np.inf]
    # Ranks that tied rows share. np.unique gives the same, in twice the memory.
    ranks = np.ones(len(order), dtype=np.uint32)
    ranks[1:] = arm_score[order[1:]] > arm_score[order[:-1]]
    ranked = np.full(score.shape, -np.inf)
    ranked[arm, order] = np.cumsum(ranks, out=ranks)
    return ranked


def read_eligible(
    eligible: Eligible, rows: pd.DataFrame, labels: Sequence[Label] | None
) -> Bools | None:
    """Which rows may have each treated arm, with axes (arm, row); None if all may."""
    if eligible is None:
        return None
    if not isinstance(eligible, Mapping):
        return np.tile(_flags(eligible, rows), (len(labels or [0]), 1))
    if labels is None:
        raise InputError(
            "eligible is given by arm, but the estimates name no arms.", argument="eligible"
        )
    entries = by_arm(eligible, labels, "eligible", complete=False)
    return np.array([_flags(True if entry is None else entry, rows) for entry in entries])


def read_answers(values: pd.Series) -> Floats:
    """Numbers, true and false, or yes and no."""
    if not pd.api.types.is_numeric_dtype(values):
        codes, spellings = read_labels(values)
        if _ANSWERS.keys() & spellings.keys():
            distinct = [_ANSWERS.get(key, spelt) for key, spelt in spellings.items()]
            return read_numbers(pd.Series([*distinct, None], dtype=object, name=values.name))[codes]
    return read_numbers(values)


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
    values = pd.Series(given)
    values = values.rename(values.name or "eligible")
    flags = read_answers(values)
    require_complete(np.isnan(flags), values.name, "eligibility")
    if not np.isin(flags, (0, 1)).all():
        raise InputError(
            "eligible must be true or false, or 1 or 0, in every row.", argument="eligible"
        )
    return flags == 1
