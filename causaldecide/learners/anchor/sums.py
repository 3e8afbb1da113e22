"""Sums over many rows, for a few hundred terms at once. No term's column is held whole."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from causaldecide.core.arrays import Floats, Ints, batches
from causaldecide.learners.anchor.columns import compiled
from causaldecide.learners.anchor.state import NONE, Draw, Located, Reals
from causaldecide.learners.anchor.training import Training

# So many rows of a few hundred terms stay in the processor's cache.
_BLOCK = 512
# Several blocks a call, since each call may wait for Python's lock.
_BATCH = 4096


@dataclass(frozen=True)
class Columns:
    """Term ``t`` is ``(product of its factors - centre) * weight[t, arm]``, times the row's slope
    for its part: 0 for the baseline, and 1 for the effects."""

    rows: Training
    factors: Ints
    centre: Floats
    weight: Floats
    part: Ints

    def _batches(self, slopes: Reals) -> Iterator[tuple[int, slice, Ints, Reals]]:
        """Some rows of one arm, the terms that act on that arm, and their values (term, row)."""
        rows, dictionary = self.rows, self.rows.x.dictionary
        used, places = np.unique(np.append(NONE, self.factors), return_inverse=True)
        tables, covariate = np.ones((len(used), 256), np.float32), dictionary.covariate[used]
        for table, factor in zip(tables[1:], used[1:], strict=True):
            values = dictionary.table(factor)
            table[: len(values)] = values
        places, ends = places[1:].reshape(-1, 3), np.searchsorted(rows.arm, range(rows.n_arms + 1))
        for arm in range(rows.n_arms):
            at = np.flatnonzero(self.weight[:, arm])
            terms = places[at], self.centre[at], self.weight[at, arm], self.part[at]
            for part in batches(ends[arm + 1] - ends[arm], _BATCH):
                batch = slice(ends[arm] + part.start, ends[arm] + part.stop)
                given = rows.x.located, batch.start, batch.stop, tables, covariate, slopes
                yield arm, batch, at, _values(*given, *terms)

    def combine(self, coefficients: Floats) -> Reals:
        """The terms' sum for each line of ``coefficients``, with axes (line, row)."""
        sums = np.empty((len(coefficients), len(self.rows)), np.float32)
        single = coefficients.astype(np.float32)
        for _, batch, at, values in self._batches(np.ones((2, len(self.rows)), np.float32)):
            sums[:, batch] = single[:, at] @ values
        return sums

    def inner_products(self, slopes: Reals, response: Reals) -> tuple[Floats, Floats]:
        """With one another, and with the response."""
        gram, score = np.zeros((len(self.factors),) * 2), np.zeros(len(self.factors))
        by_arm: dict[int, tuple[Ints, Floats]] = {}
        for arm, batch, at, values in self._batches(slopes):
            _, of_arm = by_arm.setdefault(arm, (at, np.zeros((len(at), len(at)))))
            of_arm += values @ values.T
            score[at] += values @ response[batch]
        for at, of_arm in by_arm.values():
            gram[np.ix_(at, at)] += of_arm
        return gram, score

    def by_bin(self, slopes: Reals, residual: Reals, covariates: Ints) -> Reals:
        """Each term's score and information within each bin of some covariates.

        The axes are (arm, covariate, bin, score or information, term).
        """
        rows, count = self.rows, len(self.factors)
        bins = int(np.diff(rows.x.bins.start)[covariates].max())
        sums = np.zeros((rows.n_arms, len(covariates), bins, 2 * count), np.float32)
        for arm, batch, _, values in self._batches(slopes):
            _tally(rows.x.located, batch.start, covariates, values, residual[batch], sums[arm])
        return sums.reshape(*sums.shape[:3], 2, count)


def predictors(rows: Training, loadings: Floats, draws: list[Draw]) -> Reals:
    """With axes (mean of the draws or the last one, baseline or effect, row)."""
    _, factors, patterns, centres, betas = Draw.plus(*draws)
    _, first, same = np.unique(np.column_stack([factors, patterns, centres]), True, True, axis=0)
    lines, part = np.zeros((2, 2, len(first))), np.minimum(patterns, 1)
    last = slice(-len(draws[-1].patterns), None)
    np.add.at(lines[0], (part, same), betas / len(draws))
    np.add.at(lines[1], (part[last], same[last]), betas[last])
    terms = Columns(rows, factors[first], centres[first], loadings[patterns[first]], part[first])
    return terms.combine(lines.reshape(4, -1)).reshape(2, 2, -1)


@compiled
def _values(
    located: Located,
    start: int,
    stop: int,
    tables: Reals,
    covariate: Ints,
    slopes: Reals,
    places: Ints,
    centre: Floats,
    weight: Floats,
    part: Ints,
) -> Reals:
    values = np.empty((len(places), stop - start), np.float32)
    factors = np.ones((len(tables), _BLOCK), np.float32)
    for low in range(start, stop, _BLOCK):
        high = min(low + _BLOCK, stop)
        for f in range(1, len(tables)):
            table, row_bins, factor = tables[f], located[covariate[f], low:high], factors[f]
            for i in range(len(row_bins)):
                factor[i] = table[row_bins[i]]
        for t in range(len(places)):
            a, b, c = factors[places[t, 0]], factors[places[t, 1]], factors[places[t, 2]]
            line, slope = values[t, low - start : high - start], slopes[part[t], low:high]
            shift, times = np.float32(centre[t]), np.float32(weight[t])
            for i in range(len(line)):
                line[i] = (a[i] * b[i] * c[i] - shift) * times * slope[i]
    return values


@compiled
def _tally(
    located: Located, start: int, covariates: Ints, values: Reals, residual: Reals, sums: Reals
) -> None:
    """A row adds all its terms to a bin in one run, which the processor does eight at a time."""
    count = len(values)
    by_row = np.empty((_BLOCK, 2 * count), np.float32)
    for low in range(0, len(residual), _BLOCK):
        size = min(_BLOCK, len(residual) - low)
        for t in range(count):
            line = values[t, low : low + size]
            for i in range(size):
                by_row[i, t] = line[i]
        for i in range(size):
            scores, squares = by_row[i, :count], by_row[i, count:]
            for t in range(count):
                squares[t] = scores[t] * scores[t]
                scores[t] *= residual[low + i]
        for k in range(len(covariates)):
            row_bins = located[covariates[k], start + low : start + low + size]
            for i in range(size):
                total, added = sums[k, row_bins[i]], by_row[i]
                for t in range(2 * count):
                    total[t] += added[t]
