"""What each column looked like in the study, one column at a time and without any row.

The drift check compares new files with these, and explanations draw their background from them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from causaldecide.core.arrays import Floats, group_sums
from causaldecide.data.columns import label, read_labels, read_numbers
from causaldecide.data.covariates import Numeric
from causaldecide.data.frames import column
from causaldecide.data.study import Study

_POINTS = 64
_ROWS_PER_POINT = 10
_COARSE = 200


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
        Whether it holds a few whole numbers, so that a segment may well share any one of them.
    magnitude : array
        The quartiles of the logarithm of the size of the values other than 0; empty if all are 0.
    """

    name: Any
    blank: float
    values: Floats
    shares: Floats
    low: float
    high: float
    usual: Floats
    coarse: bool
    magnitude: Floats

    @classmethod
    def of(cls, name: Any, numbers: Floats) -> "Numbers":
        present = np.sort(numbers[~np.isnan(numbers)])
        blank, none = 1 - len(present) / len(numbers), np.empty(0)
        if len(present) == 0:
            return cls(name, blank, none, none, -np.inf, np.inf, none, False, none)
        distinct, counts = np.unique(present, return_counts=True)
        points = int(np.clip(len(present) // _ROWS_PER_POINT, 1, _POINTS))
        values, sizes = distinct, 1.0 * counts
        if len(distinct) > points:
            bins = np.arange(len(present)) * points // len(present)
            sizes = group_sums(bins, None)
            values = group_sums(bins, present) / sizes
        usual = distinct[counts >= max(5, len(present) / 500)]
        whole = bool((distinct == distinct.round()).all())
        coarse = whole and distinct[-1] - distinct[0] <= _COARSE
        shares, limits = sizes / len(present), _widened(present[0], present[-1])
        return cls(name, blank, values, shares, *limits, usual, bool(coarse), magnitude(present))

    @cached_property
    def mean(self) -> float:
        return float(self.values @ self.shares) if len(self.values) else np.nan

    @cached_property
    def deviation(self) -> float:
        return float(np.sqrt((self.values - self.mean) ** 2 @ self.shares))

    def at(self, places: Floats) -> Any:
        """The values at these places, from 0 to 1, in the distribution. Blanks come last."""
        return np.r_[self.values, np.nan][_positions(self, places)]

    def quantiles(self, places: Any) -> Floats:
        """Of the rows that have a value."""
        return self.values[np.searchsorted(np.cumsum(self.shares[:-1]), places)]

    def read(self, values: pd.Series, missing: frozenset[str]) -> Floats:
        return read_numbers(values, missing)

    def decode(self, read: Floats) -> Any:
        return read


@dataclass(frozen=True)
class Labels:
    """A categorical column: the share of blank rows, and the others' labels and shares."""

    name: Any
    blank: float
    values: list[Any]
    shares: Floats

    @classmethod
    def of(cls, values: pd.Series, missing: frozenset[str]) -> "Labels":
        codes, spellings = read_labels(values, missing)
        counts = group_sums(codes[codes >= 0], None, len(spellings))
        spelt = list(spellings.values())
        order = sorted(range(len(spelt)), key=lambda k: (-counts[k], str(spelt[k])))
        shares = counts[order] / max(counts.sum(), 1)
        return cls(values.name, float((codes < 0).mean()), [spelt[k] for k in order], shares)

    def at(self, places: Floats) -> Any:
        """As `Numbers.at`."""
        return np.array([*self.values, None], dtype=object)[_positions(self, places)]

    @cached_property
    def _places(self) -> dict[str, int]:
        return {label(value): k for k, value in enumerate(self.values)}

    def read(self, values: pd.Series, missing: frozenset[str]) -> Floats:
        """Each row's place in ``values``: -1 for a new label, and NaN for a blank."""
        codes, spellings = read_labels(values, missing)
        return np.array([*(self._places.get(key, -1) for key in spellings), np.nan])[codes]

    def decode(self, read: Floats) -> Any:
        """The labels of what `read` gave, with the commonest for a blank or a new one."""
        return np.array(self.values, dtype=object)[np.fmax(read, 0).astype(int)]


Marginal = Numbers | Labels


def summarise(study: Study, judged: Study, cost_columns: Sequence[Any]) -> list[Marginal]:
    """The covariates in the encoder's order, and then the other columns that the costs name.

    Those are sure to be only in the rows on which the model was ``judged``.
    """
    data, missing = study.data, study.encoder.missing
    found: list[Marginal] = [
        Numbers.of(own.name, read_numbers(data[own.name], missing).clip(own.low, own.high))
        if isinstance(own, Numeric)
        else Labels.of(data[own.name], missing)
        for own in study.encoder.covariates
    ]
    others = [name for name in cost_columns if name not in study.encoder.names]
    return found + [Numbers.of(name, judged.numbers(name, "cost")) for name in others]


def read_columns(
    marginals: Sequence[Marginal], rows: pd.DataFrame, missing: frozenset[str]
) -> Floats:
    """The rows as numbers, with axes (marginal, row)."""
    found = [own.read(column(rows, own.name, "covariate"), missing) for own in marginals]
    return np.array(found).reshape(len(marginals), len(rows))


def magnitude(numbers: Floats) -> Floats:
    sizes = np.abs(numbers[numbers != 0])
    return np.quantile(np.log10(sizes), [0.25, 0.5, 0.75]).round(2) if len(sizes) else np.empty(0)


def _positions(marginal: Marginal, places: Floats) -> Any:
    edges = np.cumsum(marginal.shares) * (1 - marginal.blank)
    return np.minimum(np.searchsorted(edges, places), len(edges) - (marginal.blank == 0))


def _widened(least: float, most: float) -> tuple[float, float]:
    """By a tenth of the range. A column that keeps away from 0 is expected to go on doing so."""
    room = (most - least) / 10 or abs(most) / 10
    low = max(least - room, least / 1.5) if least > 0 else least - room
    high = min(most + room, most / 1.5) if most < 0 else most + room
    return _outward(low, least - low, np.floor), _outward(high, high - most, np.ceil)


def _outward(bound: float, room: float, direction: Any) -> float:
    step = 10 ** np.floor(np.log10(room)) / 10 if room else 1.0
    return float(direction(bound / step) * step)
