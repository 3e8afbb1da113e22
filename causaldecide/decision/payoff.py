"""`Payoff`: what each arm earns and costs, as straight lines in the mean outcome."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from causaldecide.core.arrays import Bools, Floats, Ints, group_sums
from causaldecide.core.types import ColumnName
from causaldecide.decision.means import Means
from causaldecide.inference.cumulants import Values


@dataclass(frozen=True)
class Line:
    """``fixed + per_outcome * mean``, with axes (arm, row). A part that is the same for all rows
    has a single one."""

    fixed: Floats
    per_outcome: Floats

    @classmethod
    def by_arm(cls, fixed: Sequence[Values], per_outcome: Sequence[Values]) -> Line:
        """From a number or a per-row array for each arm."""

        def stacked(by_arm: Sequence[Values]) -> Floats:
            return np.array(np.broadcast_arrays(*map(np.atleast_1d, by_arm)), float)

        return cls(stacked(fixed), stacked(per_outcome))

    @classmethod
    def at(cls, worth: Values, arms: int) -> Line:
        """One unit of outcome is worth the same in each of so many arms, the control included."""
        return cls.by_arm([0.0] * arms, [worth] * arms)

    @property
    def if_treated(self) -> Line:
        """The same, but worth nothing in the control."""
        treated = (np.arange(len(self.fixed)) > 0)[:, None]
        return Line(treated * self.fixed, treated * self.per_outcome)

    def __sub__(self, other: Line) -> Line:
        return Line(self.fixed - other.fixed, self.per_outcome - other.per_outcome)

    def take(self, rows: Ints | Bools | slice) -> Line:
        parts = (self.fixed, self.per_outcome)
        return Line(*(part if part.shape[1] == 1 else part[:, rows] for part in parts))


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

    def ecp(self, effect: Values, treated: Values) -> Floats:
        return self.intercept + self.stake * effect + self.slope * treated


@dataclass(frozen=True)
class Payoff:
    """The benefit and the cost of every arm, the control first, as lines in the study's outcome.

    ``side`` has a line for what each further outcome is worth, by its column.
    """

    benefit: Line
    cost: Line
    side: Mapping[ColumnName, Line] = field(default_factory=dict)

    @cached_property
    def value(self) -> Line:
        return self.benefit - self.cost

    @cached_property
    def plane(self) -> Plane:
        """With axes (treated arm, row)."""
        fixed, worth = self.value.fixed, self.value.per_outcome
        return Plane(fixed[1:] - fixed[0], worth[0], worth[1:] - worth[0])

    @property
    def contact(self) -> Floats:
        """What a treated row costs whether its outcome is 0 or 1, by (treated arm, row)."""
        return self.cost.fixed[1:] + np.minimum(self.cost.per_outcome[1:], 0)

    @property
    def direction(self) -> Floats:
        """-1 where less of the outcome is wanted, else 1. Rows with nothing at stake follow the
        rest."""
        worth = self.value.per_outcome
        stake = np.where(worth[0] != 0, worth[0], worth[1:].mean(axis=0))
        return np.where(np.where(stake != 0, stake, stake.sum()) < 0, -1.0, 1.0)

    def ecp(self, means: Means) -> Floats:
        """Each treated arm's expected profit over the control."""
        plane = self.plane
        ecp = plane.ecp(means.effect, means.treated)
        # A row that breaks even exactly must not be treated on a rounding error.
        rounding = 1e-13 * (np.abs(plane.intercept) + np.abs(plane.stake * means.effect))
        ecp[np.abs(ecp) <= rounding] = 0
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

    def take(self, rows: Ints | Bools | slice) -> Payoff:
        side = {name: line.take(rows) for name, line in self.side.items()}
        return Payoff(self.benefit.take(rows), self.cost.take(rows), side)

    def observing(self, money: ColumnName) -> Payoff:
        """With the outcome ``money`` in place of the benefits that were assumed."""
        arms = len(self.cost.fixed)
        return Payoff(Line.at(0.0, arms), self.cost, {**self.side, money: Line.at(1.0, arms)})

    def sharing_contact(self, unit: Ints) -> Payoff:
        """Pay the `contact` once per unit, split evenly among its rows.

        Where rows of a unit differ, the dearest contact is the one paid.
        """
        fixed, sizes = self.cost.fixed + np.zeros(len(unit)), group_sums(unit, None)
        for cost, contact in zip(fixed[1:], self.contact, strict=True):
            dearest = np.zeros(len(sizes))
            np.maximum.at(dearest, unit, np.broadcast_to(contact, len(unit)))
            cost += (dearest / sizes)[unit] - contact
        return replace(self, cost=replace(self.cost, fixed=fixed))
