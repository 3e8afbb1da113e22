"""Choosing whom to treat under a capacity, a budget, or both.

The budget makes this a knapsack. Items are taken in order of profit per unit of spend, and the
choice near the margin, where that order can be wrong, is then solved exactly.
"""

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp

from causaldecide.arrays import Bools, Floats, Ints

_CORE = 100
_NODE_LIMIT = 500
_NEGLIGIBLE_GAP = 1e-6


def priority(value: Floats, spend: Floats, size: Floats, capacity: float, budget: float) -> Floats:
    """The score whose top solves the problem when items may be split.

    ``value``, ``spend`` and ``size`` are each item's profit, use of budget and use of capacity.
    Items that the solution never takes get -inf.
    """
    by_value = np.where(value > 0, value / size, -np.inf)
    if spend[prefix(descending(by_value), size, capacity)].sum() <= budget:
        return by_value

    def per_spend(price: float) -> Floats:
        net = value - price * size
        return np.where(net > 0, net / np.maximum(spend, 1e-12 * spend.max()), -np.inf)

    def fits(price: float) -> bool:
        return bool(size[prefix(descending(per_spend(price)), spend, budget)].sum() <= capacity)

    if fits(0):
        return per_spend(0)
    # Both bind: find the price of a place at which the budget buys no more than the capacity.
    low, high = 0.0, float(by_value.max())
    for _ in range(25):
        middle = (low + high) / 2
        low, high = (low, middle) if fits(middle) else (middle, high)
    return per_spend(low)


def descending(score: Floats) -> Ints:
    """Positions with a score above -inf, best first; ties keep their order."""
    positions = np.flatnonzero(score > -np.inf)
    return positions[np.argsort(-score[positions], kind="stable")]


def prefix(order: Ints, use: Floats, limit: float) -> Ints:
    """The longest start of ``order`` within ``limit``."""
    return order[: np.searchsorted(np.cumsum(use[order]), _with_rounding(limit), side="right")]


def _with_rounding(limit: float) -> float:
    """Three contacts at 0.1 fit a budget of 0.3, although their binary sum is a hair more."""
    return limit * (1 + 1e-12)


def in_order(order: Ints, spend: Floats, capacity: float, budget: float) -> Bools:
    """Walk down a ranking until a limit is reached: the paper's rule (Eq. 34)."""
    chosen = np.zeros(len(spend), dtype=bool)
    chosen[prefix(order[: int(min(capacity, len(order)))], spend, budget)] = True
    return chosen


def optimal(value: Floats, spend: Floats, capacity: float, budget: float) -> tuple[Bools, float]:
    """The most profitable choice, and the LP bound that no choice can beat."""
    by_value = descending(np.where(value > 0, value, -np.inf))
    unlimited = in_order(by_value, spend, capacity, np.inf)
    if spend[unlimited].sum() <= _with_rounding(budget):
        return unlimited, float(value[unlimited].sum())
    score = priority(value, spend, np.ones(len(value)), capacity, budget)
    chosen = in_order(descending(score), spend, capacity, budget)
    bound, reduced = _dual(value, spend, capacity, budget, score, chosen)
    papers = in_order(by_value, spend, capacity, budget)
    if bound - value[chosen].sum() > _NEGLIGIBLE_GAP * bound and np.ptp(spend[by_value]) > 0:
        chosen = _solve_margin(value, spend, capacity, budget, chosen, reduced)
    return max(chosen, papers, key=lambda rows: value[rows].sum()), bound


def _dual(
    value: Floats, spend: Floats, capacity: float, budget: float, score: Floats, chosen: Bools
) -> tuple[float, Floats]:
    """The bound, and each item's profit net of the shadow prices of budget and capacity."""
    left_out = score[~chosen].max(initial=-np.inf)
    prices = [left_out if np.isfinite(left_out) else 0.0, score[chosen].min(initial=np.inf)]
    found = []
    for per_spend in [price for price in prices if np.isfinite(price)]:
        net = np.maximum(value - per_spend * spend, 0)
        per_place = (
            np.partition(net, -int(capacity) - 1)[-int(capacity) - 1]
            if capacity < len(net)
            else 0.0
        )
        reduced = value - per_spend * spend - per_place
        bound = (
            np.maximum(reduced, 0).sum() + per_spend * budget + per_place * min(capacity, len(net))
        )
        found.append((float(bound), reduced))
    return min(found, key=lambda pair: pair[0])


def _solve_margin(
    value: Floats, spend: Floats, capacity: float, budget: float, chosen: Bools, reduced: Floats
) -> Bools:
    """Solve exactly for the items nearest the margin on each side, keeping the rest as they are."""
    possible = (value > 0) & (spend <= _with_rounding(budget))
    sides = [np.flatnonzero(possible & side) for side in (chosen, ~chosen)]
    core = np.concatenate([s[np.argsort(np.abs(reduced[s]), kind="stable")[:_CORE]] for s in sides])
    if len(core) == 0:
        return chosen
    fixed = chosen.copy()
    fixed[core] = False
    scale = spend[core].max() or 1.0
    uses = np.array([spend[core] / scale, np.ones(len(core))])
    # The solver may overshoot a limit by its tolerance; then it gets a slightly smaller one.
    for margin in (0, 1e-5):
        limits = [(budget - spend[fixed].sum()) / scale - margin, capacity - fixed.sum()]
        solved = milp(
            -value[core] / value[core].max(),
            integrality=np.ones(len(core)),
            bounds=Bounds(0, 1),
            constraints=LinearConstraint(uses, ub=limits),
            options={"node_limit": _NODE_LIMIT, "mip_rel_gap": 1e-9},
        )
        if solved.x is not None:
            better = fixed.copy()
            better[core] = solved.x > 0.5
            if spend[better].sum() <= _with_rounding(budget):
                return max(chosen, better, key=lambda rows: value[rows].sum())
    return chosen
