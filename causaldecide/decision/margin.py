"""Settling most of a long list at once, so that only the rows near a margin need solving.

At any prices of the limits, each row takes the arm with the most ``value - price * use``. A sample
gives rough prices. A row whose best arm is far ahead at those is settled, and the others share what
is left of the limits. If no settled row would change at the prices that this gives, the whole is as
good as if all rows had been solved together. Rows are taken in blocks, to spare memory.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from causaldecide.core.arrays import Floats, Ints
from causaldecide.decision.steps import best_arm

SAMPLE = 10_000
_BLOCK = 1 << 15
_NEAR_SHARES = (0.06, 0.25)


def net_values(value: Floats, spend: Floats, prices: Floats) -> Floats:
    """With axes (arm, row), the control first. ``prices`` run as `Limits.vector` does."""
    net = np.zeros((len(value) + 1, value.shape[1]))
    net[1:] = value - prices[0] * spend - (prices[1] + prices[2:, None])
    return net


def policy_of(arm: Ints, arms: int) -> Any:
    """Each row's arm, 0 for the control, as a table of (treated arm, row)."""
    return arm == np.arange(1, arms + 1)[:, None]


def usage(policy: Any, spend: Floats, size: Any) -> Floats:
    """How much of each limit a policy takes."""
    weighted = policy * size
    places = weighted.sum(axis=1)
    return np.array([np.einsum("ai,ai->", weighted, spend), places.sum(), *places])


@dataclass(frozen=True)
class Margin:
    """``arm`` is that of each settled row, and 0 for the rows ``near``. The settled rows earn
    ``earned``, and leave ``left`` of the limits."""

    arm: Ints
    near: Ints
    left: Floats
    earned: float

    def holds(self, value: Floats, spend: Floats, prices: Floats) -> bool:
        """Whether every settled row has its best arm at these prices."""
        settled = np.ones(len(self.arm), dtype=bool)
        settled[self.near] = False
        for rows in _blocks(len(self.arm)):
            net, arm = net_values(value[:, rows], spend[:, rows], prices), self.arm[rows]
            regret = net.max(axis=0) - net[arm, np.arange(len(arm))]
            if (settled[rows] & (regret > 1e-9 * np.abs(value[:, rows].max(axis=0)))).any():
                return False
        return True


def margins(
    value: Floats,
    spend: Floats,
    size: Floats,
    limits: Floats,
    price: Callable[[Floats, Floats, Floats, Floats], Floats],
    part_ties: bool = False,
) -> Iterator[Margin]:
    """Ever wider margins to try. ``price`` takes the first four arguments, for a sample.

    Rows that are alike are settled alike, or with ``part_ties`` in favour of the earlier ones.
    """
    arms, count = value.shape

    def tilted(rows: Any, positions: Ints) -> Floats:
        return value[:, rows] * (1 - 1e-10 * positions / count) if part_ties else value[:, rows]

    some = np.random.default_rng(0).choice(count, SAMPLE, replace=False)
    scaled = limits * size[some].sum() / size.sum()
    prices = price(tilted(some, some), spend[:, some], size[some], scaled)
    best, lead = np.empty(count, dtype=np.int8), np.empty(count, dtype=np.float32)
    for rows in _blocks(count):
        net = net_values(tilted(rows, np.arange(rows.start, rows.stop)), spend[:, rows], prices)
        best[rows], top = best_arm(net), net.max(axis=0)
        net[best[rows], np.arange(len(top))] = -np.inf
        lead[rows] = top - net.max(axis=0)
    for share in _NEAR_SHARES:
        near = np.flatnonzero(lead <= np.quantile(lead[some], share, method="lower"))
        arm, used, earned = best.copy(), np.zeros(len(limits)), 0.0
        arm[near] = 0
        for rows in _blocks(count):
            policy = policy_of(arm[rows], arms)
            used += usage(policy, spend[:, rows], size[rows])
            earned += float(np.where(policy, value[:, rows], 0).sum(axis=0) @ size[rows])
        if (used <= limits).all():
            yield Margin(arm, near, limits - used, earned)


def _blocks(count: int) -> Iterator[slice]:
    return (slice(start, min(start + _BLOCK, count)) for start in range(0, count, _BLOCK))
