"""Geometry of the (P11, ite) plane. Equations are those of Olaya and others (2021)."""

from typing import Any

import numpy as np

from causaldecide.core.arrays import Floats
from causaldecide.decision.values import RowValues

FEASIBLE_SET = np.array([[0.0, 0.0], [0.0, -1.0], [1.0, 0.0], [1.0, 1.0]])
"""Corners ``(p11, ite)`` of the set where both probabilities lie in [0, 1] (Eq. 26)."""


def is_feasible(ite: Any, p11: Any) -> Any:
    ite, p11 = np.asarray(ite), np.asarray(p11)
    return (p11 >= 0) & (p11 <= 1) & (ite <= p11) & (ite >= p11 - 1)


def line(values: RowValues) -> tuple[Any, Any]:
    """``gamma`` and ``delta`` (Eq. 23, 24)."""
    stake = np.where(values.stake == 0, np.nan, values.stake)
    return -values.intercept / stake + 0.0, -values.p11_slope / stake + 0.0


def distance(values: RowValues, ite: Any, p11: Any) -> Any:
    """Eq. 32 with the sign of the profit, which also covers D < 0 and D = 0."""
    steepness = np.hypot(values.stake, values.p11_slope)
    return values.ecp(ite, p11) / np.where(steepness == 0, np.nan, steepness)


def threshold(values: RowValues) -> float:
    return float(-values.intercept / values.p11_slope) if values.p11_slope else np.nan


def _corner_profits(values: RowValues) -> Floats:
    return values.ecp(FEASIBLE_SET[:, 1], FEASIBLE_SET[:, 0])


def profitable(values: RowValues) -> bool:
    """Profit is linear, so it is positive somewhere only if it is at a corner."""
    return bool(_corner_profits(values).max() > 0)


def bonus(values: RowValues) -> bool:
    return bool(_corner_profits(values)[FEASIBLE_SET[:, 1] <= 0].max() > 0)


def treatment_set(values: RowValues) -> Floats:
    """The feasible set cut by the boundary, as a polygon; empty if nobody is worth treating."""
    profits, corners = _corner_profits(values), []
    for i, j in zip(range(4), (1, 2, 3, 0), strict=True):
        if profits[i] > 0:
            corners.append(FEASIBLE_SET[i])
        if (profits[i] > 0) != (profits[j] > 0):
            along = profits[i] / (profits[i] - profits[j])
            corners.append(FEASIBLE_SET[i] + along * (FEASIBLE_SET[j] - FEASIBLE_SET[i]))
    return np.array(corners).reshape(-1, 2)
