"""Choosing whom to treat under a capacity, a budget, or both.

The budget makes this a knapsack. Items are taken in order of profit per unit of spend, and the
choice near the margin, where that order can be wrong, is then solved exactly.
"""

from typing import Any

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp

from causaldecide.core.arrays import Bools, Floats, Ints

_CORE = 100
_NODE_LIMIT = 500
_NEGLIGIBLE_GAP = 1e-6


def shadow_prices(
    value: Floats, spend: Floats, size: Any, capacity: float, budget: float
) -> tuple[float, float]:
    """What one more unit of budget, and of capacity, would earn if items could be split.

    ``value``, ``spend`` and ``size`` are each item's profit, use of budget and use of capacity.
    """
    worthwhile = value > 0
    value, spend = value[worthwhile], spend[worthwhile]
    size = size[worthwhile] if np.ndim(size) else size

    def fill(per_spend: float) -> tuple[float, float]:
        """The price of a place, and the spend on the items that are worth more than it."""
        net = (value - per_spend * spend) / size
        per_place = _first_left_out(net, size, capacity)
        return per_place, float(spend @ (net > per_place))

    per_place, spent = fill(0)
    if spent <= _with_rounding(budget):
        return 0.0, per_place
    ratios = value[spend > 0] / spend[spend > 0]
    low, high = 1e-6 * float(ratios.min()), float(ratios.max())
    while high > low * (1 + 1e-9):
        middle = float(np.sqrt(low * high))
        low, high = (low, middle) if fill(middle)[1] <= budget else (middle, high)
    return high, fill(high)[0]


def _first_left_out(net: Floats, size: Any, capacity: float) -> float:
    """The best positive score that finds no place, or 0."""
    if np.sum((net > 0) * size) <= capacity:
        return 0.0
    if np.ndim(size) == 0:
        return float(-np.partition(-net, int(capacity / size))[int(capacity / size)])
    order = np.argsort(-net)
    return float(net[order[min(len(prefix(order, size, capacity)), len(net) - 1)]])


def priority(value: Floats, spend: Floats, size: Any, prices: tuple[float, float]) -> Floats:
    """The score whose top is the best choice at these prices; -inf for items never taken."""
    per_spend, per_place = prices
    if per_spend == 0:
        return np.where(value > 0, value / size, -np.inf)
    net = value - per_place * size
    return np.where(value > 0, net / np.maximum(spend, 1e-12 * spend.max()), -np.inf)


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
    per_spend, per_place = prices = shadow_prices(value, spend, 1.0, capacity, budget)
    chosen = in_order(descending(priority(value, spend, 1.0, prices)), spend, capacity, budget)
    reduced = value - per_spend * spend - per_place
    paid = per_spend * budget + per_place * min(capacity, len(value))
    bound = float(np.maximum(reduced, 0).sum() + paid)
    if bound - value[chosen].sum() > _NEGLIGIBLE_GAP * bound and np.ptp(spend[by_value]) > 0:
        chosen = _solve_margin(value, spend, capacity, budget, chosen, reduced)
    papers = in_order(by_value, spend, capacity, budget)
    return max(chosen, papers, key=lambda rows: value[rows].sum()), bound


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
    # The solver's tolerance is relative to the core's profit, and ours to the whole.
    gap = _NEGLIGIBLE_GAP * (1 + value[fixed].sum() / value[core].sum())
    # The solver may overshoot a limit by its tolerance; then it gets a slightly smaller one.
    for margin in (0, 1e-5):
        limits = [(budget - spend[fixed].sum()) / scale - margin, capacity - fixed.sum()]
        solved = milp(
            -value[core] / value[core].max(),
            integrality=np.ones(len(core)),
            bounds=Bounds(0, 1),
            constraints=LinearConstraint(uses, ub=limits),
            options={"node_limit": _NODE_LIMIT, "mip_rel_gap": gap},
        )
        if solved.x is not None:
            better = fixed.copy()
            better[core] = solved.x > 0.5
            if spend[better].sum() <= _with_rounding(budget):
                return max(chosen, better, key=lambda rows: value[rows].sum())
    return chosen
