"""The prices at which several limits are all met, by column generation (Dantzig and Wolfe, 1960).

At any prices, each row takes the arm with the most ``value - price * use``. A small linear program
mixes such policies to fit the limits, and its duals are the next prices to try. Rows that are alike
always get the same mixture.
"""

from typing import Any

import numpy as np
from scipy.optimize import linprog

from causaldecide.core.arrays import Floats, Ints, group_sums
from causaldecide.decision.steps import best_arm

_TOLERANCE = 1e-8
_MOST_ROUNDS = 1500
_SAMPLE = 10_000
_TOLERANCES = {"primal_feasibility_tolerance": 1e-9, "dual_feasibility_tolerance": 1e-9}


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


def priced_policy(
    value: Floats, spend: Floats, size: Floats, limits: Floats
) -> tuple[Floats, Floats]:
    """The best policy when rows may be split, and the price of each limit.

    In a long list a sample gives rough prices, which settle all rows but those near a margin.
    """
    if (count := len(size)) > 3 * _SAMPLE:
        some = np.random.default_rng(0).choice(count, _SAMPLE, replace=False)
        scaled = limits * size[some].sum() / size.sum()
        rough = net_values(
            value, spend, _mix(value[:, some], spend[:, some], size[some], scaled)[1]
        )
        arm = best_arm(rough)
        top = rough.max(axis=0)
        rough[arm, np.arange(count)] = -np.inf
        lead = top - rough.max(axis=0)
        for share in (0.06, 0.25):
            near = lead <= np.quantile(lead[some], share)
            policy = policy_of(arm, len(value)) * np.float64(1) * ~near
            if ((left := limits - usage(policy, spend, size)) < 0).any():
                continue
            policy[:, near], prices = _mix(value[:, near], spend[:, near], size[near], left)
            net = net_values(value, spend, prices)
            regret = (net.max(axis=0) - net[arm, np.arange(count)]) @ (size * ~near)
            if regret <= 10 * _TOLERANCE * (np.maximum(value, 0) * policy).sum(axis=0) @ size:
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
        return earned, np.array([spent, places.sum(), *places])[finite]

    tried, columns = [], []
    prices = best = duals = np.zeros(len(limits))
    bound, reached = np.inf, -np.inf
    for _ in range(_MOST_ROUNDS):
        earned, used = respond(prices)
        tried.append(prices)
        columns.append([earned / worth, *(used / scale), 1.0])
        if (upper := earned + prices[finite] @ (limits[finite] - used)) < bound:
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
