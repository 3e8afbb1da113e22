"""`allocate`: the one routine that shares out limited resources, for `decide` and for `evaluate`.

It may split a row, or a group of tied rows, between arms. `evaluate` judges that policy as it is,
and `decide` rounds it to whole rows.
"""

from dataclasses import dataclass, replace

import numpy as np

from causaldecide.core.arrays import Floats
from causaldecide.decision.prices import priced_policy
from causaldecide.decision.resources import SPEND, TREATED, Prices, Resources, Size
from causaldecide.decision.steps import Steps


@dataclass(frozen=True)
class Allocation:
    """``policy`` is how much of each treated arm each row gets, with axes (arm, row).

    ``steps`` rank the rows along the resource named ``along``, which is `SPEND` or `TREATED`.
    """

    policy: Floats
    prices: Prices
    steps: Steps
    along: str


def allocate(
    value: Floats, resources: Resources, size: Size = 1.0, walk: bool = False
) -> Allocation:
    """Give each row the arm with the most ``value - price * use``, at prices that fit the bounds.

    ``value`` has axes (treated arm, row), and a row counts ``size`` times. An arm whose value is
    not above 0 is never given. With ``walk``, rows instead get their best arm in order of value
    until a bound is reached, which is the paper's rule (Eq. 34).
    """
    if walk:
        return _walk(value, resources, size)
    # Usually one bound binds at most, and then a sort finds its price.
    for along in (TREATED, SPEND) if np.isfinite(resources[SPEND].bound) else (TREATED,):
        steps = _steps(value, resources, along)
        taken, price = steps.fill(size, resources[along].bound)
        policy = steps.policy(taken, value.shape)
        fits = resources.used_by(policy, size) <= resources.bounds * (1 + 1e-9)
        if np.delete(fits, resources.names.index(along)).all():
            return Allocation(policy, {along: price}, steps, along)
    sizes = np.broadcast_to(size, value.shape[1]).astype(np.float64)
    policy, prices = priced_policy(value, resources, sizes)
    along = SPEND if prices.get(SPEND, 0) > 0 else TREATED
    net = resources.net_values(value, {**prices, along: 0.0})[1:]
    return Allocation(policy, prices, _steps(net, resources, along), along)


def _steps(value: Floats, resources: Resources, along: str) -> Steps:
    """Every arm takes one place, so along `TREATED` a row's hull is one step."""
    if along == TREATED:
        return Steps.to_best_arm(value)
    return Steps.along_hull(value, resources[along].use)


def _walk(value: Floats, resources: Resources, size: Size) -> Allocation:
    """Once a further resource is used up, the rows that need it are passed over."""
    room: Size = 1.0
    places = Steps.to_best_arm(value)
    for resource in resources.further:
        use = resource.of_list(places.end)
        fitting = replace(places, use=use).fill(size, resource.bound, np.where(use > 0, room, 0.0))[
            0
        ]
        room = np.where(use > 0, fitting, room)
    steps, along, taken = places, TREATED, places.fill(size, resources[TREATED].bound, room)[0]
    if np.isfinite((spend := resources[SPEND]).bound):
        money = Steps.to_best_arm(value, spend.use)
        if (affordable := money.fill(size, spend.bound, room)[0]).sum() < taken.sum():
            steps, along, taken = money, SPEND, affordable
    return Allocation(steps.policy(taken, value.shape), {}, steps, along)
