"""`Limits`: a budget, an overall capacity and capacities by arm, as the user gives them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from causaldecide.core.arrays import Floats
from causaldecide.core.errors import InputError, check_count, check_number
from causaldecide.core.types import ByArm, Label
from causaldecide.data.coding import by_arm
from causaldecide.data.columns import label
from causaldecide.decision.resources import SPEND, TREATED, Resource, Resources

TOTAL = "total"
# A count of rows or a share of them: overall, or in a dict by arm and for "total".
Capacity = ByArm[float | None]


@dataclass(frozen=True)
class Limits:
    """Infinite where there is none. ``by_arm`` is empty, or has a capacity for each treated arm."""

    budget: float = np.inf
    capacity: float = np.inf
    by_arm: tuple[float, ...] = ()

    @classmethod
    def of_list(
        cls, budget: float | None, capacity: Capacity, labels: Sequence[Label] | None
    ) -> Limits:
        """For a list of rows."""
        return cls(
            np.inf if budget in (None, np.inf) else check_number("budget", budget, 0),
            *_capacities(capacity, labels, "capacity", partial(check_count, "capacity")),
        )

    @classmethod
    def per_row(
        cls, budget_per_row: float | None, share: Capacity, labels: Sequence[Label]
    ) -> Limits:
        """For a population, of which ``share`` is a share."""
        return cls(
            np.inf if budget_per_row is None else check_number("budget_per_row", budget_per_row, 0),
            *_capacities(share, labels, "share", lambda v: check_number("share", v, 0, 1)),
        )

    def __bool__(self) -> bool:
        return bool(np.isfinite([self.budget, self.capacity, *self.by_arm]).any())

    def resources(self, spend: Floats, money: float = 1.0, places: float = 1.0) -> Resources:
        """For rows with this expected ``spend``, by (treated arm, row).

        The budget is multiplied by ``money``, and the capacities by ``places``.
        """
        arms = np.eye(len(spend))[:, :, None]
        return Resources(
            (
                Resource(SPEND, spend, money * self.budget),
                Resource(TREATED, arms.sum(axis=0), places * self.capacity),
                *(
                    Resource(f"{TREATED} with arm {arm + 1}", arms[arm], places * capacity)
                    for arm, capacity in enumerate(self.by_arm)
                ),
            )
        )


def _capacities(
    given: Capacity, labels: Sequence[Label] | None, name: str, check: Callable[[float], float]
) -> tuple[float, tuple[float, ...]]:
    """The overall capacity, and those by arm."""

    def read(value: float | None) -> float:
        return np.inf if value is None or (np.isscalar(value) and value == np.inf) else check(value)

    if not isinstance(given, Mapping):
        return read(given), ()
    if labels is None:
        raise InputError(f"{name} is given by arm, but the estimates name no arms.", argument=name)
    names = list(labels) + [TOTAL] * (TOTAL not in map(label, labels))
    capacities = [*map(read, by_arm(given, names, name, complete=False)), np.inf]
    return capacities[len(labels)], tuple(capacities[: len(labels)])
