"""Writing a table whole or not at all, so that its text stays text in a spreadsheet."""

from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd

from causaldecide.cli.reading import Layout, format_of, is_gzip
from causaldecide.core.errors import InputError, warn
from causaldecide.core.files import replacing

EXCEL_ROWS = 1_048_575
# A leading sign alone is no danger, and starts many a phone number or id. Reaching anything
# outside the cell takes a function call, another sheet or a program.
_FORMULA = r"\s*(?:=|[-+@][\s\S]*(?:[A-Za-z][\w.]*\s*\(|[|!]))"


def check_size(path: Path, rows: int) -> None:
    if format_of(path) == "excel" and rows > EXCEL_ROWS:
        raise InputError(
            f"Excel holds {EXCEL_ROWS:,} rows, and there are {rows:,}. Write CSV or Parquet."
        )


def write_table(table: pd.DataFrame, path: Path, layout: Layout, verbatim: bool = False) -> None:
    kind = format_of(path)
    with replacing(path) as stream:
        if kind == "excel":
            _write_excel(table, stream)
        elif kind == "parquet":
            _each_text_column(table, _one_type).to_parquet(stream, index=False)
        else:
            (table if verbatim else _without_formulas(table)).to_csv(
                stream, index=False, sep=layout.separator_for(path), decimal=layout.decimal,
                compression="gzip" if is_gzip(path) else None, lineterminator="\r\n",
            )  # fmt: skip


def _each_text_column(table: pd.DataFrame, change: Any) -> pd.DataFrame:
    columns = [change(own) if own.dtype.kind == "O" else own for _, own in table.items()]
    return pd.concat(columns, axis=1)


def _one_type(values: pd.Series) -> pd.Series:
    """A workbook's column may mix numbers and text; Parquet's may not."""
    mixed = pd.api.types.infer_dtype(values) in ("mixed", "mixed-integer")
    nested = values.head(1000).map(pd.api.types.is_list_like).astype(bool).any()
    return values.astype("string") if mixed and not nested else values


def _without_formulas(table: pd.DataFrame) -> pd.DataFrame:
    """CSV cannot mark a cell as text, so a formula gets a leading apostrophe."""
    counts = []

    def defuse(values: pd.Series) -> pd.Series:
        text = values.astype("string")
        risky = text.str.match(_FORMULA, na=False)
        counts.append(int(risky.sum()))
        return values.astype(object).mask(risky, "'" + text) if counts[-1] else values

    names = defuse(pd.Series(table.columns))
    safe = _each_text_column(table, defuse).set_axis(names, axis=1)
    if changed := sum(counts):
        warn(
            f"{changed:,} cells would run as formulas in a spreadsheet, so they got a leading "
            "apostrophe. To keep them as they are, write .xlsx or .parquet, or pass --verbatim.",
            UserWarning,
        )
    return safe


def _write_excel(table: pd.DataFrame, stream: BinaryIO) -> None:
    from openpyxl.utils.exceptions import IllegalCharacterError

    try:
        with pd.ExcelWriter(stream, engine="openpyxl") as workbook:
            table.to_excel(workbook, sheet_name="decisions", index=False, freeze_panes=(1, 0))
            for row in workbook.sheets["decisions"].iter_rows():
                for cell in row:
                    # Excel keeps 15 digits of a number.
                    if isinstance(cell.value, int) and abs(cell.value) >= 10**15:
                        cell.value = str(cell.value)
                    if isinstance(cell.value, str):
                        cell.data_type = "s"
    except (IllegalCharacterError, ValueError) as error:
        raise InputError(
            f"Excel cannot hold this table ({error}). Write CSV or Parquet, or choose columns "
            "with --keep."
        ) from error
