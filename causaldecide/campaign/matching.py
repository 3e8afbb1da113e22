"""Finding each row of a list in a table of results, by ids as people save them."""

from typing import Any

import numpy as np
import pandas as pd

from causaldecide.core.arrays import Bools, Ints
from causaldecide.core.errors import InputError, listing
from causaldecide.core.spelling import argument
from causaldecide.data.frames import column

_SAVED_INDEX = "Unnamed: 0"
_EXACT_FLOATS = 2**53


def with_saved_index(frame: pd.DataFrame) -> pd.DataFrame:
    """A frame that pandas wrote with its index, and read back without naming it, gets it again."""
    if _SAVED_INDEX in frame.columns and _counts_rows(frame.index):
        return frame.set_index(_SAVED_INDEX).rename_axis(None)
    return frame


def match(
    listed: pd.DataFrame, results: pd.DataFrame, name: Any, needed: Bools, partial: bool
) -> Ints:
    """Each ``needed`` row's place in ``results``; -1 for none, if those may be ``partial``."""
    if name is None:
        # A named index holds ids, which must not be matched with row numbers.
        name = listed.index.name if listed.index.name in results.columns else results.index.name
    theirs = _ids(results, name)
    ours = _ids(listed, name, theirs) if name is not None else listed.index.to_flat_index()
    if name is None and _counts_rows(results.index) and len(results) < len(listed):
        raise InputError(
            f"The results have {len(results):,} rows, numbered from 0, and the decisions "
            f"{len(listed):,}, so nothing says which belong together. Name a column that both have "
            f"in {argument('id')}.",
            argument="id",
        )
    keys, wanted = _comparable(ours, theirs)
    _refuse_repeats(keys, ours, needed, "decisions", "Give each row an id of its own.")
    relevant = wanted.isin(keys[needed])
    _refuse_repeats(wanted, theirs, relevant, "results", "Add up each one's lines first.")
    found = np.r_[np.flatnonzero(relevant), -1][wanted[relevant].get_indexer(keys[needed])]
    if (found < 0).all() or ((found < 0).any() and not partial):
        raise _unmatched(ours[needed][found < 0], len(found), theirs, name)
    if name is None:
        _check_shared_ids(listed[needed][found >= 0], results.iloc[found[found >= 0]])
    return found


def _counts_rows(index: pd.Index) -> bool:
    return index.name is None and index.equals(pd.RangeIndex(len(index)))


def _ids(frame: pd.DataFrame, name: Any, others: pd.Index | None = None) -> pd.Index:
    """The column or the index of that name. An unnamed index will do for the decisions if it cannot
    be mere row numbers, or holds just the ``others``."""
    if name is not None and name in frame.index.names and name not in frame.columns:
        return frame.index.get_level_values(name)
    if name is None:
        return frame.index.to_flat_index()
    if others is None or name in frame.columns:
        return pd.Index(column(frame, name, "id"))
    index = frame.index
    if index.dtype.kind in "iu" and not index.sort_values().equals(others.unique().sort_values()):
        raise InputError(
            f"The decisions have no column {name!r}. Add it, or pass the rows that they were made "
            f"for as {argument('data')}.",
            column=name,
            argument="id",
        )
    return index


def _comparable(ours: pd.Index, theirs: pd.Index) -> tuple[pd.Index, pd.Index]:
    """Without regard to type, spaces, case or leading zeros, unless those tell our rows apart."""
    for ids, where in ((ours, "decisions"), (theirs, "results")):
        if blank := int(ids.isna().sum()):
            raise InputError(
                f"{blank:,} rows of the {where} have no id. Fill them in, or drop those rows.",
                argument="id",
            )
        if ids.dtype.kind == "f" and np.abs(ids.to_numpy(float)).max(initial=0) > _EXACT_FLOATS:
            raise InputError(
                f"The ids of the {where} are too long for a decimal number, and have lost their "
                "last digits. Read them as text.",
                argument="id",
            )
    if ours.dtype.kind in "iuf" and theirs.dtype.kind in "iuf":
        return ours, theirs
    plain = [
        ids.astype(str).str.strip().str.replace(r"^(-?\d+)\.0+$", r"\1", regex=True)
        for ids in (ours, theirs)
    ]
    loose = [ids.str.lower().str.replace(r"^0+(\d+)$", r"\1", regex=True) for ids in plain]
    found = loose if loose[0].nunique() == plain[0].nunique() else plain
    return found[0], found[1]


def _refuse_repeats(keys: pd.Index, ids: pd.Index, rows: Bools, where: str, remedy: str) -> None:
    if (repeated := keys.duplicated(keep=False) & rows).any():
        own = ids[repeated].unique()
        raise InputError(
            f"{len(own):,} ids occur more than once in the {where} ({listing(own, 3)}). {remedy}",
            argument="id",
        )


def _unmatched(lacking: pd.Index, count: int, theirs: pd.Index, name: Any) -> InputError:
    if len(lacking) == count:
        by = "index" if name is None else repr(name)
        return InputError(
            f"No randomised row is in the results, going by {by}: the decisions have "
            f"{listing(lacking[:3])}, and the results {listing(theirs[:3]) or 'no rows'}. Name a "
            f"column that both have in {argument('id')}.",
            argument="id",
        )
    return InputError(
        f"The results lack {len(lacking):,} of the {count:,} randomised rows "
        f"({listing(lacking, 3)}). Leaving them out would bias the answer. If the results list "
        f"only buyers, or the like, pass {argument('absent', 0)}; if not, add their outcomes.",
        argument="absent",
    )


def _check_shared_ids(ours: pd.DataFrame, theirs: pd.DataFrame) -> None:
    """Rows matched by index must agree on any column that could be their id."""
    for name in ours.columns.intersection(theirs.columns):
        both = [pd.Index(column(own, name, "id")) for own in (ours, theirs)]
        if all(own.is_unique and own.dtype.kind != "f" and not own.hasnans for own in both):
            first, second = _comparable(*both)
            if (first != second).any() and first.isin(second).any():
                raise InputError(
                    f"Matched by index, the decisions and the results disagree on {name!r} in "
                    f"{(first != second).sum():,} rows. Pass {argument('id', name)}.",
                    column=name,
                    argument="id",
                )
