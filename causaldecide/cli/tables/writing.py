"""Writing a table part by part, whole or not at all, so that its text stays text."""

import gzip
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute, parquet

from causaldecide.cli.tables.layout import WRITTEN, Layout, format_of, is_gzip
from causaldecide.cli.tables.xlsx import write_xlsx
from causaldecide.core.errors import warn
from causaldecide.core.files import replacing

# A sign followed only by what a number or a telephone number holds refers to nothing.
_FORMULA = r"^[\s\pZ]*(?:=|[-+@][\s\S]*[^\d\s\pZ.,'()/%$€£¥₹-])"
_EXPONENT = r"^\s*[-+][\d.,]+[eE][-+]?\d+\s*$"


def write_table(
    parts: Iterable[pd.DataFrame], path: Path, layout: Layout, verbatim: bool = False
) -> None:
    """``parts`` are one or more frames with the same columns."""
    kind = format_of(path, WRITTEN)
    with replacing(path) as stream:
        if kind == "workbook":
            write_xlsx(parts, stream)
        elif kind == "parquet":
            _write_parquet(iter(parts), stream)
        else:
            packed = gzip.GzipFile("", "wb", 6, stream, mtime=0) if is_gzip(path) else None
            with packed or nullcontext(stream) as target:
                _write_text(parts, target, layout.separator_for(path), layout.decimal, verbatim)


def _write_parquet(parts: Iterator[pd.DataFrame], stream: BinaryIO) -> None:
    tables = (
        pa.Table.from_arrays([_one_type(own) for _, own in part.items()], list(part.columns))
        for part in parts
    )
    first = next(tables)
    with parquet.ParquetWriter(stream, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table.cast(first.schema))


def _one_type(values: pd.Series) -> Any:
    """A workbook's column may mix numbers and text; Parquet's may not."""
    if values.dtype == object and pd.api.types.infer_dtype(values) in ("mixed", "mixed-integer"):
        values = values.astype("string")
    array = pa.array(values)
    if pa.types.is_dictionary(array.type):  # Later parts may have more levels than the first.
        return array.cast(pa.dictionary(pa.int32(), array.type.value_type))
    return array


def _write_text(
    parts: Iterable[pd.DataFrame], stream: Any, separator: str, decimal: str | None, verbatim: bool
) -> None:
    """pandas takes ten times as long over this, and pyarrow's writer quotes every text."""
    defused = 0
    for number, part in enumerate(parts):
        for rows in [pd.DataFrame([part.columns]), part] if number == 0 else [part]:
            fields = []
            for _, values in rows.items():
                text = _as_text(values, decimal)
                if values.dtype.kind not in "biuf" and not verbatim:
                    text, count = _without_formulas(text)
                    defused += count
                safe = values.dtype.kind in "biuf" and separator != (decimal or ".")
                fields.append((text if safe else _quoted(text, separator)).fill_null(""))
            lines = compute.binary_join_element_wise(*fields, separator).to_pylist()
            stream.write("\r\n".join([*lines, ""]).encode())
    if defused:
        warn(
            f"{defused:,} cells would run as formulas in a spreadsheet, so they got a leading "
            "apostrophe. To keep them as they are, write .xlsx or .parquet, or pass --verbatim.",
            UserWarning,
        )


def _as_text(values: pd.Series, decimal: str | None) -> Any:
    if values.dtype.kind == "b":
        return compute.if_else(pa.array(values), "True", "False")
    if values.dtype.kind in "iu":
        return pa.array(values).cast(pa.string())
    if values.dtype.kind != "f":
        return pa.array(values.astype("string")).cast(pa.string())
    text = pa.array(values).cast(pa.string())
    if (np.floor(values) == values).any():  # Written as 12.0, so that it is read back as a float.
        text = _wrapped(text, compute.ascii_is_decimal(compute.ascii_ltrim(text, "-")), "", ".0")
    return compute.replace_substring(text, ".", ",") if decimal == "," else text


def _wrapped(text: Any, where: Any, before: str, after: str) -> Any:
    return compute.if_else(where, compute.binary_join_element_wise(before, text, after, ""), text)


def _without_formulas(text: Any) -> tuple[Any, int]:
    """CSV cannot mark a cell as text, so a formula gets a leading apostrophe."""
    risky = compute.match_substring_regex(text, _FORMULA)
    if not compute.any(risky).as_py():
        return text, 0
    risky = compute.and_not(risky, compute.match_substring_regex(text, _EXPONENT))
    return _wrapped(text, risky, "'", ""), compute.sum(risky).as_py()


def _quoted(text: Any, separator: str) -> Any:
    needed = compute.match_substring_regex(text, rf'["\r\n\x{ord(separator):02x}]')
    if not compute.any(needed).as_py():
        return text
    return _wrapped(compute.replace_substring(text, '"', '""'), needed, '"', '"')
