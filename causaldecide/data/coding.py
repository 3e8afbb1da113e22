"""Which rows are treated, which are control, and which outcome counts as 1."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from causaldecide.core.arrays import Floats, Ints
from causaldecide.core.errors import InputError, listing
from causaldecide.data.columns import BLANKS, FLAGS, label, read_labels, require_complete

MAX_ARMS = 100


@dataclass(frozen=True)
class Arms:
    """A code per row into ``names``, and the codes of the two arms compared."""

    codes: Ints
    names: list[Any]
    treated: int
    control: int


def _read(values: pd.Series, missing: Collection[str]) -> tuple[Ints, list[str], list[Any]]:
    """Like `read_labels`, but a column of flags has the two keys "0" and "1" however spelt."""
    codes, spellings = read_labels(values, missing)
    if not set(spellings) <= FLAGS.keys() | BLANKS - {"none"}:
        return codes, list(spellings), list(spellings.values())
    flags = np.array([FLAGS.get(key, -1) for key in spellings] + [-1], dtype=np.int32)
    return flags[codes], ["0", "1"], [0, 1]


def _find(value: Any, keys: list[str], names: list[Any], argument: str, name: Any) -> int:
    key = label(value)
    if keys == ["0", "1"] and key in FLAGS:
        return int(FLAGS[key])
    if key not in keys:
        raise InputError(
            f"{argument}={value!r} does not occur in column {name!r}, which holds {listing(names)}."
        )
    return keys.index(key)


def code_arms(values: pd.Series, treated: Any, control: Any, missing: Collection[str]) -> Arms:
    codes, keys, names = _read(values, missing)
    name = values.name
    require_complete(codes < 0, name, "treatment")
    if len(keys) > MAX_ARMS:
        raise InputError(
            f"The treatment column {name!r} has {len(keys):,} distinct values; the limit is "
            f"{MAX_ARMS} arms. Name the column that says which arm each row was in."
        )
    if len(np.unique(codes)) < 2:
        raise InputError(
            f"The treatment column {name!r} is constant ({names[codes[0]]!r}). "
            "An effect needs both treated and control rows."
        )
    if treated is None and keys != ["0", "1"]:
        both = " and control=" if len(keys) > 2 else ""
        raise InputError(
            f"The treatment column {name!r} holds {listing(names)}, not 0/1. "
            f"Name the arms with treated={both}."
        )
    second = None if control is None else _find(control, keys, names, "control", name)
    if treated is None:
        first = 0 if second == 1 else 1
    else:
        first = _find(treated, keys, names, "treated", name)
    if second is None:
        if len(keys) > 2:
            raise InputError(
                f"The treatment column {name!r} has {len(keys)} arms ({listing(names)}). "
                "Name the one to compare with in control=; the others are left out."
            )
        second = 1 - first
    if first == second:
        raise InputError(f"treated= and control= both name the arm {names[first]!r}.")
    return Arms(codes, names, first, second)


def code_outcome(values: pd.Series, positive: Any, missing: Collection[str], used: Any) -> Floats:
    """Return 0 or 1 per row. Only the rows in ``used`` must be valid; others may be NaN."""
    name = values.name
    codes, keys, names = _read(values[used], missing)
    require_complete(codes < 0, name, "outcome")
    counts = np.bincount(codes, minlength=len(keys))
    if len(keys) > 2:
        order = np.argsort(-counts, kind="stable")
        order = np.array(sorted(order, key=lambda i: keys[i] not in FLAGS))
        found = ", ".join(f"{names[i]!r} in {counts[i]:,} rows" for i in order[:5])
        raise InputError(
            f"The outcome column {name!r} must be binary; found {len(keys):,} values ({found}). "
            "Recode it to two values."
        )
    if np.count_nonzero(counts) < 2:
        raise InputError(
            f"The outcome column {name!r} is constant ({names[codes[0]]!r}) in all "
            f"{len(codes):,} rows. An effect needs rows with each outcome."
        )
    if positive is None and keys != ["0", "1"]:
        raise InputError(
            f"The outcome column {name!r} holds {listing(names)}, not 0/1. "
            "Name the value that counts as 1 with positive=."
        )
    one = 1 if positive is None else _find(positive, keys, names, "positive", name)
    if used.all():
        return (codes == one).astype(np.float64)
    rows, spellings = read_labels(values, missing)
    known = {keys[one]: 1.0, keys[1 - one]: 0.0}
    if keys == ["0", "1"]:
        known |= {"false": known["0"], "true": known["1"]}
    return np.array([known.get(key, np.nan) for key in spellings] + [np.nan])[rows]
