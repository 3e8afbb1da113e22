"""Reading one column as labels, a yes/no coding, numbers or groups."""

import re
import unicodedata
from collections.abc import Callable, Collection
from numbers import Integral, Real

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from causaldecide.core.arrays import Bools, Floats, Ints
from causaldecide.core.errors import InputError, listing
from causaldecide.core.spelling import argument
from causaldecide.core.types import ColumnName, Label
from causaldecide.data import notation
from causaldecide.data.notation import PLAIN_NUMBER, Readings

FLAGS = {"0": 0.0, "1": 1.0, "false": 0.0, "true": 1.0}
BLANKS = frozenset({"na", "n/a", "#n/a", "nan", "null", "none", "<na>", ".", "-", "?"})
# Such digits are a code, such as 007, and no number.
ZERO_LED = re.compile(r"\s*0\d+\s*")
_PLAIN_MARKS = str.maketrans({"\N{EN DASH}": "-", "\N{RIGHT SINGLE QUOTATION MARK}": "'"})


def label(value: object, plain: bool = True) -> str:
    """The spelling by which labels are compared: no case, stray space or full stop; 1.0 as 1.

    With ``plain``, a word processor's dash and apostrophe equal the keyboard's, and the apostrophe
    that keeps ``+500 points`` from being a spreadsheet's formula does not count.
    """
    if isinstance(value, bool | np.bool_):
        return str(bool(value)).casefold()
    if isinstance(value, Integral):
        return str(value)
    if isinstance(value, Real):
        return str(int(float(value))) if float(value).is_integer() else repr(float(value))
    text = " ".join(unicodedata.normalize("NFKC", str(value)).split()).casefold()
    text = text.replace("\N{MINUS SIGN}", "-").translate(_PLAIN_MARKS if plain else {})
    if plain and text.startswith("'"):
        text = re.sub(r"^'+ ?(?=[-+=@])", "", text)
    return re.sub(r"^(-?\d+)\.0+$|(?<=[^\W\d_])\.$", r"\1", text)


def read_labels(
    values: pd.Series, missing: Collection[str] = (), plain: bool = True
) -> tuple[Ints, dict[str, Label]]:
    """Return a code per row (-1 where missing) and, in code order, each label's first spelling."""
    codes, distinct = pd.factorize(values)
    spellings: dict[str, Label] = {}
    positions: dict[str, int] = {}
    recode = np.full(len(distinct) + 1, -1, dtype=np.int32)
    for i, value in enumerate(distinct.tolist()):
        key = label(value, plain)
        if key and key not in missing:
            spellings.setdefault(key, value.strip() if isinstance(value, str) else value)
            recode[i] = positions.setdefault(key, len(positions))
    return recode[codes], spellings


def read_numbers(values: pd.Series, missing: Collection[str] = ()) -> Floats:
    """Return doubles, NaN where missing. Text must have one reading.

    Durations are in days, and dates in days since 1970.
    """
    if (kind := values.dtype.kind) in "mM":
        return notation.as_days(values)
    if kind in "biuf":
        numbers = values.to_numpy(dtype=np.float64)
        if codes := [float(key) for key in missing if PLAIN_NUMBER.fullmatch(key)]:
            numbers = np.where(np.isin(numbers, codes), np.nan, numbers)
    else:
        rows, spellings = read_labels(values, BLANKS.union(missing))
        numbers = np.append(_parse(values.name, spellings), np.nan)[rows]
    if (infinite := np.isinf(numbers)).any():
        raise InputError(
            f"Column {values.name!r} has {infinite.sum():,} infinite values. "
            "Replace them with numbers or with missing values.",
            column=values.name,
        )
    return numbers


def _parse(name: ColumnName, spellings: dict[str, Label]) -> list[float] | Floats:
    unread = [key for key in spellings if key not in FLAGS and not PLAIN_NUMBER.fullmatch(key)]
    if not unread:
        return [FLAGS[key] if key in FLAGS else float(key) for key in spellings]
    if (numbers := notation.only_reading(list(spellings))) is None:
        raise InputError(
            f"Column {name!r} must hold plain numbers, such as 1200.5; found text "
            f"{listing((spellings[key] for key in unread), 4)}. Convert it to numbers (check the "
            "decimal mark, thousands separators and units), list codes for missing values in "
            f"{argument('missing')}, or, if these are categories, name the column in "
            f"{argument('categorical')}.",
            column=name,
        )
    return numbers


def readings(
    values: pd.Series,
    missing: Collection[str] = (),
    read: Callable[[pd.Series], Readings] = notation.any_readings,
) -> Readings:
    """A column of text under each notation that fits it, with its blanks as missing values."""
    cells = compute.utf8_normalize(pa.array(values.astype(notation.TEXT)), "NFKC")
    text = pd.Series(cells, dtype=notation.TEXT).str.replace("\N{MINUS SIGN}", "-")
    text = text.str.strip().str.lower()
    fitting = read(text[text.notna() & ~text.isin(["", *BLANKS, *missing])])
    return {name: fitting[name].reindex(text.index).set_axis(values.index) for name in fitting}


def read_dates(values: pd.Series, missing: Collection[str] = ()) -> Floats | None:
    """Days since 1970 if the column holds dates, typed or as text with one reading; else None.

    >>> read_dates(pd.Series(["1970-01-02 13:00+01:00", None])), read_dates(pd.Series(["1970"]))
    (array([1.5, nan]), None)
    """
    if values.dtype.kind not in "OU":
        return notation.as_days(values) if values.dtype.kind == "M" else None
    fitting = readings(values, missing, notation.date_readings)
    return notation.as_days(next(iter(fitting.values()))) if notation.agree(fitting) else None


def require_complete(absent: Bools, name: ColumnName, role: str) -> None:
    if absent.any():
        raise InputError(
            f"The {role} column {name!r} is missing in {absent.sum():,} of {len(absent):,} rows. "
            "Fill those rows in, or drop them yourself.",
            column=name,
        )


def read_complete_numbers(values: pd.Series, role: str, missing: Collection[str] = ()) -> Floats:
    numbers = read_numbers(values, missing)
    require_complete(np.isnan(numbers), values.name, role)
    return numbers


def read_groups(values: pd.Series, role: str, missing: Collection[str] = ()) -> Ints:
    """Number ids from 0 in order of appearance. Ids keep their case; stray spaces go."""
    codes, distinct = pd.factorize(values)
    require_complete(codes < 0, values.name, role)
    ids = pd.Series(distinct)
    if pd.api.types.is_numeric_dtype(ids):
        absent = np.isnan(read_numbers(ids, missing))
    else:
        ids = ids.astype(str).str.strip()
        absent = ids.str.casefold().isin(["", *missing]).to_numpy()
    require_complete(absent[codes], values.name, role)
    return pd.factorize(ids)[0][codes]
