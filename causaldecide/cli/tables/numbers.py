"""Turning columns of text into numbers or dates, where the file leaves one reading."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from causaldecide.core.errors import InputError
from causaldecide.data.columns import BLANKS, PLAIN_NUMBER, label
from causaldecide.data.frames import column
from causaldecide.data.notation import agree, date_readings, number_readings

# Plain numbers that could also have thousands points, such as 804 and 1.234.
_OR_GROUPED = r"^[-+]?(\d+|[1-9]\d{0,2}\.\d{3})$"


class AmbiguousError(InputError):
    """A column has two readings."""


@dataclass(frozen=True)
class _Column:
    """The cells that hold text, and their values under each notation that fits them all."""

    values: pd.Series
    written: Any
    readings: dict[str, Any]
    plain: bool

    def example(self) -> str:
        """A cell on which the readings differ, or else one with a comma."""
        cells, (first, *others) = self.values[self.written], self.readings.values()
        telling = first != others[0] if others else cells.str.contains(",").to_numpy(bool)
        return str(cells.iloc[np.argmax(telling)]).strip()

    def under(self, notation: str) -> pd.Series:
        reading = self.readings[notation]
        values = np.full(len(self.values), None, dtype=reading.dtype)
        values[self.written] = reading
        if self.values.dtype == object and reading.dtype.kind == "f":
            stored = self.values.map(lambda cell: isinstance(cell, int | float)).to_numpy(bool)
            values[stored] = self.values[stored]
        return pd.Series(values, self.values.index)


@dataclass
class NumberReader:
    """Converts the parts of one file, and remembers which notation each column has shown.

    A column that fits no notation, such as one of codes with leading zeros, is left as it is.
    ``separator`` is None for a file that is not separated text.
    """

    decimal: str | None = None
    separator: str | None = None
    missing: Collection[str] = ()
    shown: dict[str, str] = field(default_factory=dict)

    def convert(self, frame: pd.DataFrame, names: Collection[str]) -> pd.DataFrame:
        converted, columns = frame.copy(deep=False), {}
        for name in [own for own in frame.columns if own in names]:
            converted[name] = values = column(frame, name, "named").infer_objects()
            if (found := self._read(values)) is not None:
                columns[name] = found
                if len(found.readings) == 1 and found.written.any():
                    self.shown.setdefault(name, *found.readings)
        for name, found in columns.items():
            converted[name] = found.under(self._notation(name, found))
        return converted

    def _read(self, values: pd.Series) -> _Column | None:
        cells = values
        if values.dtype == object:  # A workbook's column may mix numbers and text.
            if not values.map(lambda cell: isinstance(cell, str | int | float | None)).all():
                return None
            cells = values.where(values.map(lambda cell: isinstance(cell, str)), None)
        elif not isinstance(values.dtype, pd.StringDtype):
            return None
        text = compute.utf8_lower(compute.utf8_trim_whitespace(pa.array(cells, pa.large_string())))
        codes = [code for code in map(label, self.missing) if not PLAIN_NUMBER.fullmatch(code)]
        blank = compute.is_in(text, pa.array(["", None, *BLANKS, *codes], text.type))
        written = ~np.asarray(blank)
        text = text.filter(compute.invert(blank))
        if compute.any(compute.match_substring_regex(text, r"^0\d+$")).as_py():
            return None
        plain = _all_match(text, f"^(?:{PLAIN_NUMBER.pattern})$")
        readings = _plain_readings(text) if plain else _formatted_readings(text)
        return _Column(values, written, readings, plain) if readings else None

    def _notation(self, name: str, found: _Column) -> str:
        readings, first = found.readings, next(iter(found.readings))
        if len(readings) > 1 and agree(readings):
            return first
        if first not in (".", ","):
            if self.shown.get(name) in readings:
                return self.shown[name]
            raise AmbiguousError(
                f"Column {name!r} holds dates such as {found.example()!r}, which may have the day "
                "or the month first. Write them like 2024-01-31.",
                column=name,
            )
        mark = self.decimal or self._mark(name, found)
        if mark not in readings:
            raise InputError(
                f"Column {name!r} does not have {mark!r} as its decimal mark in every row. Write "
                "all numbers alike, and check --decimal.",
                column=name,
            )
        return mark

    def _mark(self, name: str, found: _Column) -> str:
        """The column's own evidence, or else the other columns' if the separator bears it out."""
        commas = self.separator in (None, ",")
        marks = {notation for notation in self.shown.values() if notation in (".", ",")}
        own = self.shown.get(name)
        if own == "." or (own == "," and not commas):
            return own
        if own is None and marks == {","} and not commas:
            return ","
        if own is None and marks == {"."} and self.separator != ";":
            return "."
        if self.separator == "," and found.plain:
            return "."
        raise AmbiguousError(
            f"Column {name!r} holds numbers such as {found.example()!r}. Name the decimal mark: "
            "--decimal ',' if they are written like 1.234,5, or --decimal '.' if like 1,234.5.",
            column=name,
        )


def _all_match(text: Any, pattern: str) -> bool:
    return compute.all(compute.match_substring_regex(text, pattern), min_count=0).as_py()


def _plain_readings(text: Any) -> dict[str, Any]:
    """What `number_readings` gives for plain numbers, many times faster."""
    readings = {".": np.asarray(text.cast(pa.float64()))}
    if not compute.any(compute.match_substring(text, ".")).as_py():
        readings[","] = readings["."]
    elif _all_match(text[:100], _OR_GROUPED) and _all_match(text, _OR_GROUPED):
        readings[","] = np.asarray(compute.replace_substring(text, ".", "").cast(pa.float64()))
    return readings


def _formatted_readings(text: Any) -> dict[str, Any]:
    if not re.search(r"\d", text[0].as_py()):
        return {}
    distinct = compute.unique(text)
    rows = np.asarray(compute.index_in(text, distinct))
    tidy = compute.replace_substring(compute.utf8_normalize(distinct, "NFKC"), "\u2212", "-")
    texts = tidy.to_pylist()
    readings = number_readings(texts) or date_readings(texts)
    return {notation: values[rows] for notation, values in readings.items()}
