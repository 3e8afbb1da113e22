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
            if min(_write_cell(sheet, row, *cell) for cell in enumerate(cells)) < 0:
                raise InputError(
                    f"Excel cannot hold row {row + 1:,}: it takes {ROWS:,} rows, 16,384 columns "
                    "and 32,767 characters in a cell. Write CSV or Parquet, or choose columns with "
                    "--keep."
                )
            row += 1


def _write_cell(sheet: Worksheet, row: int, column: int, cell: object) -> int:
    """XlsxWriter's `write` runs ``{=A1}`` under any options, and rounds long ids."""
    if cell is None or cell is pd.NA or cell is pd.NaT:
        return 0
    if isinstance(cell, bool):
        return sheet.write_boolean(row, column, cell)
    exact = isinstance(cell, int | Decimal) and -1e15 < cell < 1e15  # Excel keeps 15 digits.
    if exact or (isinstance(cell, float) and not math.isinf(cell)):
        return sheet.write_number(row, column, cell) if cell == cell else 0
    if isinstance(cell, date) and cell.year > 1900:
        return sheet.write_datetime(row, column, cell)
    if (text := str(cell)).startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter would take this for markup, and copy it into the sheet unescaped.
        return sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    return sheet.write_string(row, column, text)
