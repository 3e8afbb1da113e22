"""`Resources`: everything that a list uses and that may be limited, by name.

Allocation knows nothing else of limits, so a new kind of limit is a new `Resource`.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from causaldecide.core.arrays import Bools, Floats, Ints, take_rows

# Every list has these two, bounded or not, since its rows are ranked by what they earn per unit of
# one of them.
SPEND, TREATED = "spend", "treated"
# What one more unit of each resource would earn, by name. One that is left out is free.
Prices = Mapping[str, float]
# How many rows each row counts for.
Size = float | Floats


@dataclass(frozen=True)
class Resource:
    """``use`` is what a row takes of it under each arm, with axes (treated arm, row). Where all
    rows take the same it has a single one. ``bound`` is the most for the list, or infinite."""

    name: str
    use: Floats
    bound: float = np.inf

    @property
    def by_row(self) -> bool:
        return self.use.shape[1] != 1

    def of_list(self, arm: Ints, rows: Ints | None = None) -> Floats:
        """What each row takes, or each of ``rows``, given its arm, with 0 for the control."""
        if not self.by_row:
            return np.append(0.0, self.use)[arm]
        taken = self.use[arm - 1, np.arange(len(arm)) if rows is None else rows]
        return np.where(arm > 0, taken, 0.0)


@dataclass(frozen=True)
class Resources:
    """Arrays by resource are in the order of ``entries``."""

    entries: tuple[Resource, ...]

    def __iter__(self) -> Iterator[Resource]:
        return iter(self.entries)

    def __getitem__(self, name: str) -> Resource:
        return self.entries[self.names.index(name)]

    @property
    def names(self) -> list[str]:
        return [resource.name for resource in self]

    @property
    def bounds(self) -> Floats:
        return np.array([resource.bound for resource in self])

    @property
    def further(self) -> list[Resource]:
        """All but `SPEND` and `TREATED`."""
        return [resource for resource in self if resource.name not in (SPEND, TREATED)]

    @property
    def bounded(self) -> Resources:
        return Resources(tuple(resource for resource in self if np.isfinite(resource.bound)))

    def named(self, prices: Floats) -> Prices:
        return dict(zip(self.names, prices.tolist(), strict=True))

    def with_bounds(self, bounds: Floats) -> Resources:
        pairs = zip(self, bounds, strict=True)
        return Resources(tuple(replace(resource, bound=bound) for resource, bound in pairs))

    def take(self, rows: Ints | slice) -> Resources:
        taken = (replace(r, use=take_rows(r.use, rows)) if r.by_row else r for r in self)
        return Resources(tuple(taken))

    def used_by(self, policy: Floats | Bools, size: Size = 1.0) -> Floats:
        """How much of each resource a policy takes."""
        weighted = policy * size
        by_arm = weighted.sum(axis=1, keepdims=True)
        return np.array(
            [np.einsum("ai,ai->", weighted if r.by_row else by_arm, r.use) for r in self]
        )

    def net_values(self, value: Floats, prices: Prices) -> Floats:
        """Each arm's value less the price of its use, with axes (arm, row), the control first."""
        net, flat = np.zeros((len(value) + 1, value.shape[1])), np.zeros((len(value), 1))
        net[1:] = value
        for resource in self:
            if price := prices.get(resource.name, 0.0):
                if resource.by_row:
                    net[1:] -= price * resource.use
                else:
                    flat += price * resource.use
        net[1:] -= flat
        return net

    def worth(self, prices: Prices) -> float:
        """Of all that the bounds allow, at these prices."""
        return float(sum(price * self[name].bound for name, price in prices.items() if price))


def with_rounding(bound: Size) -> Size:
    """Three contacts at 0.1 fit a budget of 0.3, although their binary sum is a hair more."""
    return bound * (1 + 1e-12)


def policy_of(arm: Ints, arms: int) -> Bools:
    """Each row's arm, 0 for the control, as a table of (treated arm, row)."""
    return arm == np.arange(1, arms + 1)[:, None]
