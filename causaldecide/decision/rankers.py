"""The two rankers. Each treats the rows whose score is above 0, best first."""

import numpy as np

from causaldecide.core.arrays import Floats, Ints, group_sums
from causaldecide.decision.means import Means
from causaldecide.decision.payoff import Payoff

RANKERS = ("ite", "ecp")


def ranker_scores(ranker: str, payoff: Payoff, means: Means) -> Floats:
    """Expected causal profit, or the wanted effect on the outcome, by (treated arm, row)."""
    return payoff.direction * means.effect if ranker == "ite" else payoff.ecp(means)


def unit_totals(per_row: Floats, unit: Ints | None) -> Floats:
    """Sums by unit along the last axis."""
    if unit is None:
        return per_row
    return np.apply_along_axis(lambda values: group_sums(unit, values), -1, per_row)
