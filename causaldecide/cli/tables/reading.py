"""A user's file as a table, whatever its format, whole or in parts."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow as pa

from causaldecide.cli.tables.header import respellings
from causaldecide.cli.tables.layout import READ, Layout, format_of
from causaldecide.cli.tables.numbers import NumberReader
from causaldecide.cli.tables.text import TextFile
from causaldecide.cli.tables.typed import Levels, parquet_parts, read_statistical
from causaldecide.cli.tables.workbook import read_workbook
from causaldecide.core.errors import InputError
from causaldecide.core.files import check_source
from causaldecide.core.types import ColumnName
from causaldecide.data.columns import label

_TOTAL = re.compile(r"(grand )?(totals?|sum):?")


class Table:
    """A file in which the columns ``wanted`` are looked for.

    Those in ``numeric`` are to be numbers, where ``missing`` lists the codes for none. Separated
    text and Parquet are read from disk on each call of `parts`; other formats once, and whole.
    """

    def __init__(
        self,
        path: Path,
        layout: Layout,
        wanted: Iterable[ColumnName] = (),
        numeric: Iterable[ColumnName] = (),
        missing: Collection[str] = (),
        studied: Levels | None = None,
    ) -> None:
        self.path, self.layout, self.format = path, layout, format_of(path, READ)
        self.numeric = {name for name in numeric if isinstance(name, str)}
        self.wanted = self.numeric | {name for name in wanted if isinstance(name, str)}
        self._numbers = NumberReader(layout.decimal, missing=missing)
        self._cells: Callable[[], Iterable[pd.DataFrame]]
        source = check_source(path)
        with self._explained():
            if self.format == "text":
                text = TextFile(source, layout, self.wanted)
                if not any(text.names):
                    raise InputError(f"{str(path)!r} is empty. Check that it was saved whole.")
                self._cells, self._numbers.separator = text.parts, text.separator
            elif self.format == "parquet":
                self._cells = partial(parquet_parts, source)
            elif self.format == "workbook":
                self._cells = [read_workbook(source, layout, self.wanted)].copy
            else:
                self._cells = [read_statistical(source, layout.encoding, studied or {})].copy

    def parts(self) -> Iterator[pd.DataFrame]:
        """The rows as they were written, numbered through the file. There is at least one part."""
        start, named = 0, None
        with self._explained():
            for part in self._cells():
                if self.format in ("text", "workbook"):
                    filled = part.notna().to_numpy()
                    if named is None:
                        named = filled.any(axis=0) | (part.columns != "")
                    if filled[:, ~named].any():
                        raise InputError(f"A column of {str(self.path)!r} has no name. Give one.")
                    part = part.loc[filled.any(axis=1), named]
                    self._check_ends(part, first=start == 0)
                yield part.set_axis(pd.RangeIndex(start, start + len(part)))
                start += len(part)

    def understood(self, part: pd.DataFrame) -> pd.DataFrame:
        """A part with the wanted columns under the names asked for, and its numbers as numbers."""
        renamed = part.rename(columns=respellings(part.columns, self.wanted))
        return self._numbers.convert(renamed, self.numeric)

    def whole(self) -> pd.DataFrame:
        frame = self.understood(pd.concat(self.parts()))
        # Arrow would keep the parts' memory for itself.
        pa.default_memory_pool().release_unused()
        return frame

    def whole_with_types(self) -> pd.DataFrame:
        """`whole`, with numbers and dates in the columns that were not asked for too."""
        frame = self.whole()
        for name in frame.columns.drop_duplicates(keep=False).difference(list(self.wanted)):
            frame[name] = self._numbers.if_clear(frame[name])
        return frame

    def _check_ends(self, part: pd.DataFrame, first: bool) -> None:
        if part.empty:
            return
        top, last = part.iloc[0], part.iloc[-1]
        if first and len(top) > 2 and set(map(label, top.dropna())) == {"-"}:
            raise InputError(
                f"The row under the header of {str(self.path)!r} is no data. Delete it."
            )
        if last.isna().any() and _TOTAL.fullmatch(label(last.dropna().iloc[0])):
            raise InputError(f"The last row of {str(self.path)!r} is a row of totals. Delete it.")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except MemoryError, InputError:
            raise
        except Exception as error:  # Each library has many ways to say that a file is not its kind.
            raise InputError(f"Cannot read {str(self.path)!r}: {self._advice(error)}") from error

    def _advice(self, error: Exception) -> str:
        if isinstance(error, UnicodeError):
            return (
                f"its text is not {self.layout.encoding or 'UTF-8'}. Name its encoding, such as "
                "--encoding cp1252 (Windows in western Europe and the Americas) or utf-16-le."
            )
        said = " ".join(str(error).split())[:160].rstrip(".")
        if "Expected" in said and self.format == "text":
            return (
                f"{said}. Every line needs as many fields as the header. Mend that line, or check "
                "the names of the columns and --separator."
            )
        return f"{said}. Check that the file is complete, and of the kind that its name says."
