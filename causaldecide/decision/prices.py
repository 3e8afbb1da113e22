"""The prices at which several bounds are all met, by column generation (Dantzig and Wolfe, 1960).

At any prices, each row takes the arm with the most ``value - price * use``. A small linear program
mixes such policies to fit the bounds, and its duals are the next prices to try. Rows that are alike
always get the same mixture.
"""

import numpy as np
from scipy.optimize import linprog

from causaldecide.core.arrays import Floats, Ints
from causaldecide.decision.margin import SAMPLE, margins
from causaldecide.decision.resources import Prices, Resources, policy_of
from causaldecide.decision.steps import best_arm

# The relative gap at which to stop. The solver's own tolerances must be tighter.
_GAP = 1e-8
_SOLVER = {"primal_feasibility_tolerance": _GAP / 10, "dual_feasibility_tolerance": _GAP / 10}
# A guard against a cycle. The mixture fits the bounds after any round.
_MOST_ROUNDS = 1500
# The duals swing widely, so the best prices so far keep this weight (Wentges, 1997). It changes
# only the number of rounds.
_DAMPING = 0.6


def priced_policy(value: Floats, resources: Resources, size: Floats) -> tuple[Floats, Prices]:
    """The best policy when rows may be split, and the price of each bounded resource."""
    if len(size) > 3 * SAMPLE:
        for margin in margins(value, resources, size, lambda *sample: _mix(*sample)[1]):
            mixed, prices = _mix(value[:, margin.near], margin.left, size[margin.near])
            if margin.holds(value, resources, prices):
                policy = policy_of(margin.arm, len(value)).astype(np.float64)
                policy[:, margin.near] = mixed
                return policy, prices
    return _mix(value, resources, size)


def _mix(value: Floats, resources: Resources, size: Floats) -> tuple[Floats, Prices]:
    value, rows = np.ascontiguousarray(value), np.arange(len(size))
    bounded = resources.bounded
    bounds = bounded.bounds
    # Scaled so that the solver's tolerances are relative ones.
    worth = np.maximum(value.max(axis=0), 0) @ size or 1.0
    most = np.array([(resource.use.max(axis=0) * size).sum() or 1.0 for resource in bounded])
    scale = np.clip(bounds, 1e-6 * most, most)

    def named(prices: Floats) -> Prices:
        return dict(zip(bounded.names, prices, strict=True))

    def respond(prices: Floats) -> Ints:
        return best_arm(bounded.net_values(value, named(prices)))

    tried, columns = [], []
    prices = best = duals = np.zeros(len(bounds))
    dual_bound, reached = np.inf, -np.inf
    for _ in range(_MOST_ROUNDS):
        arm = respond(prices)
        earned = float(np.where(arm > 0, value[arm - 1, rows], 0) @ size)
        used = bounded.used_by_list(arm, size)
        tried.append(prices)
        columns.append([earned / worth, *(used / scale), 1.0])
        if (upper := earned + float(prices @ (bounds - used))) < dual_bound:
            dual_bound, best = upper, prices
        table = np.array(columns).T
        solved = linprog(-table[0], table[1:], [*(bounds / scale), 1], options=_SOLVER)
        if not solved.success:
            raise RuntimeError(f"The allocation could not be solved: {solved.message}")
        stalled, reached, before = -solved.fun * worth <= reached, -solved.fun * worth, duals
        duals = np.maximum(-solved.ineqlin.marginals[:-1], 0) * worth / scale
        if dual_bound - reached <= _GAP * dual_bound + 1e-12 * worth:
            break
        if stalled and np.array_equal(duals, before):
            if np.array_equal(prices, duals):
                break
            prices = duals
        else:
            prices = _DAMPING * best + (1 - _DAMPING) * duals
    policy = np.zeros(value.shape)
    for k in np.flatnonzero(solved.x > 1e-12):
        policy += solved.x[k] * policy_of(respond(tried[k]), len(value))
    return np.where(policy > 1 - 1e-9, 1.0, policy), named(best)
