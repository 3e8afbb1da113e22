"""What each column looked like in the study, one column at a time and without any row.

The drift check compares new files with these, and explanations draw their background from them.
They go into exported models, so no label, value or bound in them comes from fewer than five rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from causaldecide.core.arrays import Floats, Ints, group_sums
from causaldecide.core.types import ColumnName, Label
from causaldecide.data.columns import label, read_labels, read_numbers
from causaldecide.data.covariates import Numeric
from causaldecide.data.frames import column
from causaldecide.data.pooling import FEWEST_ROWS, pooled
from causaldecide.data.study import Study

# Enough to place a value within about 1% of the study's rows.
BINS = 64
_ROWS_PER_BIN = 2 * FEWEST_ROWS
# Whole numbers within this range, such as ages, are few enough for a segment to share any one.
_COARSE_RANGE = 200
# Enough of a sorted column to give its quartiles to two decimals.
_ROWS_FOR_QUARTILES = 50_000
# Files of format 2 do not say how many rows the study had. A low guess makes the check lenient.
_ASSUMED_ROWS = 1000


@dataclass(frozen=True)
class Numbers:
    """A numeric column.

    Attributes
    ----------
    blank : float
        The share of rows without a value.
    values, shares : arrays
        The distribution of the rest: their distinct values or, if those are many, means of bins.
    low, high : float
        The range, widened and rounded so that ordinary new rows fall inside it.
    usual : array
        Values that many rows share.
    coarse : bool
        Whether it holds a few whole numbers.
    magnitude : array
        The quartiles of the logarithm of the size of the values other than 0; empty if all are 0.
    rows : int
        In the study.
    whole : float or None
        The share of whole numbers among the values other than 0, if that is known.
    """

    name: ColumnName
    blank: float
    values: Floats
    shares: Floats
    low: float
    high: float
    usual: Floats
    coarse: bool
    magnitude: Floats
    rows: int = _ASSUMED_ROWS
    whole: float | None = None

    @classmethod
    def of(cls, name: ColumnName, numbers: Floats) -> Numbers:
        exact = np.sort(numbers[~np.isnan(numbers)])
        rows, blank, none = len(numbers), 1 - len(exact) / len(numbers), np.empty(0)
        if len(exact) < FEWEST_ROWS:
            return cls(name, 1.0, none, none, -np.inf, np.inf, none, False, none, rows)
        present = pooled(exact)
        values, sizes = _runs(present)
        if len(values) > (count := np.clip(len(present) // _ROWS_PER_BIN, 1, BINS)):
            bins = np.arange(len(present)) * count // len(present)
            sizes = np.bincount(bins)
            values = group_sums(bins, present) / sizes
        distinct, counts = _runs(exact)
        usual = distinct[counts >= max(FEWEST_ROWS, len(exact) / 500)]  # So at most 500 of them.
        whole, limits = whole_share(exact), (-_upper_limit(-present[::-1]), _upper_limit(present))
        coarse = bool(whole == 1 and np.ptp(exact) <= _COARSE_RANGE)
        shares = sizes / len(present)
        return cls(
            name, blank, values, shares, *limits, usual, coarse, magnitude(present), rows, whole
        )

    @cached_property
    def mean(self) -> float:
        return float(self.values @ self.shares) if len(self.values) else np.nan

    @cached_property
    def deviation(self) -> float:
        return float(np.sqrt((self.values - self.mean) ** 2 @ self.shares))

    @cached_property
    def _distinct(self) -> tuple[Floats, Floats]:
        """Bins that are filled by one value are joined, though their means differ by rounding."""
        apart = ~np.isclose(self.values[1:], self.values[:-1], rtol=1e-12, atol=0)
        firsts = np.flatnonzero(np.r_[True, apart][: len(self.values)])
        return self.values[firsts], np.add.reduceat(self.shares, firsts)

    @property
    def centres(self) -> Floats:
        """Of the cells in which a file is counted."""
        return self._distinct[0]

    @cached_property
    def edges(self) -> Floats:
        """Between the cells. That of 0 holds nothing else, as 0 is the same in any unit."""
        lower, upper = self.centres[:-1], self.centres[1:]
        beside_zero = (lower == 0) | (upper == 0)
        return (lower + upper) * np.where(beside_zero, 1e-9, 0.5)

    @cached_property
    def cell_shares(self) -> Floats:
        """The study's rows by cell, and then the blank ones."""
        return np.r_[self._distinct[1] * (1 - self.blank), self.blank]

    def at(self, places: Floats) -> NDArray[np.generic]:
        """The values at these places, from 0 to 1, in the distribution. Blanks come last."""
        return np.r_[self.values, np.nan][_positions(self, places)]

    def quantiles(self, places: ArrayLike) -> Floats:
        """Of the rows that have a value."""
        return self.values[np.searchsorted(np.cumsum(self.shares[:-1]), np.asarray(places))]

    def read(self, values: pd.Series, missing: frozenset[str]) -> Floats:
        return read_numbers(values, missing)

    def decode(self, numbers: Floats) -> NDArray[np.generic]:
        return numbers


