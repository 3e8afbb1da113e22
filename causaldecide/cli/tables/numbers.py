"""Turning columns of text into numbers or times, where the file leaves one reading."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field

import pandas as pd

from causaldecide.core.errors import InputError
from causaldecide.data import columns
from causaldecide.data.frames import column
from causaldecide.data.notation import PLAIN_NUMBER, Readings, agree

_MARKS = {".", ","}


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
        converted, fitting = frame.copy(deep=False), {}
        for name in frame.columns.intersection(list(names)):
            converted[name] = column(frame, name, "named").infer_objects()
            fitting[name] = self._readings(converted[name])
            if len(fitting[name]) == 1:
                self.shown.setdefault(name, *fitting[name])
        for name, readings in fitting.items():
            if readings:
                converted[name] = readings[self._notation(converted[name], readings)]
        return converted

    def if_clear(self, values: pd.Series) -> pd.Series:
        """A column that nothing asked for stays text if it is in doubt, or may hold long ids."""
        with suppress(InputError):
            read = self.convert(values.to_frame(), [values.name])[values.name]
            if read.dtype.kind != "f" or values.dtype.kind == "f":
                return read
            if not (read.abs() >= 2**53).any():
                return read.astype("int64") if (read % 1 == 0).all() else read
        return values

    def _readings(self, values: pd.Series) -> Readings:
        stored = None
        if values.dtype == object:  # A workbook's column may mix numbers and text.
            if not values.map(lambda cell: isinstance(cell, str | int | float | None)).all():
                return {}
            written = values.map(lambda cell: isinstance(cell, str)).astype(bool)
            stored, values = values.mask(written).astype(float), values.where(written)
        elif not isinstance(values.dtype, pd.StringDtype):
            return {}
        if values.astype("string").str.fullmatch(columns.ZERO_LED.pattern).any():
            return {}
        codes = map(columns.label, self.missing)
        readings = columns.readings(values, [c for c in codes if not PLAIN_NUMBER.fullmatch(c)])
        if stored is None or stored.isna().all():
            return readings
        return {mark: readings[mark].fillna(stored) for mark in readings if mark in _MARKS}

    def _notation(self, values: pd.Series, readings: Readings) -> str:
        name, first = str(values.name), next(iter(readings))
        if agree(readings) and (len(readings) > 1 or first not in _MARKS):
            return first
        if first not in _MARKS:
            if self.shown.get(name) in readings:
                return self.shown[name]
            raise InputError(
                f"Column {name!r} holds dates such as {_example(values, readings)!r}, which may "
                "have the day or the month first. Write them like 2024-01-31.",
                column=name,
            )
        mark = self.decimal or self._mark(values, readings)
        if mark not in readings:
            raise InputError(
                f"Column {name!r} does not have {mark!r} as its decimal mark in every row. Write "
                "all numbers alike, and check --decimal.",
                column=name,
            )
        return mark

    def _mark(self, values: pd.Series, readings: Readings) -> str:
        """The column's evidence, or else the other columns' if the separator bears it out."""
        name = str(values.name)
        marks = {self.shown[name]} if name in self.shown else _MARKS & set(self.shown.values())
        if marks == {","} and self.separator not in (None, ","):
            return ","
        if marks == {"."} and (name in self.shown or self.separator != ";"):
            return "."
        if self.separator == "," and "." in readings:
            cells = values[readings["."].notna()].str.strip()
            if cells.str.fullmatch(PLAIN_NUMBER.pattern, case=False).all():
                return "."
        raise InputError(
            f"Column {name!r} holds numbers such as {_example(values, readings)!r}. Name the "
            "decimal mark: --decimal ',' if they are written like 1.234,5, or --decimal '.' if "
            "like 1,234.5.",
            column=name,
        )


def _example(values: pd.Series, readings: Readings) -> str:
    """A cell on which the readings differ, or else one with a comma."""
    first, *others = readings.values()
    telling = first.ne(others[0]) if others else values.str.contains(",", na=False)
    return str(values.iloc[(telling & first.notna()).argmax()]).strip()
