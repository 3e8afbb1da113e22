"""`Payoff`: what each arm earns and costs, as straight lines in the mean outcome."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from causaldecide.core.arrays import Floats, Ints, group_sums
from causaldecide.decision.means import Means


@dataclass(frozen=True)
class Line:
    """``fixed + per_outcome * mean``, with axes (arm, row). A part that is the same for all rows
    has a single one."""

    fixed: Floats
    per_outcome: Floats

    @classmethod
    def by_arm(cls, fixed: list[Any], per_outcome: list[Any]) -> "Line":
        """From a number or a per-row array for each arm."""
        return cls(
            *(
                np.array(np.broadcast_arrays(*map(np.atleast_1d, own)), float)
                for own in (fixed, per_outcome)
            )
        )

    def __sub__(self, other: "Line") -> "Line":
        return Line(self.fixed - other.fixed, self.per_outcome - other.per_outcome)

    def take(self, rows: Any) -> "Line":
        parts = (self.fixed, self.per_outcome)
        return Line(*(own if own.shape[1] == 1 else own[:, rows] for own in parts))


@dataclass(frozen=True)
class Plane:
    """Expected causal profit as ``intercept + stake * effect + slope * treated mean``.

    ``intercept`` is the profit of treating a row whose outcome is 0 either way. ``stake`` is what
    one unit of outcome adds without treatment, the paper's D, and ``slope`` how much more it adds
    with treatment.
    """

    intercept: Any
    stake: Any
    slope: Any

    def ecp(self, effect: Any, treated: Any) -> Any:
        return self.intercept + self.stake * effect + self.slope * treated


@dataclass(frozen=True)
class Payoff:
    """The benefit and the cost of every arm, the control first."""

    benefit: Line
    cost: Line

    @cached_property
    def value(self) -> Line:
        return self.benefit - self.cost

    @cached_property
    def plane(self) -> Plane:
        """With axes (treated arm, row)."""
        fixed, each = self.value.fixed, self.value.per_outcome
        return Plane(fixed[1:] - fixed[0], each[0], each[1:] - each[0])

    @property
    def spending(self) -> Line:
        """The cost that counts against a budget: that of the treated arms."""
        treated = (np.arange(len(self.cost.fixed)) > 0)[:, None]
        return Line(treated * self.cost.fixed, treated * self.cost.per_outcome)

    @property
    def contact(self) -> Floats:
        """What a treated row costs whether its outcome is 0 or 1, by (treated arm, row)."""
        return self.cost.fixed[1:] + np.minimum(self.cost.per_outcome[1:], 0)

    @property
    def direction(self) -> Floats:
        """-1 where less of the outcome is wanted, else 1. Rows with nothing at stake follow the
        rest."""
        each = self.value.per_outcome
        stake = np.where(each[0] != 0, each[0], each[1:].mean(axis=0))
        return np.where(np.where(stake != 0, stake, stake.sum()) < 0, -1.0, 1.0)

    def ecp(self, means: Means) -> Floats:
        """Each treated arm's expected profit over the control."""
        plane = self.plane
        ecp = plane.ecp(means.effect, means.treated)
        # A row that breaks even exactly must not be treated on a rounding error.
        ecp[
            np.abs(ecp) <= 1e-13 * (np.abs(plane.intercept) + np.abs(plane.stake * means.effect))
        ] = 0
        return ecp

    def ecp_se(self, means: Means) -> Floats | None:
        """None if the means lack what it takes. Without their covariance, the bound that holds for
        any correlation."""
        plane = self.plane
        if means.effect_se is None or (means.treated_se is None and plane.slope.any()):
            return None
        by_effect = plane.stake * means.effect_se
        by_treated = plane.slope * (0.0 if means.treated_se is None else means.treated_se)
        if means.covariance is None:
            return np.abs(by_effect) + np.abs(by_treated)
        cross = 2 * plane.stake * plane.slope * means.covariance
        return np.sqrt(np.maximum(by_effect**2 + by_treated**2 + cross, 0))

    def spend(self, means: Means) -> Floats:
        """Each treated arm's expected spend. A negative amount earns no budget back."""
        return np.maximum(self.cost.fixed[1:] + self.cost.per_outcome[1:] * means.treated, 0)

    def take(self, rows: Any) -> "Payoff":
        return Payoff(self.benefit.take(rows), self.cost.take(rows))

    def sharing_contact(self, unit: Ints) -> "Payoff":
        """Pay the `contact` once per unit, split evenly among its rows.

        Where rows of a unit differ, the dearest contact is the one paid.
        """
        fixed, sizes = self.cost.fixed + np.zeros(len(unit)), group_sums(unit, None)
        for cost, contact in zip(fixed[1:], self.contact, strict=True):
            dearest = np.zeros(len(sizes))
            np.maximum.at(dearest, unit, np.broadcast_to(contact, len(unit)))
            cost += (dearest / sizes)[unit] - contact
        return replace(self, cost=replace(self.cost, fixed=fixed))
