"""Reading separated text in parts, with every cell as it was written.

The separator is not sniffed from the shape of the lines, which takes ``1,5;2,5`` for three fields.
It is the one that splits a line into the columns that were named.
"""

import codecs
import csv
import gzip
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from causaldecide.cli.tables.header import SEARCHED_ROWS, find_header
from causaldecide.cli.tables.layout import Layout, is_gzip

PART_BYTES = 4 << 20
_SEPARATORS = (",", ";", "\t", "|")


class TextFile:
    def __init__(self, path: Path, layout: Layout, wanted: Collection[str]) -> None:
        self.path = path
        opener: Any = gzip.open if is_gzip(path) else open
        with opener(path, "rb") as stream:
            marked = stream.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
        self.encoding = layout.encoding or ("utf-16" if marked else "utf-8")
        if codecs.lookup(self.encoding).name == "utf-8":
            self.encoding = "utf-8-sig"
        with opener(path, "rt", encoding=self.encoding, errors="replace", newline="") as stream:
            lines = list(islice(stream, layout.skip_rows, layout.skip_rows + SEARCHED_ROWS))
        if lines and "\0" in lines[0]:
            raise UnicodeError
        marks = [layout.separator] if layout.separator else _SEPARATORS
        headers = {mark: find_header(_split(lines, mark), wanted) for mark in marks}
        self.separator = max(headers, key=lambda mark: headers[mark].fit)
        self.names = headers[self.separator].names
        # A quoted name may span lines.
        rows = _split(lines, self.separator)
        list(islice(rows, headers[self.separator].row))
        self.lines_above = layout.skip_rows + rows.line_num

    def parts(self) -> Iterator[pd.DataFrame]:
        """The rows under the header. There is always a part, if only an empty one."""
        fields = [str(j) for j in range(len(self.names))]
        with pa.input_stream(self.path, "gzip" if is_gzip(self.path) else None) as stream:
            batches = arrow_csv.open_csv(
                stream,
                arrow_csv.ReadOptions(
                    column_names=fields, skip_rows=self.lines_above, encoding=self.encoding,
                    block_size=PART_BYTES, use_threads=False,
                ),
                arrow_csv.ParseOptions(
                    delimiter=self.separator, newlines_in_values=True,
                    invalid_row_handler=lambda row: "error" if row.text.strip() else "skip",
                ),
                arrow_csv.ConvertOptions(
                    column_types=dict.fromkeys(fields, pa.string()), null_values=[""],
                    strings_can_be_null=True,
                ),
            )  # fmt: skip
            for number, batch in enumerate(batches):
                self._check_quotes(batch)
                rows = batch.slice(1) if number == 0 else batch
                part = rows.to_pandas(types_mapper=lambda _: pd.StringDtype("pyarrow"))
                yield part.set_axis(self.names, axis=1)

    def _check_quotes(self, batch: Any) -> None:
        """pyarrow lets a quotation mark that is never closed swallow the rest of the file."""
        for cell in batch.columns[-1][-1:].drop_null().to_pylist():
            start, *more = cell.splitlines()
            if more and more[0].count(self.separator) == len(self.names) - 1:
                raise ValueError(f"the quotation mark before {start[:40]!r} is never closed")


def _split(lines: list[str], separator: str) -> Any:
    return csv.reader(lines, delimiter=separator)
