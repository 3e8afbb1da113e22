"""The prices at which several limits are all met, by column generation (Dantzig and Wolfe, 1960).

At any prices, each row takes the arm with the most ``value - price * use``. A small linear program
mixes such policies to fit the limits, and its duals are the next prices to try. Rows that are alike
always get the same mixture.
"""

import numpy as np
from scipy.optimize import linprog

from causaldecide.core.arrays import Floats, group_sums
from causaldecide.decision.margin import SAMPLE, margins, net_values, policy_of
from causaldecide.decision.steps import best_arm

_TOLERANCE = 1e-8
_MOST_ROUNDS = 1500
_TOLERANCES = {"primal_feasibility_tolerance": 1e-9, "dual_feasibility_tolerance": 1e-9}


def priced_policy(
    value: Floats, spend: Floats, size: Floats, limits: Floats
) -> tuple[Floats, Floats]:
    """The best policy when rows may be split, and the price of each limit."""
    if len(size) > 3 * SAMPLE:
        for margin in margins(value, spend, size, limits, lambda *sample: _mix(*sample)[1]):
            near = margin.near
            mixed, prices = _mix(value[:, near], spend[:, near], size[near], margin.left)
            if margin.holds(value, spend, prices):
                policy = policy_of(margin.arm, len(value)).astype(np.float64)
                policy[:, near] = mixed
                return policy, prices
    return _mix(value, spend, size, limits)


def _mix(value: Floats, spend: Floats, size: Floats, limits: Floats) -> tuple[Floats, Floats]:
    value, spend, rows = (
        np.ascontiguousarray(value),
        np.ascontiguousarray(spend),
        np.arange(len(size)),
    )
    finite = np.isfinite(limits)
    # Scaled so that the solver's tolerances are relative ones.
    worth = np.maximum(value.max(axis=0), 0) @ size or 1.0
    most = np.array([spend.max(axis=0) @ size or 1.0, *[size.sum()] * (len(limits) - 1)])
    scale = np.clip(limits, 1e-6 * most, most)[finite]

    def respond(prices: Floats) -> tuple[float, Floats]:
        arm = best_arm(net_values(value, spend, prices))
        treated, places = arm > 0, group_sums(arm, size, len(value) + 1)[1:]
        earned, spent = (np.where(treated, own[arm - 1, rows], 0) @ size for own in (value, spend))
        return float(earned), np.array([spent, places.sum(), *places])[finite]

    tried, columns = [], []
    prices = best = duals = np.zeros(len(limits))
    bound, reached = np.inf, -np.inf
    for _ in range(_MOST_ROUNDS):
        earned, used = respond(prices)
        tried.append(prices)
        columns.append([earned / worth, *(used / scale), 1.0])
        if (upper := earned + float(prices[finite] @ (limits[finite] - used))) < bound:
            bound, best = upper, prices
        table = np.array(columns).T
        solved = linprog(-table[0], table[1:], [*(limits[finite] / scale), 1], options=_TOLERANCES)
        if not solved.success:
            raise RuntimeError(f"The allocation could not be solved: {solved.message}")
        stalled, reached, before = -solved.fun * worth <= reached, -solved.fun * worth, duals
        duals = np.zeros(len(limits))
        duals[finite] = np.maximum(-solved.ineqlin.marginals[:-1], 0) * worth / scale
        if bound - reached <= _TOLERANCE * bound + 1e-12 * worth:
            break
        if stalled and np.array_equal(duals, before):
            if np.array_equal(prices, duals):
                break
            prices = duals
        else:
            # The duals swing widely, so they are damped by the best prices so far (Wentges, 1997).
            prices = 0.6 * best + 0.4 * duals
    policy = np.zeros(value.shape)
    for k in np.flatnonzero(solved.x > 1e-12):
        policy += solved.x[k] * policy_of(best_arm(net_values(value, spend, tried[k])), len(value))
    return np.where(policy > 1 - 1e-9, 1.0, policy), best
