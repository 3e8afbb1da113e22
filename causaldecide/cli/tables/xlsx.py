"""Writing a workbook a row at a time, in constant memory."""

import math
import shutil
from collections.abc import Iterable
from datetime import date
from decimal import Decimal
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

import pandas as pd
from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError
from xlsxwriter.worksheet import Worksheet

from causaldecide.core.errors import InputError

# Excel's limit, less the header.
ROWS = 1_048_575
_OPTIONS = {
    "constant_memory": True, "use_zip64": True, "remove_timezone": True,
    "strings_to_formulas": False, "strings_to_urls": False,
    "default_date_format": "yyyy-mm-dd hh:mm:ss",
}  # fmt: skip


def check_rows(count: int) -> None:
    if count > ROWS:
        raise InputError(f"Excel holds {ROWS:,} rows, and there are more. Write CSV or Parquet.")


def write_xlsx(parts: Iterable[pd.DataFrame], stream: BinaryIO) -> None:
    # XlsxWriter keeps the rows in temporary files, and leaves them behind if it is stopped.
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        path = Path(scratch, "decisions.xlsx")
        book = Workbook(path, _OPTIONS | {"tmpdir": scratch})
        sheet = book.add_worksheet("decisions")
        sheet.freeze_panes(1, 0)
        _write_rows(sheet, parts)
        try:
            book.close()
        except FileCreateError as error:
            raise OSError(f"Cannot write the workbook: {error}") from error
        with path.open("rb") as finished:
            shutil.copyfileobj(finished, stream)


def _write_rows(sheet: Worksheet, parts: Iterable[pd.DataFrame]) -> None:
    row = 0
    for part in parts:
        for cells in chain([] if row else [map(str, part.columns)], part.to_numpy(object)):
            # XlsxWriter says by a negative status that it left a cell out or cut it short.
            if sheet.write_row(row, 0, map(_as_cell, cells)) < 0:
                raise InputError(
                    f"Excel cannot hold row {row + 1:,}: it takes {ROWS:,} rows, 16,384 columns "
                    "and 32,767 characters in a cell. Write CSV or Parquet, or choose columns with "
                    "--keep."
                )
            row += 1


def _as_cell(value: object) -> object:
    """What Excel cannot hold exactly goes as text: it keeps 15 digits, and dates from 1900."""
    if isinstance(value, float) and not math.isinf(value):
        return None if math.isnan(value) else value
    if value is None or value is pd.NA or value is pd.NaT:
        return None
    short = isinstance(value, int | Decimal) and -1e15 < value < 1e15
    return value if short or (isinstance(value, date) and value.year > 1900) else str(value)
