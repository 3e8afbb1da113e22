"""Settling most of a long list at once, so that only the rows near a margin need solving.

At any prices of the resources, each row takes the arm with the most ``value - price * use``. A
sample gives rough prices. A row whose best arm is far ahead at those is settled, and the others
share what is left. If no settled row would change at the prices that this gives, the whole is as
good as if all rows had been solved together. So the constants here change only the time taken.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from causaldecide.core.arrays import Floats, Ints, batches
from causaldecide.decision.resources import Prices, Resources, policy_of
from causaldecide.decision.steps import best_arm

# A sample of this size places a cut-off within half a percent of the rows, as a standard error.
SAMPLE = 10_000
# The shares left unsettled. The first is six such errors on each side of one cut-off.
_NEAR_SHARES = (0.06, 0.25)
# Rows are taken in blocks, to spare memory.
_BLOCK = 1 << 15


@dataclass(frozen=True)
class Margin:
    """``arm`` is that of each settled row, and 0 for the rows ``near``. The settled rows earn
    ``earned``, and leave the resources ``left`` to the near ones."""

    arm: Ints
    near: Ints
    left: Resources
    earned: float

    def holds(self, value: Floats, resources: Resources, prices: Prices) -> bool:
        """Whether every settled row has its best arm at these prices."""
        settled = np.ones(len(self.arm), dtype=bool)
        settled[self.near] = False
        for rows in batches(len(self.arm), _BLOCK):
            net, arm = resources.take(rows).net_values(value[:, rows], prices), self.arm[rows]
            regret = net.max(axis=0) - net[arm, np.arange(len(arm))]
            if (settled[rows] & (regret > 1e-9 * np.abs(value[:, rows].max(axis=0)))).any():
                return False
        return True


def margins(
    value: Floats, resources: Resources, price: Callable[[Floats, Resources], Prices]
) -> Iterator[Margin]:
    """Ever wider margins to try. ``price`` takes the first two arguments, for a sample.

    Rows that are alike are settled in favour of the earlier ones.
    """
    arms, count = value.shape

    def tilted(rows: Ints | slice, positions: Ints) -> Floats:
        return value[:, rows] * (1 - 1e-10 * positions / count)

    sampled = np.random.default_rng(0).choice(count, SAMPLE, replace=False)
    scaled = resources.with_bounds(resources.bounds * SAMPLE / count)
    prices = price(tilted(sampled, sampled), scaled.take(sampled))
    best, lead = np.empty(count, dtype=np.int8), np.empty(count, dtype=np.float32)
    for rows in batches(count, _BLOCK):
        net = resources.take(rows).net_values(
            tilted(rows, np.arange(rows.start, rows.stop)), prices
        )
        best[rows], top = best_arm(net), net.max(axis=0)
        net[best[rows], np.arange(len(top))] = -np.inf
        lead[rows] = top - net.max(axis=0)
    for share in _NEAR_SHARES:
        near = np.flatnonzero(lead <= np.quantile(lead[sampled], share, method="lower"))
        arm, used, earned = best.copy(), np.zeros(len(resources.bounds)), 0.0
        arm[near] = 0
        for rows in batches(count, _BLOCK):
            policy = policy_of(arm[rows], arms)
            used += resources.take(rows).used_by(policy)
            earned += float(np.where(policy, value[:, rows], 0).sum())
        if (used <= resources.bounds).all():
            left = resources.take(near).with_bounds(resources.bounds - used)
            yield Margin(arm, near, left, earned)