@dataclass(frozen=True)
class Labels:
    """A categorical column, with the share of ``blank`` rows among the study's ``rows``.

    ``values`` are the labels that five rows share, with their ``shares`` among such rows. Of all
    rows, the share ``rare`` have another label.
    """

    name: ColumnName
    blank: float
    values: list[Label]
    shares: Floats
    rows: int = _ASSUMED_ROWS
    rare: float = 0.0

    @classmethod
    def of(cls, values: pd.Series, missing: frozenset[str]) -> Labels:
        codes, spellings = read_labels(values, missing)
        counts = group_sums(codes[codes >= 0], None, len(spellings))
        spelt, common = list(spellings.values()), counts >= FEWEST_ROWS
        order = sorted(np.flatnonzero(common), key=lambda k: (-counts[k], str(spelt[k])))
        shares, rare = counts[order] / max(counts[order].sum(), 1), counts[~common].sum()
        blank = float((codes < 0).mean()) if order else 1.0
        labels = [spelt[k] for k in order]
        return cls(values.name, blank, labels, shares, len(codes), float(rare / len(codes)))

    @cached_property
    def edges(self) -> Floats:
        """As `Numbers.edges`, for what `read` gives. The first cell is of any other label."""
        return np.arange(-0.5, len(self.values) - 1, dtype=np.float64)

    @cached_property
    def cell_shares(self) -> Floats:
        """As `Numbers.cell_shares`."""
        return np.r_[self.rare, self.shares * (1 - self.blank - self.rare), self.blank]

    def at(self, places: Floats) -> NDArray[np.generic]:
        """As `Numbers.at`."""
        return np.array([*self.values, None], dtype=object)[_positions(self, places)]

    @cached_property
    def codes(self) -> dict[str, int]:
        return {label(value): code for code, value in enumerate(self.values)}

    def read(self, values: pd.Series, missing: frozenset[str]) -> Floats:
        """Each row's place in ``values``: -1 for any other label, and NaN for a blank."""
        rows, spellings = read_labels(values, missing)
        return np.array([*(self.codes.get(key, -1) for key in spellings), np.nan])[rows]

    def decode(self, codes: Floats) -> NDArray[np.generic]:
        """The labels of what `read` gave, with the commonest for a blank or any other."""
        return np.array([*self.values, None], dtype=object)[np.fmax(codes, 0).astype(int)]


Marginal = Numbers | Labels


def summarise(study: Study, judged: Study, cost_columns: Sequence[ColumnName]) -> list[Marginal]:
    """The covariates in the encoder's order, and then the other columns that the costs name.

    Those are sure to be only in the rows on which the model was ``judged``.
    """
    data, missing = study.data, study.encoder.missing
    marginals: list[Marginal] = []
    for covariate in study.encoder.covariates:
        values = data[covariate.name]
        if isinstance(covariate, Numeric):
            numbers = read_numbers(values, missing).clip(covariate.low, covariate.high)
            marginals.append(Numbers.of(covariate.name, numbers))
        else:
            marginals.append(Labels.of(values, missing))
    others = [name for name in cost_columns if name not in study.encoder.names]
    return marginals + [Numbers.of(name, judged.numbers(name, "cost")) for name in others]


def read_columns(
    marginals: Sequence[Marginal], rows: pd.DataFrame, missing: frozenset[str]
) -> Floats:
    """The rows as numbers, with axes (marginal, row)."""
    columns = [
        marginal.read(column(rows, marginal.name, "covariate"), missing) for marginal in marginals
    ]
    return np.array(columns).reshape(len(marginals), len(rows))


def _runs(ordered: Floats) -> tuple[Floats, Ints]:
    """The distinct values with their counts. `numpy.unique` would sort them again."""
    starts = np.flatnonzero(np.r_[True, ordered[1:] > ordered[:-1]])
    return ordered[starts], np.diff(starts, append=len(ordered))


def magnitude(numbers: Floats) -> Floats:
    sizes = np.sort(np.abs(numbers[numbers != 0]))
    sizes = sizes[:: max(len(sizes) // _ROWS_FOR_QUARTILES, 1)]
    return np.quantile(np.log10(sizes), [0.25, 0.5, 0.75]).round(2) if len(sizes) else np.empty(0)


def whole_share(numbers: Floats) -> float:
    others = numbers[numbers != 0]
    return round(float(np.mean(others == others.round())), 2) if len(others) else 1.0


def _positions(marginal: Marginal, places: Floats) -> Ints:
    edges = np.cumsum(marginal.shares) * (1 - marginal.blank)
    return np.minimum(np.searchsorted(edges, places), len(edges) - (marginal.blank == 0))


def _upper_limit(ordered: Floats) -> float:
    """A tenth of the range above the highest `pooled` value, or more if the tail is long.

    That value is about the seventh highest row's. Three times its lead over the 28th leaves out
    one row in ten studies if the tail is exponential, and one in each if it is Pareto's with
    index 2. A column that keeps to one side of 0, or away from it, is expected to go on doing so.
    """
    most = ordered[-1]
    lead = most - ordered[-min(28, len(ordered) // 4)]
    room = max(np.ptp(ordered) / 10, 3 * lead) or abs(most) / 10
    room = min(room, -most / 3) if most <= 0 else room
    step = 10 ** np.floor(np.log10(room)) / 10 if room else 1.0
    return float(np.ceil((most + room) / step) * step)
