"""Finding each row of a list in a table of results, by ids as people save them."""

import numpy as np
import pandas as pd

from causaldecide.core.arrays import Bools, Ints
from causaldecide.core.errors import InputError, listing
from causaldecide.core.spelling import argument
from causaldecide.core.types import ColumnName
from causaldecide.data.formulas import unguarded
from causaldecide.data.frames import column

_SAVED_INDEX = "Unnamed: 0"
_EXACT_FLOATS = 2**53
# Some buyers are new since the list was made. If the ids were at fault instead, the list's benefit
# would be understated by this share.
_MOST_STRANGERS = 0.2


def with_saved_index(frame: pd.DataFrame) -> pd.DataFrame:
    """A frame that pandas wrote with its index, and read back without naming it, gets it again."""
    if _SAVED_INDEX in frame.columns and _counts_rows(frame.index):
        return frame.set_index(_SAVED_INDEX).rename_axis(None)
    return frame


def match(
    listed: pd.DataFrame, results: pd.DataFrame, name: ColumnName, needed: Bools, partial: bool
) -> tuple[Ints, list[str]]:
    """Each ``needed`` row's place in ``results``, -1 for none if those may be ``partial``; and a
    note on any results that belong to no row."""
    if name is None:
        # A named index holds ids, which must not be matched with row numbers.
        name = listed.index.name if listed.index.name in results.columns else results.index.name
    result_ids = _ids(results, name)
    list_ids = _ids(listed, name, result_ids)
    if name is None and _counts_rows(results.index) and len(results) < len(listed):
        raise InputError(
            f"The results have {len(results):,} rows, numbered from 0, and the decisions "
            f"{len(listed):,}, so nothing says which belong together. Name a column that both have "
            f"in {argument('id')}.",
            argument="id",
        )
    list_keys, result_keys = _comparable(list_ids, result_ids)
    _refuse_repeats(list_keys, list_ids, needed, "decisions", "Give each row an id of its own.")
    relevant = result_keys.isin(list_keys[needed])
    _refuse_repeats(result_keys, result_ids, relevant, "results", "Add up each one's lines first.")
    among_relevant = result_keys[relevant].get_indexer(list_keys[needed])
    places = np.r_[np.flatnonzero(relevant), -1][among_relevant]
    lacking = list_ids[needed][places < 0]
    if len(lacking) == len(places) or (len(lacking) and not partial):
        raise _unmatched(lacking, len(places), result_ids, name)
    if name is None:
        _check_shared_ids(listed[needed][places >= 0], results.iloc[places[places >= 0]])
    return places, _strangers(result_ids, ~result_keys.isin(list_keys), lacking, name)


def _strangers(ids: pd.Index, unknown: Bools, lacking: pd.Index, name: ColumnName) -> list[str]:
    """They do harm only if they may be the results of rows that are taken to have none."""
    if not unknown.any():
        return []
    count = (
        f"{unknown.sum():,} of the {len(ids):,} results match no row of the decisions "
        f"({listing(ids[unknown][:3])})"
    )
    if len(lacking) and unknown.mean() > _MOST_STRANGERS:
        raise InputError(
            f"{count}, going by {_by(name)}, while rows such as {listing(lacking[:3])} have no "
            f"result and would count as {argument('absent')} says. If the ids are written "
            "differently, or are of another list, mend them. If these results are of people who "
            "were never on the list, drop them first.",
            column=name,
            argument="id",
        )
    return [f"{count}, and are left out."]


def _by(name: ColumnName) -> str:
    return "index" if name is None else repr(name)


def _counts_rows(index: pd.Index) -> bool:
    return index.name is None and index.equals(pd.RangeIndex(len(index)))


def _ids(frame: pd.DataFrame, name: ColumnName, others: pd.Index | None = None) -> pd.Index:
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


def _comparable(list_ids: pd.Index, result_ids: pd.Index) -> tuple[pd.Index, pd.Index]:
    """Without regard to type, spaces, case or leading zeros, unless those tell our rows apart."""
    for ids, where in ((list_ids, "decisions"), (result_ids, "results")):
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
    if list_ids.dtype.kind in "iuf" and result_ids.dtype.kind in "iuf":
        return list_ids, result_ids
    plain = [
        pd.Index(unguarded(pd.Series(ids.astype(str))))
        .str.strip()
        .str.replace(r"^(-?\d+)\.0+$", r"\1", regex=True)
        for ids in (list_ids, result_ids)
    ]
    loose = [
        ids.str.lower().str.lstrip("'").str.replace(r"^0+(\d+)$", r"\1", regex=True)
        for ids in plain
    ]
    list_keys, result_keys = loose if loose[0].nunique() == plain[0].nunique() else plain
    return list_keys, result_keys


def _refuse_repeats(keys: pd.Index, ids: pd.Index, rows: Bools, where: str, remedy: str) -> None:
    if (repeated := keys.duplicated(keep=False) & rows).any():
        again = ids[repeated].unique()
        raise InputError(
            f"{len(again):,} ids occur more than once in the {where} ({listing(again, 3)}). "
            + remedy,
            argument="id",
        )


def _unmatched(lacking: pd.Index, count: int, result_ids: pd.Index, name: ColumnName) -> InputError:
    if len(lacking) == count:
        return InputError(
            f"No randomised row is in the results, going by {_by(name)}: the decisions have "
            f"{listing(lacking[:3])}, and the results {listing(result_ids[:3]) or 'no rows'}. "
            f"Name a column that both have in {argument('id')}.",
            argument="id",
        )
    return InputError(
        f"The results lack {len(lacking):,} of the {count:,} randomised rows "
        f"({listing(lacking, 3)}). Leaving them out would bias the answer. If the results list "
        f"only buyers, or the like, pass {argument('absent', 0)}; if not, add their outcomes.",
        argument="absent",
    )


def _check_shared_ids(listed: pd.DataFrame, results: pd.DataFrame) -> None:
    """Rows matched by index must agree on any column that could be their id."""
    for name in listed.columns.intersection(results.columns):
        both = [pd.Index(column(table, name, "id")) for table in (listed, results)]
        if all(ids.is_unique and ids.dtype.kind != "f" and not ids.hasnans for ids in both):
            first, second = _comparable(*both)
            if (first != second).any() and first.isin(second).any():
                raise InputError(
                    f"Matched by index, the decisions and the results disagree on {name!r} in "
                    f"{(first != second).sum():,} rows. Pass {argument('id', name)}.",
                    column=name,
                    argument="id",
                )
