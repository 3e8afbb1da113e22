"""Where a limit cuts a list of units that is made by rules: the highest total ``ecp`` goes first.

Many units have the same total. A hash of the id orders those, since a database can compute it too.
"""

from dataclasses import dataclass
from hashlib import md5

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from causaldecide.core.arrays import Bools, Floats
from causaldecide.decision.resources import SPEND, TREATED, Resources, with_rounding

Tickets = NDArray[np.str_]


@dataclass(frozen=True)
class Cutoff:
    """The first unit that is left out. Totals are compared in single precision, so that the order
    in which rows are added up does not break a tie."""

    total: float
    ticket: str

    def admits(self, totals: Floats, tickets: Tickets) -> Bools:
        single = totals.astype(np.float32)
        return (single > self.total) | ((single == self.total) & (tickets < self.ticket))


def draw_tickets(ids: pd.Series) -> Tickets:
    """The start of each id's MD5. Four digits cut a tie finely, and do not give an id away."""
    rows, distinct = pd.factorize(ids)
    hashes = (md5(str(name).strip(" ").encode(), usedforsecurity=False) for name in distinct)
    return np.array([digest.hexdigest()[:4] for digest in hashes])[rows]


def find_cutoffs(
    by_arm: Floats, tickets: Tickets, resources: Resources, size: Floats
) -> list[Cutoff]:
    """Where the limits run out for each treated arm.

    ``by_arm`` has the totals of each row's unit, with axes (arm, row) and the control first.
    """
    totals, wanted = by_arm.max(axis=0).astype(np.float32), by_arm.argmax(axis=0)
    order, given = np.lexsort((tickets, -totals)), wanted.copy()
    for resource in (*resources.further, resources[TREATED], resources[SPEND]):
        use = (resource.of_list(given) * size)[order]
        over = np.maximum.accumulate(np.cumsum(use)) > with_rounding(resource.bound)
        given[order[over & (use > 0)]] = 0
    left_out = [order[((wanted == arm) & (given == 0))[order]] for arm in range(1, len(by_arm))]
    return [
        Cutoff(float(totals[rows[0]]), str(tickets[rows[0]])) if len(rows) else Cutoff(0.0, "")
        for rows in left_out
    ]
