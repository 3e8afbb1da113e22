"""One column of a new file beside the study's, with the measures that the drift check reads.

Both are counted in the marginal's cells. A distance is Kolmogorov's: the largest gap between two
cumulative distributions.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from causaldecide.campaign.marginals import BINS, Labels, Marginal, Numbers, magnitude, whole_share
from causaldecide.core.arrays import Bools, Floats

# Two samples of one population are this many standard errors apart once in a thousand times.
_KOLMOGOROV = 1.95
# With fewer distinct values, rounding lets almost any factor fit.
FEWEST_VALUES = 6


def distance(first: Floats, second: Floats) -> float:
    """Between two sets of shares, or counts, by cell."""
    return float(np.abs(np.cumsum(first / first.sum() - second / second.sum())).max())


def chance_distance(*sizes: float) -> float:
    """The most that chance and the width of the cells put between samples of these sizes."""
    return float(_KOLMOGOROV * np.sqrt(sum(1 / size for size in sizes)) + 1 / BINS)


def is_even(values: Floats, counts: Floats) -> bool:
    """Whether the ascending ``values``, other than 0, are spread evenly over their range."""
    values, counts = values[values != 0], counts[values != 0]
    middles = (np.cumsum(counts) - counts / 2) / counts.sum()
    line = np.interp(values, values[[0, -1]], middles[[0, -1]])
    return bool(np.abs(middles - line).max() < chance_distance(counts.sum()))


@dataclass(frozen=True)
class FileColumn:
    """``values`` are the file's, as the marginal ``study`` reads them."""

    study: Marginal
    values: Floats

    @cached_property
    def present(self) -> Floats:
        """In ascending order."""
        return np.sort(self.values[~np.isnan(self.values)])

    @property
    def blank(self) -> float:
        return 1 - len(self.present) / len(self.values)

    @cached_property
    def distinct(self) -> tuple[Floats, Floats]:
        """The values, and the share of all rows that have each."""
        values, counts = np.unique(self.present, return_counts=True)
        return values, counts / len(self.values)

    def _shares(self, edges: Floats) -> Floats:
        """By cell, along the last axis."""
        below = np.searchsorted(self.present, edges) / len(self.values)
        ends = np.ones((*edges.shape[:-1], 1))
        return np.diff(np.concatenate([0 * ends, below, (1 - self.blank) * ends, ends], axis=-1))

    @cached_property
    def shares(self) -> Floats:
        return self._shares(self.study.edges)

    @cached_property
    def distance(self) -> float:
        return distance(self.shares, self.study.cell_shares)

    @cached_property
    def chance(self) -> float:
        return chance_distance(len(self.values), self.study.rows)

    @property
    def moved(self) -> bool:
        return self.distance > self.chance

    @cached_property
    def span(self) -> float:
        """The share of the study that lies in the cells that the file occupies."""
        return max(float(self.study.cell_shares[self.shares > 0].sum()), 1 / self.study.rows)

    def _mends(self, remaining: float) -> bool:
        """Whether a repair that leaves this distance accounts for the move."""
        return remaining < min(self.chance, self.distance / 3)

    def is_slice(self, tolerance: float = 0.0) -> bool:
        """Whether the file is the study with some of its cells cut away, as by a filter on it.

        A cut may pass through a cell at either end, which the narrowest slices feel most.
        """
        if self.changed_grain:
            return False
        kept = np.where(self.shares > 0, self.study.cell_shares, 0) + 1e-12
        chance = chance_distance(len(self.values), self.study.rows * self.span)
        return distance(self.shares, kept) < max(chance, tolerance) + (1 / self.span - 1) / BINS

    def is_study_plus(self, cell: int) -> bool:
        """Whether the file has moved, and only by the rows in this cell."""
        if not self.moved or len(self.distinct[0]) < FEWEST_VALUES or self.shares[cell] > 0.99:
            return False
        others = [np.delete(shares, cell) for shares in (self.shares, self.study.cell_shares)]
        sizes = len(self.values) * others[0].sum(), self.study.rows * others[1].sum() + 1
        return distance(others[0], others[1] + 1e-12) < min(chance_distance(*sizes), self.distance)

    @property
    def changed_grain(self) -> bool:
        """No filter turns most whole numbers into fractions, or back."""
        if isinstance(self.study, Labels) or len(self.distinct[0]) < FEWEST_VALUES:
            return False
        whole = self.study.whole
        if whole is None and len(self.study.usual) >= FEWEST_VALUES:
            whole = whole_share(self.study.usual)
        return whole is not None and abs(whole_share(self.present) - whole) > 0.7

    @cached_property
    def factor(self) -> float | None:
        """What the file must be multiplied by to be like the study, if any number will do."""
        study = self.study
        if not isinstance(study, Numbers) or len(study.magnitude) == 0:
            return None
        if not self.moved or min(len(self.distinct[0]), len(study.centres)) < FEWEST_VALUES:
            return None
        rough = 10 ** (study.magnitude[-1] - magnitude(self.present)[-1])
        factors = rough * np.geomspace(2 / 3, 3 / 2, 81)
        shares = self._shares(study.edges / factors[:, None])
        gaps = np.cumsum(shares - study.cell_shares, axis=1)
        misfit = np.abs(gaps).max(axis=1)
        if whole_share(self.present) == 1 and rough > 1:
            misfit = np.minimum(misfit, self._misfit_if_rounded(study, factors))
        return float(factors[misfit.argmin()]) if self._mends(misfit.min()) else None

    def _misfit_if_rounded(self, study: Numbers, factors: Floats) -> Floats:
        """A whole number of weeks stands for several days, rounded up, down or to the nearest."""
        values, shares = self.distinct
        tops = (values + np.array([0, 0.5, 1])[:, None]) * factors[:, None, None]
        cells = study.cell_shares[:-1]
        expected = np.interp(tops, study.centres, np.cumsum(cells) - cells / 2)
        return np.abs(expected - np.cumsum(shares)).max(axis=2).min(axis=1)

    def resembles(self, other: Marginal) -> bool:
        """Whether the file's column is like that ``other`` column of the study."""
        values = self.values
        if type(other) is not type(self.study) or len(other.values) == 0:
            return False
        if isinstance(self.study, Labels) and isinstance(other, Labels):
            codes = np.array([*(other.codes.get(key, -1) for key in self.study.codes), -1])
            values = np.where(np.isnan(values), np.nan, codes[np.nan_to_num(values).astype(int)])
        beside = FileColumn(other, values)
        return self._mends(beside.distance + beside.outside.mean())

    def is_like(self, reference: Floats, tolerance: float) -> bool:
        """Whether the file is within chance, or ``tolerance``, of these other values."""
        chance = chance_distance(len(self.values), len(reference), self.study.rows * self.span)
        shares = FileColumn(self.study, reference).shares
        return not self.changed_grain and distance(self.shares, shares) < max(chance, tolerance)

    @cached_property
    def outside(self) -> Bools:
        """The rows with a label, or a number, beyond those that the marginal keeps."""
        if isinstance(self.study, Labels):
            return self.values < 0
        return (self.values < self.study.low) | (self.values > self.study.high)
