"""Telling a broken column of a new file from a segment of the study's population, or from drift.

Three questions are asked of each column, and an answer counts if the decisions depend on it.

1. Does it hold values that the study did not have? That is a fault.
2. Is it the study's column in other units, or another of its columns? That is a fault too.
3. Has it moved further than any filter accounts for? Then the list stands, but gets no forecast.

The third is also asked of the estimated effects, which show what one column at a time cannot.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from causaldecide.campaign.changes import (
    FEWEST_TO_REFUSE,
    LATER,
    Change,
    blank_shares,
    largest_move,
    spell_date,
    spell_number,
    spell_range,
    spell_span,
)
from causaldecide.campaign.file_column import FEWEST_VALUES, FileColumn, is_even
from causaldecide.campaign.marginals import BINS, Labels, Marginal, Numbers
from causaldecide.campaign.thinning import lots
from causaldecide.core.arrays import Bools, Floats
from causaldecide.core.errors import listing
from causaldecide.core.types import ColumnName
from causaldecide.core.words import percent

# Enough to measure a distance to within 0.03, and a tenth of them to within 0.1.
SAMPLED_ROWS = 5000
# Enough to measure a share of changed decisions to within about one point.
_PROBED_ROWS = 500
# With fewer rows, chance alone moves a distribution by a third.
_FEWEST_TO_COMPARE = 30
# A column this often blank in the study may well be so in the whole of a segment.
_OFTEN_BLANK = 0.15
# A change that does no harm is mentioned from this share of the rows up.
_NOTABLE = 0.1
# Strange values in this share of the rows put the whole column in doubt.
_LARGELY = 1 / 3
# Drift up to this distance needs no explaining. A shift by one standard deviation makes 0.38.
_ORDINARY_DRIFT = 0.42
# Prices and habits may double or treble. Beyond that, a factor is taken for a change of units.
_LEAST_FACTOR = 4
# Weeks, months and years for days, and units for cents or thousandths.
_UNIT_FACTORS = np.array([7, 30, 100, 365, 1000])


@dataclass(frozen=True)
class _Suspicion:
    """A `Change` that counts if it matters. It is about these ``rows``, or else all."""

    change: str
    study: str
    file: str
    fault: bool = True
    rows: Bools | None = None

    @property
    def share(self) -> float:
        return 1.0 if self.rows is None else float(self.rows.mean())


@dataclass(frozen=True)
class Check:
    """``columns`` are the ``rows`` as numbers, and ``profit`` gives any rows' ``ecp`` by arm.

    The ``costly`` columns always matter, and ``dates`` are those that the file has as dates. A file
    that the user has ``vouched`` for is asked only the first question.
    """

    marginals: Sequence[Marginal]
    columns: Floats
    rows: pd.DataFrame
    profit: Callable[[pd.DataFrame], Floats]
    costly: Collection[ColumnName] = ()
    dates: Collection[ColumnName] = ()
    vouched: bool = False

    def changes(self) -> list[Change]:
        return [change for change in map(self._change, self._file_columns) if change]

    def change_in_effects(self, effects: FileColumn) -> list[Change]:
        """Columns that each look right may have lost their relation to one another.

        A flexible model's estimates for its own rows are the more spread out, so half of ordinary
        drift is allowed on top of chance.
        """
        allowed = _ORDINARY_DRIFT / 2 + effects.chance + self._room()
        if self.vouched or effects.distance < allowed:
            return []
        if effects.is_slice(_ORDINARY_DRIFT / 2) and effects.outside.mean() < _LARGELY:
            return []
        change = "unlike the study's while no column is, as when two similar columns are swapped"
        return [Change(str(effects.study.name), change, *largest_move(effects)[1:], matters=True)]

    @cached_property
    def _file_columns(self) -> list[FileColumn]:
        """Copies of one row count as that row."""
        filled = np.nan_to_num(self.columns)
        copies = len(self.marginals) > 2 and (filled == filled[:, :1]).all()
        pairs = zip(self.marginals, self.columns[:, :1] if copies else self.columns, strict=True)
        return [FileColumn(*pair) for pair in pairs if len(pair[0].values)]

    def _change(self, column: FileColumn) -> Change | None:
        name, harmless = column.study.name, None
        # The gravest first: faults before doubts, and those of the whole column before the rest.
        for suspicion in sorted(self._suspicions(column), key=lambda s: (not s.fault, -s.share)):
            wording = suspicion.change, suspicion.study, suspicion.file
            change = Change(str(name), *wording, suspicion.fault)
            widespread = suspicion.share >= _NOTABLE
            if (widespread and name in self.costly) or self._matters(column, suspicion):
                return replace(change, matters=True)
            if suspicion.fault and widespread:
                return change
            if suspicion.fault:
                harmless = replace(change, fault=False)
        if harmless or len(column.values) < _FEWEST_TO_COMPARE:
            return harmless
        notable = column.distance > max(_NOTABLE, column.chance)
        return Change(str(name), *largest_move(column)) if notable else None

    def _suspicions(self, column: FileColumn) -> Iterator[_Suspicion]:
        study = column.study
        dated = study.name in self.dates or _counts_time(study)
        if dated and isinstance(study, Numbers):
            yield from _later(column, study, study.name in self.dates)
        yield from _blanks(column)
        if column.outside.any():
            yield from self._unseen_values(column)
        if len(column.values) < FEWEST_TO_REFUSE:
            return
        if isinstance(study, Numbers) and len(column.present):
            yield from self._pile(column, study)
        if self.vouched or len(column.values) < _FEWEST_TO_COMPARE:
            return
        yield from self._copied(column)
        if not column.moved:
            return
        yield from self._other_units(column)
        yield from self._other_column(column)
        # Dates move together as time passes, so for them no drift is ordinary.
        ordinary = 0 if dated else _ORDINARY_DRIFT
        if not (
            column.distance < ordinary + self._room(column)
            or column.is_slice(ordinary / 2)
            or self._is_cut_by_ecp(column, ordinary / 2)
        ):
            yield _Suspicion("unlike any segment of the study", *largest_move(column)[1:], False)

    def _room(self, *columns: FileColumn) -> float:
        """How far the moves of the other columns could have carried these with them.

        A filter on other columns moves one by no more than it moves them together. The sum is
        doubled for filters on a score, in which the column itself has a part.
        """
        return 2 * sum(
            other.distance
            for other in self._file_columns
            if all(other is not column for column in columns)
            and other.moved
            and other.outside.mean() < _LARGELY
            and (other.is_slice() or not _is_large(other.factor))
        )

    def _unseen_values(self, column: FileColumn) -> Iterator[_Suspicion]:
        """Up to a dozen rows of the study lay beyond its range, and some had rare labels. All of
        those may be in the narrow segment that the file is."""
        study, outside, share = column.study, column.outside, column.outside.mean()
        rare = study.rare if isinstance(study, Labels) else 0
        span = min(other.span for other in self._file_columns)
        expected = min((rare + 12 / study.rows) / span, rare + _NOTABLE, 1)
        if share < 1.5 * rare or not _too_many(outside.sum(), len(outside), expected):
            return
        if isinstance(study, Labels):
            after = f"{percent(share)} with other labels"
            yield _Suspicion("recoded", listing(study.values, 4), after, rows=outside)
            return
        after = f"{spell_span(column.values[outside])} in {percent(share)} of rows"
        # Zeros stay zeros in any unit, so they do not count as being inside.
        largely = outside.sum() >= _LARGELY * np.count_nonzero(column.present)
        rows = None if largely else outside
        yield _Suspicion("outside the study's range", spell_range(study), after, rows=rows)

    def _pile(self, column: FileColumn, study: Numbers) -> Iterator[_Suspicion]:
        """Many rows share one value, as they do a code for missing, and the study's did not."""
        values, shares = column.distinct
        value, share = values[shares.argmax()], shares.max()
        cell = int(np.searchsorted(study.edges, value))
        before = study.cell_shares[cell]
        known = np.isclose(study.usual, value, rtol=1e-6, atol=0).any()
        known |= study.coarse and value.is_integer() and study.low <= value <= study.high
        if share > 0.5 and not known:
            fault = True
        elif len(values) == 1:
            # A segment may share any value that the study had, but seldom a rare 0.
            if not (fault := value == 0 and before < 2 / BINS and not study.coarse):
                return
        elif column.is_study_plus(cell) and share > before + 0.15:
            if known and (self.vouched or share - before < self._room(column)):
                return
            fault = not known or share > 5 * before
        else:
            return
        after = f"{spell_number(value)} in {share:.0%} of rows"
        rows = column.values == value
        yield _Suspicion("stuck at one value", spell_range(study), after, bool(fault), rows)

    def _copied(self, column: FileColumn) -> Iterator[_Suspicion]:
        study = column.study
        for other in self._file_columns:
            if (
                isinstance(study, Numbers)
                and isinstance(other.study, Numbers)
                and column.present[-1:].tolist() == other.present[-1:].tolist()
                and not np.array_equal(study.values, other.study.values)
                and np.array_equal(column.values, other.values, equal_nan=True)
                and len(column.distinct[0]) >= FEWEST_VALUES
            ):
                yield _Suspicion(f"a copy of {other.study.name!r}", "not", "in every row", False)

    def _other_units(self, column: FileColumn) -> Iterator[_Suspicion]:
        factor, study = column.factor, column.study
        if factor is None or not _is_large(factor) or not isinstance(study, Numbers):
            return
        # No segment is so thin a slice of the study, or differs so much by way of other columns.
        vast = not 1 / BINS < factor < BINS
        # Any thin slice of an even spread looks like the whole of it in other units, and so may a
        # cut by a score. Then only a customary unit is cause for doubt.
        ambiguous = not column.changed_grain and (
            is_even(study.centres, study.cell_shares[:-1] * study.rows)
            or is_even(column.distinct[0], column.distinct[1] * len(column.values))
            or (not vast and self._is_cut_by_ecp(column, 0))
        )
        if (ambiguous and not _ends_at_unit(column, study)) or (factor < 1 and column.is_slice()):
            return
        excused = ambiguous or self._room(column) > 0 or column.is_slice(_ORDINARY_DRIFT / 2)
        certain = vast or column.changed_grain or not excused
        size = f"{factor:.0f} times smaller" if factor > 1 else f"{1 / factor:.0f} times larger"
        ranges = spell_range(study), spell_span(column.present)
        yield _Suspicion(f"on another scale, about {size}", *ranges, fault=certain)

    def _other_column(self, column: FileColumn) -> Iterator[_Suspicion]:
        """Two columns that have each other's values are a fault, and one that has is a doubt."""
        figures = largest_move(column)[1:]
        # A small slice resembles many things.
        telling = column.chance < 0.1 or not column.is_slice()
        for other in self._file_columns:
            if other is column or not column.resembles(other.study):
                continue
            varied = len(other.study.values) >= FEWEST_VALUES
            swapped = other.moved and other.resembles(column.study)
            if swapped and (varied or not self._room(column, other)):
                yield _Suspicion(f"swapped with {other.study.name!r}", *figures)
            elif varied and telling and not self._room(column):
                yield _Suspicion(f"like the study's {other.study.name!r}", *figures, False)
        study = column.study
        if isinstance(study, Numbers) and len(study.centres) >= FEWEST_VALUES and telling:
            known = {marginal.name for marginal in self.marginals}
            for name, values in self.rows.select_dtypes("number", "timedelta").items():
                unused = FileColumn(study, values.to_numpy(float, na_value=np.nan))
                if name not in known and not unused.moved and not self._room(column):
                    yield _Suspicion(f"unlike the study's, which {name!r} is like", *figures, False)

    def _is_cut_by_ecp(self, column: FileColumn, tolerance: float) -> bool:
        """Whether the study's values give the file's, if put in these rows and cut by ``ecp``."""
        unfiltered = self._redrawn(column.study, self._probe(SAMPLED_ROWS))
        ecp, before = (self.profit(rows).max(axis=0) for rows in (self.rows, unfiltered))
        kept = unfiltered[column.study.name][(before >= ecp.min()) & (before <= ecp.max())]
        reference = column.study.read(kept, frozenset())
        return len(kept) >= _FEWEST_TO_COMPARE and column.is_like(reference, tolerance)

    def _probe(self, count: int, among: Bools | None = None) -> pd.DataFrame:
        rows = self.rows if among is None else self.rows[among]
        return rows.iloc[np.linspace(0, len(rows), count, endpoint=False).astype(int)]

    def _redrawn(self, study: Marginal, rows: pd.DataFrame) -> pd.DataFrame:
        rows = rows.copy()
        rows[study.name] = study.at(lots(1, len(rows)))
        return rows

    def _matters(self, column: FileColumn, suspicion: _Suspicion) -> bool:
        """Whether values like the study's, in the suspect rows, would change 3% of all decisions,
        move ``ecp`` by a tenth of its spread, or take a tenth from what the list earns."""
        probe, share = self._probe(_PROBED_ROWS, suspicion.rows), suspicion.share
        given, mended = (
            np.vstack([np.zeros(len(probe)), self.profit(rows)])
            for rows in (probe, self._redrawn(column.study, probe))
        )
        chosen, shift = given.argmax(axis=0), given - mended
        spread = max(mended.std(axis=1).max(), np.abs(mended[1:]).mean() / 10)
        return bool(
            share * np.mean(chosen != mended.argmax(axis=0)) > 0.03
            or share * np.sqrt(np.mean(shift[1:] ** 2)) > spread / 10
            or share * shift[chosen, np.arange(len(probe))].sum() > mended.max(axis=0).sum() / 10
        )


