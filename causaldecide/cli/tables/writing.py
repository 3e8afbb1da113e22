"""Writing a table part by part, whole or not at all, so that its text stays text."""

import csv
import gzip
import io
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import pandas as pd
import pyarrow as pa
from pyarrow import compute, parquet

from causaldecide.cli.tables.layout import WRITTEN, Layout, format_of, is_gzip
from causaldecide.cli.tables.xlsx import write_xlsx
from causaldecide.core.errors import warn
from causaldecide.core.files import replacing
from causaldecide.data.formulas import needs_guard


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
                target.writelines(
                    _lines(parts, layout.separator_for(path), layout.decimal, verbatim)
                )


def _write_parquet(parts: Iterator[pd.DataFrame], stream: BinaryIO) -> None:
    tables = (
        pa.Table.from_arrays([_one_type(values) for _, values in part.items()], list(part))
        for part in parts
    )
    first = next(tables)
    with parquet.ParquetWriter(stream, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table.cast(first.schema))


def _one_type(values: pd.Series) -> pa.Array:
    """A workbook's column may mix numbers and text; Parquet's may not."""
    if values.dtype == object and pd.api.types.infer_dtype(values) in ("mixed", "mixed-integer"):
        values = values.astype("string")
    array = pa.array(values)
    if pa.types.is_dictionary(array.type):  # Later parts may have more levels than the first.
        return array.cast(pa.dictionary(pa.int32(), array.type.value_type))
    return array


def _lines(
    parts: Iterable[pd.DataFrame], separator: str, decimal: str | None, verbatim: bool
) -> Iterator[bytes]:
    """pandas takes twice as long over this, and pyarrow's writer quotes every text."""
    guarded = 0
    for number, part in enumerate(parts):
        for rows in [pd.DataFrame([part.columns]), part] if number == 0 else [part]:
            fields, lines = [], io.StringIO()
            for _, values in rows.items():
                text = _as_text(values, decimal)
                if values.dtype.kind not in "biuf" and not verbatim:
                    guarded += (risky := needs_guard(text)).true_count
                    text = _joined(risky, text, "'", text)
                fields.append(text.to_numpy(zero_copy_only=False))
            csv.writer(lines, delimiter=separator).writerows(zip(*fields, strict=True))
            yield lines.getvalue().encode()
    if guarded:
        warn(
            f"{guarded:,} cells would run as formulas in a spreadsheet, so they got a leading "
            "apostrophe, which measure ignores. To keep them as they are, write .xlsx or "
            ".parquet, or pass --verbatim.",
            UserWarning,
        )


def _as_text(values: pd.Series, decimal: str | None) -> pa.Array:
    cells = values if values.dtype.kind in "iuf" else values.astype("string")
    text = pa.table([cells], [""])[0].combine_chunks().cast(pa.string())
    if values.dtype.kind != "f":
        return text
    # Written as 12.0, so that it is read back as a float.
    text = _joined(compute.ascii_is_decimal(compute.ascii_ltrim(text, "-")), text, text, ".0")
    return compute.replace_substring(text, ".", ",") if decimal == "," else text


def _joined(where: pa.Array, otherwise: pa.Array, *pieces: pa.Array | str) -> pa.Array:
    if not where.true_count:
        return otherwise
    return compute.if_else(where, compute.binary_join_element_wise(*pieces, ""), otherwise)
