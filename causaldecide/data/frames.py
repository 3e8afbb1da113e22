"""Data frames: accepting them, finding their columns, matching their rows and stacking them."""

from collections.abc import Callable, Hashable, Sequence
from difflib import get_close_matches

import pandas as pd

from causaldecide.core.errors import InputError, listing
from causaldecide.core.spelling import kind_of
from causaldecide.core.types import ColumnName, Frame, Label


def is_polars(data: object) -> bool:
    return type(data).__module__.startswith("polars")


def as_frame(data: Frame, name: str = "data") -> pd.DataFrame:
    """Return a pandas frame for a pandas or Polars one."""
    if is_polars(data) and hasattr(data, "columns") and hasattr(data, "to_pandas"):
        # Arrow-backed integers keep long ids exact when some are null.
        return data.to_pandas(integer_object_nulls=True)
    if not isinstance(data, pd.DataFrame):
        raise InputError(f"{name} must be a data frame; found {kind_of(data)}.", argument=name)
    return data


def column(frame: pd.DataFrame, name: ColumnName, role: str) -> pd.Series:
    """Return one column, or say which names come close."""
    if not isinstance(name, Hashable):
        raise InputError(f"The {role} must be given as a column name; found {kind_of(name)}.")
    if name not in frame.columns:
        names = {str(c).strip().casefold(): c for c in frame.columns}
        close = get_close_matches(str(name).strip().casefold(), names, n=1)
        hint = f"Did you mean {names[close[0]]!r}? " if close else ""
        raise InputError(
            f"The {role} column {name!r} is not in the data. {hint}"
            f"The columns are {listing(frame.columns, 20)}.",
            column=name,
        )
    values = frame[name]
    if isinstance(values, pd.DataFrame):
        raise InputError(
            f"The data have {values.shape[1]} columns named {name!r}. Keep one.", column=name
        )
    return values


def align[Table: (pd.DataFrame, pd.Series)](table: Table, index: pd.Index, name: str) -> Table:
    """Return the rows of a pandas frame or series that carry the labels of ``index``.

    Identical indexes match by position, duplicates included. Otherwise labels must be unique on
    both sides, and ``table`` must have them all.
    """
    if table.index.equals(index):
        return table
    if not (index.is_unique and table.index.is_unique):
        raise InputError(
            f"Cannot match {name} to the data: their indexes differ and hold duplicate labels. "
            "Keep the same row order, or give both a unique index."
        )
    positions = table.index.get_indexer(index)
    if (absent := positions < 0).any():
        raise InputError(
            f"The index of {name} lacks {absent.sum():,} of the {len(index):,} rows needed "
            f"(labels {listing(index[absent][:5])}). Make both from the same frame."
        )
    return table.iloc[positions]


def without_sole_arm(table: pd.DataFrame, labels: Sequence[Label]) -> pd.DataFrame:
    """A table as users get it: with the column ``arm`` only if several arms are treated."""
    return table if len(labels) > 2 else table.drop(columns="arm")


def stack_by_arm(labels: Sequence[Label], table: Callable[[int], pd.DataFrame]) -> pd.DataFrame:
    """Each treated arm's table. With several they are stacked, under a first column ``arm``."""
    if len(labels) == 2:
        return table(1)
    tables = {label: table(arm) for arm, label in enumerate(labels[1:], 1)}
    return pd.concat(tables, names=["arm"]).reset_index("arm").reset_index(drop=True)
