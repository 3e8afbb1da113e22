"""Geometry of the (P11, ite) plane. Equations are those of Olaya and others (2021)."""

import numpy as np

from causaldecide.core.arrays import Floats
from causaldecide.decision.payoff import Plane
from causaldecide.inference.cumulants import Values

FEASIBLE_SET = np.array([[0.0, 0.0], [0.0, -1.0], [1.0, 0.0], [1.0, 1.0]])
"""Corners ``(p11, ite)`` of the set where both probabilities lie in [0, 1] (Eq. 26)."""


def line(plane: Plane) -> tuple[Values, Values]:
    """``gamma`` and ``delta`` (Eq. 23, 24)."""
    stake = np.where(plane.stake == 0, np.nan, plane.stake)
    return -plane.intercept / stake + 0.0, -plane.slope / stake + 0.0


def threshold(plane: Plane) -> float:
    return float(-plane.intercept / plane.slope) if plane.slope else np.nan


def corner_profits(plane: Plane) -> Floats:
    """Profit is linear, so it is positive somewhere only if it is at a corner."""
    return plane.ecp(FEASIBLE_SET[:, 1], FEASIBLE_SET[:, 0])


def treatment_set(plane: Plane) -> Floats:
    """The feasible set cut by the boundary, as a polygon; empty if nobody is worth treating."""
    profits, corners = corner_profits(plane), []
    for i, j in zip(range(4), (1, 2, 3, 0), strict=True):
        if profits[i] > 0:
            corners.append(FEASIBLE_SET[i])
        if (profits[i] > 0) != (profits[j] > 0):
            along = profits[i] / (profits[i] - profits[j])
            corners.append(FEASIBLE_SET[i] + along * (FEASIBLE_SET[j] - FEASIBLE_SET[i]))
    return np.array(corners).reshape(-1, 2)
