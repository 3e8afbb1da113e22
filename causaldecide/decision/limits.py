"""`Limits`: a budget, an overall capacity and capacities by arm."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from causaldecide.core.arrays import Floats
from causaldecide.core.errors import InputError, check_count, check_number
from causaldecide.data.coding import by_arm
from causaldecide.data.columns import label

TOTAL = "total"


@dataclass(frozen=True)
class Limits:
    """Infinite where there is none. ``by_arm`` is empty, or has a capacity for each treated arm."""

    budget: float = np.inf
    capacity: float = np.inf
    by_arm: tuple[float, ...] = ()

    @classmethod
    def of_list(cls, budget: Any, capacity: Any, labels: Sequence[Any] | None) -> "Limits":
        """For a list of rows. ``capacity`` is a count, or a dict of them by arm and for "total"."""
        return cls(
            np.inf if budget in (None, np.inf) else check_number("budget", budget, 0),
            *_capacities(capacity, labels, "capacity", lambda v: check_count("capacity", v)),
        )

    @classmethod
    def per_row(cls, budget_per_row: Any, share: Any, labels: Sequence[Any]) -> "Limits":
        """For a population. ``share`` is a share of it, or a dict of them as above."""
        return cls(
            np.inf if budget_per_row is None else check_number("budget_per_row", budget_per_row, 0),
            *_capacities(share, labels, "share", lambda v: check_number("share", v, 0, 1)),
        )

    def __bool__(self) -> bool:
        return bool(np.isfinite(self.vector(len(self.by_arm))).any())

    def vector(self, arms: int) -> Floats:
        """The budget, the capacity, then each arm's."""
        return np.array([self.budget, self.capacity, *(self.by_arm or [np.inf] * arms)])

    def scaled(self, money: float, places: float) -> "Limits":
        by_arm = tuple(places * own for own in self.by_arm)
        return Limits(money * self.budget, places * self.capacity, by_arm)


def _capacities(given: Any, labels: Sequence[Any] | None, name: str, check: Any) -> Any:
    def read(value: Any) -> float:
        return np.inf if value is None or (np.isscalar(value) and value == np.inf) else check(value)

    if not isinstance(given, Mapping):
        return read(given), ()
    if labels is None:
        raise InputError(f"{name} is given by arm, but the estimates name no arms.", argument=name)
    names = list(labels) + [TOTAL] * (TOTAL not in map(label, labels))
    found = [*map(read, by_arm(given, names, name, complete=False)), np.inf]
    return found[len(labels)], tuple(found[: len(labels)])


def with_rounding(limit: Any) -> Any:
    """Three contacts at 0.1 fit a budget of 0.3, although their binary sum is a hair more."""
    return limit * (1 + 1e-12)
