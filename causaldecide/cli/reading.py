"""Reading a table from CSV, gzipped CSV, Parquet or Excel, with every cell as it was written."""

import codecs
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from pyarrow import compute, csv, parquet

from causaldecide.core.errors import InputError, check_count, listing
from causaldecide.core.files import check_source
from causaldecide.data.columns import BLANKS, PLAIN_NUMBER, label
from causaldecide.data.frames import column

MAX_COLUMNS = 20_000
_TOTAL = re.compile(r"(grand )?(totals?|sum):?")
_FORMATS = {
    ".csv": "csv", ".tsv": "csv", ".txt": "csv", ".csv.gz": "csv", ".tsv.gz": "csv",
    ".parquet": "parquet", ".pq": "parquet", ".xlsx": "excel",
}  # fmt: skip


def format_of(path: Path) -> str:
    for ending, kind in _FORMATS.items():
        if path.name.lower().endswith(ending):
            return kind
    raise InputError(f"{str(path)!r} must end in one of {listing(_FORMATS)}. Save it as one.")


def is_gzip(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


@dataclass(frozen=True)
class Layout:
    """How a text file or a workbook is laid out. Nothing is guessed."""

    separator: str | None = None
    decimal: str = "."
    encoding: str = "utf-8"
    skip_rows: int = 0
    sheet: str | None = None

    def __post_init__(self) -> None:
        check_count("--skip-rows", self.skip_rows)
        if self.decimal not in (".", ","):
            raise InputError(f"--decimal must be '.' or ','; found {self.decimal!r}.")
        if len(self.separator_for(Path()).encode()) != 1:
            raise InputError(
                f"--separator must be one character or 'tab'; found {self.separator!r}."
            )
        try:
            codecs.lookup(self.encoding)
        except LookupError:
            raise InputError(
                f"--encoding {self.encoding!r} is unknown. Try cp1252 or utf-16."
            ) from None

    def separator_for(self, path: Path) -> str:
        if ".tsv" in map(str.lower, path.suffixes[-2:]) and self.separator is None:
            return "\t"
        return {None: ",", "tab": "\t", "\\t": "\t"}.get(self.separator, str(self.separator))


def read_table(path: Path, layout: Layout) -> pd.DataFrame:
    source, kind = check_source(path), format_of(path)
    try:
        if kind == "parquet":
            table = parquet.read_table(source)
            return table.to_pandas(integer_object_nulls=True, ignore_metadata=True)
        cells = _text_cells(source, layout) if kind == "csv" else _excel_cells(source, layout)
    except MemoryError:
        raise
    except Exception as error:  # Each library has many ways to say that a file is not its kind.
        raise InputError(f"Cannot read {str(path)!r}: {_advice(error, kind)}") from error
    return _under_header(cells, path)


def _text_cells(source: Path, layout: Layout) -> pd.DataFrame:
    with pa.input_stream(source, "gzip" if is_gzip(source) else None) as stream:
        cells = csv.read_csv(
            stream,
            csv.ReadOptions(
                autogenerate_column_names=True, skip_rows=layout.skip_rows, encoding=layout.encoding
            ),
            csv.ParseOptions(
                delimiter=layout.separator_for(source),
                newlines_in_values=True,
                invalid_row_handler=lambda row: "error" if row.text.strip() else "skip",
            ),
            csv.ConvertOptions(
                column_types={f"f{j}": pa.string() for j in range(MAX_COLUMNS)},
                null_values=[""],
                strings_can_be_null=True,
            ),
        ).to_pandas()
    # pyarrow lets a quotation mark that is never closed swallow the rest of the file.
    start, *more = str(cells.iat[-1, -1]).split("\n")
    if more and more[0].count(layout.separator_for(source)) == cells.shape[1] - 1:
        raise ValueError(f"the quotation mark before {start[:40]!r} is never closed")
    return cells


def _excel_cells(source: Path, layout: Layout) -> pd.DataFrame:
    return pd.read_excel(
        source, layout.sheet or 0, engine="openpyxl", header=None, skiprows=layout.skip_rows,
        dtype=object, keep_default_na=False, na_values=[""],
    )  # fmt: skip


def _advice(error: Exception, kind: str) -> str:
    said = " ".join(str(error).split())[:160].rstrip(".")
    if isinstance(error, UnicodeError) or "UTF8" in said or "\0" in said:
        return "its text is in another encoding. Name it, such as --encoding cp1252 or utf-16."
    if "Expected 1 columns" in said:
        return (
            "its first line is a single field, and later lines are not. Pass --separator (such as "
            "';' or tab), or --skip-rows if there are lines above the header."
        )
    if "Expected" in said and kind == "csv":
        return (
            f"{said}. Every line needs as many fields as the first. Mend that line, or pass "
            "--skip-rows for lines above the header, --separator or --encoding."
        )
    return f"{said}. Check that the file is complete, and of the kind that its name says."


def _under_header(cells: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Name the columns, and drop the empty rows and columns that spreadsheets leave."""
    cells = cells.dropna(how="all").dropna(how="all", axis=1)
    if cells.empty or cells.shape[1] > MAX_COLUMNS:
        raise InputError(f"{str(path)!r} must have a header and 1 to {MAX_COLUMNS:,} columns.")
    names = ["" if pd.isna(name) else str(name).strip() for name in cells.iloc[0]]
    if len(names) == 1 and (mark := re.search(r"[;,|\t]", names[0])):
        option = "tab" if mark[0] == "\t" else repr(mark[0])
        raise InputError(
            f"{str(path)!r} reads as the one column {names[0][:60]!r}. Pass --separator {option}."
        )
    if len(names) > 2 and names.count("") == len(names) - 1:
        raise InputError(
            f"The first row of {str(path)!r} holds only {max(names)[:60]!r}, so it is not a "
            "header. Pass --skip-rows with the number of rows above the header."
        )
    last = cells.iloc[-1]
    if last.isna().any() and _TOTAL.fullmatch(label(last.dropna().iloc[0])):
        raise InputError(f"The last row of {str(path)!r} is a row of totals. Delete it.")
    return cells.iloc[1:].set_axis(names, axis=1).reset_index(drop=True)


def with_names(frame: pd.DataFrame, names: Iterable[Any]) -> pd.DataFrame:
    """Give the names asked for to columns that differ from them only in case and spacing."""

    def key(name: Any) -> str:
        return re.sub(r"[\s_]", "", label(name))

    wanted, renamed = {name for name in names if isinstance(name, str)}, {}
    for name in wanted.difference(frame.columns):
        alike = [own for own in frame.columns if key(own) == key(name)]
        if len(alike) == 1 and alike[0] not in wanted:
            renamed[alike[0]] = name
    return frame.rename(columns=renamed)


def with_numbers(frame: pd.DataFrame, names: Iterable[Any], decimal: str) -> pd.DataFrame:
    """A copy in which those of the named columns that hold plain numbers are numbers.

    Any other, such as one of codes with leading zeros, is left for `Study` to judge.
    """
    converted = frame.copy(deep=False)
    for name in set(names) & set(frame.columns):
        values = column(frame, name, "named").infer_objects()
        if pd.api.types.infer_dtype(values) in ("string", "mixed", "mixed-integer"):
            values = _from_text(values, decimal)
        converted[name] = values
    return converted


def _from_text(values: pd.Series, decimal: str) -> pd.Series:
    if decimal == ",":
        # Both marks are swapped, so that 1.234 is refused rather than read as a fraction.
        swap = str.maketrans(",.", ".,")
        written = [
            v for v in values.unique() if isinstance(v, str) and re.search(r"\d[.,]|[.,]\d", v)
        ]
        swapped = {v: v.translate(swap) for v in written if not re.search(r"[^\W\deE]", v)}
        values = values.map(swapped).where(values.isin(list(swapped)), values)
    if pd.api.types.infer_dtype(values) != "string":
        return values
    text = compute.utf8_lower(compute.utf8_trim_whitespace(pa.array(values, pa.large_string())))
    text = compute.if_else(compute.is_in(text, pa.array(["", *BLANKS], text.type)), None, text)
    plain = compute.match_substring_regex(text, f"^(?:{PLAIN_NUMBER.pattern})$")
    coded = compute.match_substring_regex(text, r"^0\d+$")
    if not compute.all(plain).as_py() or compute.any(coded).as_py():
        return values
    return pd.Series(text.cast(pa.float64()).to_numpy(zero_copy_only=False), values.index)
