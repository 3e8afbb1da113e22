"""Summary tables, in which a column says how many people each row stands for.

The people are dealt at random into *replicates*, and each row of the table becomes a *bundle* for
each replicate: its people who fell there. Bundles are weighted by their people, and replicates are
independent, so they serve as clusters (the method of random groups; Wolter, 2007). Estimates are
then those of a row for each person, and intervals and folds need nothing new.
"""

from collections.abc import Collection

import numpy as np
import pandas as pd

from causaldecide.core.arrays import Floats, Ints, batches
from causaldecide.core.errors import InputError, listing
from causaldecide.core.spelling import argument
from causaldecide.core.types import ColumnName
from causaldecide.data.columns import read_complete_numbers
from causaldecide.data.frames import column

MAX_PEOPLE = 100_000_000
# A model that cannot take bundles learns from at most so many people.
MOST_PEOPLE = 1_000_000
# So few people are quickly analysed with a row each.
_FEW_PEOPLE = 20_000
# A standard error from 100 replicates is within about 7% of that from the people, and intervals
# allow for it. A short table can afford more, up to about so many bundles.
_FEWEST_REPLICATES, _MOST_REPLICATES, _BUNDLES = 100, 1000, 100_000


def read_counts(
    frame: pd.DataFrame, name: ColumnName, others: list[ColumnName], missing: Collection[str]
) -> Ints:
    """``others`` are the columns that have another role."""
    counts = read_complete_numbers(column(frame, name, "counts"), "counts", missing)
    problem = None
    if name in others:
        problem = "cannot also be the outcome, the treatment, the weights or a covariate."
    elif (bad := (counts < 0) | (counts % 1 != 0)).any():
        problem = (
            f"must hold whole numbers of people; found {listing(counts[bad], 3)}. Sampling weights "
            f"go in {argument('weights')}."
        )
    elif not 0 < counts.sum() <= MAX_PEOPLE:
        problem = f"must add up to between 1 and {MAX_PEOPLE:,}; found {counts.sum():,.0f}."
    if problem:
        raise InputError(f"The counts column {name!r} {problem}", column=name, argument="counts")
    return counts.astype(np.int64)


def in_bundles(
    frame: pd.DataFrame, name: ColumnName, counts: Ints
) -> tuple[pd.DataFrame, Ints | None]:
    """The bundles, with their people in column ``name``, and each one's replicate.

    Where that would not halve the rows, each row is one person, and there are no replicates.
    """
    if (counts == 1).all():
        return frame, None
    count = int(np.clip(_BUNDLES // len(frame), _FEWEST_REPLICATES, _MOST_REPLICATES))
    expected_bundles = count * (1 - (1 - 1 / count) ** counts).sum()
    if counts.sum() <= max(_FEW_PEOPLE, 2 * expected_bundles):
        return one_each(frame.take(np.repeat(np.arange(len(frame)), counts)), name), None
    rng, parts = np.random.default_rng(0), []
    for rows in batches(len(frame), _BUNDLES):
        dealt = rng.multinomial(counts[rows], np.full(count, 1 / count))
        row, replicate = dealt.nonzero()
        parts.append([rows.start + row, replicate, dealt[row, replicate]])
    row, replicate, people = np.hstack(parts)
    bundles = frame.take(row).reset_index(drop=True)
    bundles[name] = people
    return bundles, replicate


def one_each(people: pd.DataFrame, name: ColumnName) -> pd.DataFrame:
    """Rows that are one person each, numbered from 0."""
    people = people.reset_index(drop=True)
    people[name] = np.int8(1)
    return people


def spread_over(people: Floats, most: float) -> Ints:
    """The bundle of each of at most so many people, who are taken at even steps.

    Every row of the table keeps its share to within one person, so little is lost but their number.
    """
    reached = np.floor(np.cumsum(people) * min(most / people.sum(), 1) + 0.5).astype(np.int64)
    return np.repeat(np.arange(len(people)), np.diff(reached, prepend=0))
