"""Terms for an additive model: a line for every column, and smooth bends for numeric ones."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from causaldecide.core.arrays import Bools, Floats, Ints, batches
from causaldecide.data.fences import spread
from causaldecide.nuisance.response import Terms

# Four cosines can follow a curve that turns three times.
BENDS = 4
# A fit's time grows with the square of its terms. Beyond this, only lines are fitted.
_MOST_BENT_COLUMNS = 40
# Enough rows to place every quantile within half a percentile.
_SAMPLE = 50_000


@dataclass(frozen=True)
class Basis:
    """Column 0 is the constant, then come the lines, then the bends.

    A bend is ``cos(k * pi * u)``, with ``u`` the covariate's quantile, less its own best line.
    Nearly uncorrelated terms let each one be shrunk on its own evidence.
    """

    columns: Ints
    low: Floats
    high: Floats
    center: Floats
    scale: Floats
    bent: Ints
    knots: list[Floats]
    quantiles: list[Floats]
    lines: Floats

    @classmethod
    def learn(cls, x: Floats, usable: list[int]) -> Basis:
        """Use no outcome, so that one basis can serve every fold."""
        columns = np.array([j for j in usable if np.ptp(x[:, j]) > 0], dtype=np.int64)
        sample = x[:: max(len(x) // _SAMPLE, 1), columns]
        low, high = np.quantile(sample, [0.002, 0.998], axis=0).reshape(2, -1)
        for i in np.flatnonzero(low == high):
            low[i], high[i] = x[:, columns[i]].min(), x[:, columns[i]].max()
        sample = np.clip(sample, low, high)
        distinct = [np.unique(values, return_counts=True) for values in sample.T]
        levels = np.array([len(values) for values, _ in distinct])
        scale = np.where(levels <= 2, (high - low) / 2, spread(sample))
        bent = np.flatnonzero(levels > 2)
        bent = bent if len(bent) <= _MOST_BENT_COLUMNS else bent[:0]
        knots, quantiles = [], []
        for i in bent:
            values, counts = distinct[i]
            u = (np.cumsum(counts) - counts / 2) / len(sample)
            keep = np.unique(np.searchsorted(u, np.linspace(u[0], u[-1], 33)).clip(0, len(u) - 1))
            knots.append(values[keep])
            quantiles.append(u[keep])
        lines = np.zeros((len(bent), BENDS, 2))
        basis = cls(columns, low, high, sample.mean(axis=0), scale, bent, knots, quantiles, lines)
        terms = basis._terms(sample)
        for b, i in enumerate(bent):
            bends, line = terms[:, basis.bend_columns(b)], terms[:, 1 + i]
            lines[b] = np.column_stack([bends.mean(axis=0), line @ bends / (line @ line)])
        return basis

    @property
    def width(self) -> int:
        return 1 + len(self.columns) + BENDS * len(self.bent)

    @property
    def is_bend(self) -> Bools:
        return np.arange(self.width) > len(self.columns)

    def bend_columns(self, b: int) -> slice:
        start = 1 + len(self.columns) + BENDS * b
        return slice(start, start + BENDS)

    def expand(self, x: Floats, dtype: DTypeLike = np.float64) -> Terms:
        terms = np.empty((len(x), self.width), dtype=dtype, order="F")
        for rows in batches(len(x), 20_000):
            terms[rows] = self._terms(x[rows][:, self.columns])
        return terms

    def _terms(self, x: Floats) -> Floats:
        from causaldecide.nuisance.loops import fill_bends

        terms = np.ones((self.width, len(x)))
        columns = np.ascontiguousarray(x.T)
        terms[1 : 1 + len(columns)] = (
            (np.clip(x, self.low, self.high) - self.center) / self.scale
        ).T
        for b, i in enumerate(self.bent):
            given = columns[i], terms[1 + i], self.knots[b], self.quantiles[b], self.lines[b]
            fill_bends(*given, terms[self.bend_columns(b)])
        return terms.T
