"""`allocate`: the one routine that shares out the limits, for `decide` and for `evaluate`.

It may split a row, or a group of tied rows, between arms. `evaluate` judges that policy as it is,
and `decide` rounds it to whole rows.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from causaldecide.core.arrays import Floats
from causaldecide.decision.limits import Limits
from causaldecide.decision.margin import usage
from causaldecide.decision.prices import priced_policy
from causaldecide.decision.steps import Steps

BUDGET, CAPACITY = 0, 1


@dataclass(frozen=True)
class Allocation:
    """``policy`` is how much of each treated arm each row gets, with axes (arm, row).

    ``prices`` are what one more unit of each limit would earn. ``steps`` rank the rows along the
    limit numbered ``along``, which is `BUDGET` or `CAPACITY`.
    """

    policy: Floats
    prices: Floats
    steps: Steps
    along: int


def allocate(
    value: Floats, spend: Floats, size: Any, limits: Limits, walk: bool = False
) -> Allocation:
    """Give each row the arm with the most ``value - price * spend``, at prices that fit the limits.

    ``value`` and ``spend`` have axes (treated arm, row), and a row counts ``size`` times. An arm
    whose value is not above 0 is never given. With ``walk``, rows instead get their best arm in
    order of value until a limit is reached, which is the paper's rule (Eq. 34).
    """
    most = limits.vector(len(value))
    if walk:
        return _walk(value, spend, size, most)
    for along in (CAPACITY, BUDGET)[: 1 + int(np.isfinite(limits.budget))]:
        steps = _steps(value, spend, along)
        taken, price = steps.fill(size, most[along])
        policy = steps.policy(taken, value.shape)
        others = np.arange(len(most)) != along
        if (usage(policy, spend, size) <= most * (1 + 1e-9))[others].all():
            return Allocation(policy, price * ~others, steps, along)
    sizes = np.broadcast_to(size, value.shape[1]).astype(np.float64)
    policy, prices = priced_policy(value, spend, sizes, most)
    along = BUDGET if prices[BUDGET] > 0 else CAPACITY
    net = value - prices[2:, None] - (along == BUDGET) * prices[CAPACITY]
    return Allocation(policy, prices, _steps(net, spend, along), along)


def _steps(value: Floats, spend: Floats, along: int) -> Steps:
    return Steps.along_hull(value, spend) if along == BUDGET else Steps.to_best_arm(value)


def _walk(value: Floats, spend: Floats, size: Any, most: Floats) -> Allocation:
    """Once an arm is full, the rows that wanted it are passed over."""
    places = Steps.to_best_arm(value)
    room: Any = 1.0
    if np.isfinite(most[2:]).any():
        room = sum(
            places.fill(size, own, 1.0 * (places.end == a))[0] for a, own in enumerate(most[2:], 1)
        )
    steps, along, taken = places, CAPACITY, places.fill(size, most[CAPACITY], room)[0]
    if np.isfinite(most[BUDGET]):
        money = Steps.to_best_arm(value, spend)
        if (affordable := money.fill(size, most[BUDGET], room)[0]).sum() < taken.sum():
            steps, along, taken = money, BUDGET, affordable
    return Allocation(steps.policy(taken, value.shape), np.zeros(len(most)), steps, along)
