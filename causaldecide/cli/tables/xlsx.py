"""Writing a workbook a row at a time, in constant memory."""

import math
import shutil
from collections.abc import Iterable
from datetime import date
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

import pandas as pd
from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError
from xlsxwriter.worksheet import Worksheet

from causaldecide.core.errors import InputError

# Excel's limits; one more row holds the header.
ROWS, COLUMNS, CHARACTERS = 1_048_575, 16_384, 32_767
_OPTIONS = {
    "constant_memory": True, "use_zip64": True, "remove_timezone": True,
    "default_date_format": "yyyy-mm-dd hh:mm:ss",
}  # fmt: skip


def _too_much(what: str) -> InputError:
    return InputError(
        f"Excel cannot hold {what}. Write CSV or Parquet, or choose columns with --keep."
    )


def check_rows(count: int) -> None:
    if count > ROWS:
        raise InputError(f"Excel holds {ROWS:,} rows, and there are more. Write CSV or Parquet.")


def write_xlsx(parts: Iterable[pd.DataFrame], stream: BinaryIO) -> None:
    # XlsxWriter keeps the rows in files of its own, and leaves them behind if it is stopped.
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
    for number, part in enumerate(parts):
        check_rows(row + len(part))
        if part.shape[1] > COLUMNS:
            raise _too_much(f"more than {COLUMNS:,} columns")
        if number == 0:
            for column, name in enumerate(part.columns):
                _write_cell(sheet, 0, column, str(name))
        for cells in part.to_numpy(object):
            row += 1
            for column, cell in enumerate(cells):
                _write_cell(sheet, row, column, cell)


def _write_cell(sheet: Worksheet, row: int, column: int, cell: object) -> None:
    """XlsxWriter's `write` runs ``{=A1}`` under any options, and rounds long ids."""
    if cell is None or cell is pd.NA or cell is pd.NaT:
        return
    if isinstance(cell, bool):
        sheet.write_boolean(row, column, cell)
    elif isinstance(cell, float) and not math.isinf(cell):
        if not math.isnan(cell):
            sheet.write_number(row, column, cell)
    elif isinstance(cell, int | Decimal) and -1e15 < cell < 1e15:  # Excel keeps 15 digits.
        sheet.write_number(row, column, cell)
    elif isinstance(cell, date) and cell.year > 1900:
        sheet.write_datetime(row, column, cell)
    elif len(text := str(cell)) > CHARACTERS:
        raise _too_much(f"a cell of more than {CHARACTERS:,} characters")
    elif text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter would take this for its own markup, and copy it into the sheet unescaped.
        sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    else:
        sheet.write_string(row, column, text)
