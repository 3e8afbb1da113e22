"""Reading separated text in parts, with every cell as it was written.

The separator is not sniffed from the shape of the lines, which takes ``1,5;2,5`` for three fields.
It is the one that splits a line into the columns that were named.
"""

import codecs
import csv
import gzip
import shutil
import weakref
from collections.abc import Collection, Iterator
from itertools import chain, islice
from pathlib import Path
from tempfile import mkdtemp
from typing import IO

import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from causaldecide.cli.tables.header import SEARCHED_ROWS, find_header
from causaldecide.cli.tables.layout import Layout, is_gzip
from causaldecide.cli.tables.quotes import first_stray
from causaldecide.core.errors import InputError
from causaldecide.data.notation import TEXT

# Some 40,000 rows: enough to hide the cost of starting a part, and little memory.
PART_BYTES = 4 << 20
_SEPARATORS = (",", ";", "\t", "|")


class TextFile:
    def __init__(self, path: Path, layout: Layout, wanted: Collection[str]) -> None:
        scratch = mkdtemp()
        weakref.finalize(self, shutil.rmtree, scratch, ignore_errors=True)
        self.path, quoted = _in_utf8(path, layout.encoding, Path(scratch, "copy.txt"))
        csv.field_size_limit(2**31 - 1)  # By default, a cell of 131,072 characters is an error.
        with _open(self.path, "utf-8-sig") as stream:
            lines = list(islice(stream, layout.skip_rows, layout.skip_rows + SEARCHED_ROWS))
            if lines and "\0" in lines[0]:
                raise UnicodeError
            marks = [layout.separator] if layout.separator else _SEPARATORS
            headers = {m: find_header(csv.reader(lines, delimiter=m), wanted) for m in marks}
            self.separator = max(headers, key=lambda mark: headers[mark].fit)
            header, rows = headers[self.separator], csv.reader(lines, delimiter=self.separator)
            # A quoted cell may span lines, so the header's row number is not its line's.
            ends = [0, *(rows.line_num for _ in islice(rows, header.row + 1))]
            self.names, self.lines_above = header.names, layout.skip_rows + ends[header.row]
            body = chain(lines[ends[-1] :], stream)
            if quoted and (stray := first_stray(body, self.separator, len(self.names))) is not None:
                raise InputError(
                    f"Line {layout.skip_rows + ends[-1] + stray + 1:,} of {str(path)!r} opens a "
                    "quotation mark that it does not close, so the rows after it would become part "
                    'of one cell. Delete the mark, or double it inside quotes: "5"" disk". If the '
                    "cell does have several lines, save the file as .xlsx or Parquet."
                )

    def parts(self) -> Iterator[pd.DataFrame]:
        """The rows under the header. There is always a part, if only an empty one."""
        with pa.input_stream(self.path, "gzip" if is_gzip(self.path) else None) as stream:
            batches = arrow_csv.open_csv(
                stream,
                arrow_csv.ReadOptions(
                    column_names=self.names, skip_rows=self.lines_above, block_size=PART_BYTES,
                    use_threads=False,
                ),
                arrow_csv.ParseOptions(
                    delimiter=self.separator, newlines_in_values=True,
                    invalid_row_handler=lambda row: "error" if row.text.strip() else "skip",
                ),
                arrow_csv.ConvertOptions(
                    default_column_type=pa.string(), null_values=[""], strings_can_be_null=True
                ),
            )  # fmt: skip
            for number, batch in enumerate(batches):
                rows = batch.slice(1) if number == 0 else batch
                yield rows.to_pandas(types_mapper=lambda _: TEXT)


def _open(path: Path, encoding: str) -> IO[str]:
    return (gzip.open if is_gzip(path) else open)(path, "rt", encoding=encoding, newline="")


def _in_utf8(path: Path, encoding: str | None, spare: Path) -> tuple[Path, bool]:
    """The file if it is valid UTF-8, or a copy at ``spare``; and whether it has a quotation mark.

    pyarrow can decode as it reads, but calls Python from a thread of its own to do so, and that
    hangs a program that stops early.
    """
    with _open(path, "latin-1") as stream:
        marked = stream.read(2).encode("latin-1") in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    encoding = codecs.lookup(encoding or ("utf-16" if marked else "utf-8")).name
    quoted = False
    with _open(path, encoding) as source, spare.open("w", encoding="utf-8", newline="") as copy:
        while block := source.read(1 << 20):
            quoted |= '"' in block
            if encoding != "utf-8":
                copy.write(block)
    return path if encoding == "utf-8" else spare, quoted