def _too_many(count: int | np.integer, among: int, expected: float) -> bool:
    """More than chance gives once in ten thousand times, or else a large part."""
    return bool(count and (count >= _LARGELY * among or bdtrc(count - 1, among, expected) < 1e-4))


def _blanks(column: FileColumn) -> Iterator[_Suspicion]:
    """Where the study had some blanks, a segment may have many more."""
    usual, blank, count = column.study.blank, np.isnan(column.values), len(column.values)
    if usual > (_OFTEN_BLANK if count >= FEWEST_TO_REFUSE else 0):
        return
    if column.blank > 0.4 + usual if usual else _too_many(blank.sum(), count, 0.01):
        yield _Suspicion("blank", *blank_shares(column), rows=blank)


def _counts_time(study: Marginal) -> bool:
    """Years, days or seconds since some epoch, and dates such as 20240131, lie far from 0."""
    return isinstance(study, Numbers) and study.values[0] > max(1900, 2 * np.ptp(study.values))


def _later(column: FileColumn, study: Numbers, as_dates: bool) -> Iterator[_Suspicion]:
    """Whether the file's latest rows run on past the study's.

    The end is put three quarters of a cell beyond the centre of the last. Of the rows past the
    centre before, about a tenth pass that if the tail is normal or exponential, and none if it
    stops short, as dates do. The rest of the allowance is for the error in so few rows' centres.
    """
    if len(study.centres) < 2:
        return
    before_last, last = study.centres[-2:]
    end, values = last + 0.75 * (last - before_last), column.present
    recent, later = np.count_nonzero(values > before_last), np.count_nonzero(values > end)
    cell = study.cell_shares[-2]
    allowed = 0.2 + 0.5 / np.sqrt(study.rows * cell)
    expected = min(allowed / 2 * min(cell, 1 / BINS) / column.span, 1)
    if later > allowed * recent and _too_many(later, len(values), expected):
        spell = spell_date if as_dates else spell_number
        change = LATER if as_dates else "later than the study's, if it counts time"
        yield _Suspicion(change, f"up to about {spell(last)}", f"up to {spell(values[-1])}")


def _is_large(factor: float | None) -> bool:
    return factor is not None and not 1 / _LEAST_FACTOR < factor < _LEAST_FACTOR


def _ends_at_unit(column: FileColumn, study: Numbers) -> bool:
    """Whether an even spread ends just where the study's would in a customary unit."""
    top = study.centres[-1] + (study.centres[-1] - study.centres[-2]) / 2
    highest = column.present[-1]
    slack = 1 if highest.is_integer() else 0.02 * highest
    return bool((np.abs(top / _UNIT_FACTORS - highest) <= slack).any())
