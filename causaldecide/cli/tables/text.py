"""Reading separated text in parts, with every cell as it was written.

The separator is not sniffed from the shape of the lines, which takes ``1,5;2,5`` for three fields.
It is the one that splits a line into the columns that were named.
"""

import codecs
import csv
import gzip
import os
import shutil
import weakref
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path
from tempfile import mkdtemp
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
        scratch = mkdtemp()
        weakref.finalize(self, shutil.rmtree, scratch, ignore_errors=True)
        self.path = _in_utf8(path, layout.encoding, Path(scratch, "copy.txt"))
        with _open(self.path, "rt", encoding="utf-8-sig", newline="") as stream:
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
                    column_names=fields, skip_rows=self.lines_above, block_size=PART_BYTES,
                    use_threads=False,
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


def _open(path: Path, mode: str, **options: Any) -> Any:
    return gzip.open(path, mode, **options) if is_gzip(path) else path.open(mode, **options)


def _in_utf8(path: Path, encoding: str | None, spare: Path) -> Path:
    """The file itself if it is valid UTF-8, or a copy at ``spare`` if it has another encoding.

    pyarrow can decode as it reads, but calls Python from a thread of its own to do so, and that
    hangs a program that stops early.
    """
    with _open(path, "rb") as stream:
        marked = stream.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    encoding = codecs.lookup(encoding or ("utf-16" if marked else "utf-8")).name
    with (
        _open(path, "rt", encoding=encoding, newline="") as source,
        open(os.devnull if encoding == "utf-8" else spare, "w", encoding="utf-8", newline="") as to,
    ):
        shutil.copyfileobj(source, to)
    return path if encoding == "utf-8" else spare


def _split(lines: list[str], separator: str) -> Any:
    return csv.reader(lines, delimiter=separator)
