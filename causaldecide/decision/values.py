"""Benefits and costs as numbers, and the profit that is linear in them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from causaldecide.core.arrays import Floats, Ints, group_sums


@dataclass(frozen=True)
class RowValues:
    """Each entry is one number, or an array with one per row."""

    b11: Any
    b10: Any
    b01: Any
    b00: Any
    c11: Any
    c10: Any
    c01: Any
    c00: Any

    @property
    def intercept(self) -> Any:
        """``cb01 - cb00``: the profit of treating a row whose outcome is 0 either way."""
        return (self.b01 - self.c01) - (self.b00 - self.c00)

    @property
    def treated_stake(self) -> Any:
        """``cb11 - cb01``: what outcome 1 adds under treatment."""
        return (self.b11 - self.c11) - (self.b01 - self.c01)

    @property
    def stake(self) -> Any:
        """``D = cb10 - cb00``: what outcome 1 adds without treatment."""
        return (self.b10 - self.c10) - (self.b00 - self.c00)

    @property
    def p11_slope(self) -> Any:
        return self.treated_stake - self.stake

    @property
    def direction(self) -> Any:
        """-1 where outcome 1 is the bad one, else 1. Rows with nothing at stake follow the rest."""
        stake = np.where(self.stake != 0, self.stake, self.treated_stake)
        return np.where(np.where(stake != 0, stake, np.mean(stake)) < 0, -1.0, 1.0)

    def ecp(self, ite: Any, p11: Any) -> Any:
        return self.intercept + self.stake * ite + self.p11_slope * p11

    def ecp_se(self, ite_se: Floats, p11_se: Floats, covariance: Floats | None) -> Floats:
        """Without a covariance, the bound that holds for any correlation."""
        by_ite, by_p11 = self.stake * ite_se, self.p11_slope * p11_se
        if covariance is None:
            return np.abs(by_ite) + np.abs(by_p11)
        cross = 2 * self.stake * self.p11_slope * covariance
        return np.sqrt(np.maximum(by_ite**2 + by_p11**2 + cross, 0))

    def spend(self, p11: Any) -> Any:
        """Expected spend if treated."""
        return self.c01 + (self.c11 - self.c01) * p11

    @property
    def net(self) -> tuple[Any, Any, Any, Any]:
        """``cb11, cb01, cb10, cb00``."""
        return self.b11 - self.c11, self.b01 - self.c01, self.b10 - self.c10, self.b00 - self.c00

    def take(self, rows: Any) -> "RowValues":
        return RowValues(**{k: v[rows] if np.ndim(v) else v for k, v in vars(self).items()})

    def sharing_contact(self, unit: Ints) -> "RowValues":
        """Pay the cost of contact, ``min(c11, c01)``, once per unit, split evenly among its rows.

        Where rows of a unit differ, the dearest contact is the one paid.
        """
        own = np.broadcast_to(np.minimum(self.c11, self.c01), len(unit))
        once = np.zeros(unit.max(initial=-1) + 1)
        np.maximum.at(once, unit, own)
        share = once[unit] / group_sums(unit, None)[unit]
        return replace(self, c11=self.c11 - own + share, c01=self.c01 - own + share)
