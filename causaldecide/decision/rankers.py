"""The two rankers. Each treats the rows whose score is above 0, best first."""

import numpy as np

from causaldecide.core.arrays import Floats, Ints, group_sums
from causaldecide.decision.values import RowValues

RANKERS = ("ite", "ecp")


def ranker_score(ranker: str, values: RowValues, ite: Floats, p11: Floats) -> Floats:
    """Expected causal profit, or the effect on the outcome that is wanted."""
    if ranker == "ite":
        return values.direction * ite
    ecp = values.ecp(ite, p11)
    # A row that breaks even exactly must not be treated on a rounding error.
    noise = 1e-13 * (np.abs(values.intercept) + np.abs(values.stake * ite))
    return np.where(np.abs(ecp) <= noise, 0.0, ecp)


def unit_totals(per_row: Floats, unit: Ints | None) -> Floats:
    return per_row if unit is None else group_sums(unit, per_row)
