"""Each covariate cut into a few dozen bins. The model sees a row only through its bins."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from causaldecide.core.arrays import Floats, Ints, batches
from causaldecide.data.pooling import pooled_cuts, pooled_range
from causaldecide.learners.anchor.state import Located, Reals

# So many rows put a bin's share within a few percent.
_MOST_ROWS = 100_000
# A value counts up to this many times the pooled range beyond that range.
_TAIL = 2
# Rows are located in batches, since each is copied.
_BATCH_ROWS = 20_000


@dataclass(frozen=True)
class Bins:
    """Covariate ``j`` takes ``width[j]`` encoded columns from ``first[j]``; a category takes many.

    Its bins are at ``start[j]:start[j + 1]`` in the other arrays, and the last is for missing
    values. ``upper`` is a bin's upper edge, and ``share`` its share of the training rows.
    """

    first: Ints
    width: Ints
    start: Ints
    upper: Floats
    share: Reals

    @classmethod
    def learn(cls, x: Floats, width: Ints) -> tuple[Bins, Floats]:
        """The bins, and the mean value in each."""
        first, sample = np.cumsum(width) - width, x[:: -(-len(x) // _MOST_ROWS)]
        # The tails get narrower bins, since curves change most there.
        count = 56 if len(x) < 40_000 else 112 if len(x) < 300_000 else 224
        levels = ndtr(1.25 * ndtri(np.arange(1, count) / count))
        parts = [
            _of_number(sample[:, j], levels) if k == 1 else _of_category(sample[:, j : j + k])
            for j, k in zip(first, width, strict=True)
        ]
        upper, rows, values = np.concatenate(parts, axis=1)
        start = np.cumsum([0, *(part.shape[1] for part in parts)])
        return cls(first, width, start, upper, (rows / len(sample)).astype(np.float32)), values

    def __len__(self) -> int:
        return len(self.first)

    def of(self, covariate: int) -> slice:
        return slice(self.start[covariate], self.start[covariate + 1])

    def locate(self, x: Floats) -> Located:
        from causaldecide.learners.anchor import loops

        located = np.empty((len(self), len(x)), np.uint8)
        for rows in batches(len(x), _BATCH_ROWS):
            columns = np.require(x[rows].T, np.float64, ["C", "W"])
            located[:, rows] = loops.locate(columns, self.first, self.width, self.start, self.upper)
        return located


def _of_category(indicators: Floats) -> Floats:
    rows = np.append(indicators.sum(axis=0) if indicators.size else len(indicators), 0)
    return np.array([np.zeros(len(rows)), rows, np.arange(len(rows))])


def _of_number(column: Floats, levels: Floats) -> Floats:
    """The upper edge, count and mean of each bin. None of them gives away a row's value."""
    values = np.sort(column[~np.isnan(column)])
    if not len(values):
        return np.array([[np.inf, np.inf], [0, len(column)], [0, 0]])
    starts: Ints = np.flatnonzero(values[1:] > values[:-1]) + 1
    if len(starts) > len(levels):
        starts = _cuts(values, starts, levels)
    cuts = np.unique(pooled_cuts(values, values[starts - 1]))
    upper = cuts[np.isfinite(cuts)]
    starts, (low, high) = values.searchsorted(upper, "right"), pooled_range(values)
    # One wild value must not make its bin's mean. Clipping a true tail would bend every line, which
    # cost several points of coverage on ACIC's amounts.
    values = values.clip(low - _TAIL * (high - low), high + _TAIL * (high - low))
    rows = np.diff(starts, prepend=0, append=len(values))
    means = np.add.reduceat(values, np.append(0, starts)) / rows
    return np.array([[*upper, np.inf, np.inf], [*rows, len(column) - len(values)], [*means, 0]])


def _cuts(values: Floats, changes: Ints, levels: Floats) -> Ints:
    """Where bins start in sorted values: at quantiles, and at even steps along a long tail."""
    wanted = levels * len(values)
    spread = values[changes[-len(changes) // 20]] - values[changes[len(changes) // 20]]
    if values[-1] - values[0] > 3 * spread:
        steps = np.linspace(values.min(), values.max(), 24)
        wanted = np.append(wanted, values.searchsorted(steps).astype(float))
    after = np.searchsorted(changes, wanted).clip(1, len(changes) - 1)
    return np.unique(changes[np.concatenate([after - (changes[after] - wanted > 1), [0]])])
