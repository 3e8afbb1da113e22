"""Reading the formats that name and type their own columns: Parquet, Stata, SPSS and SAS."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from causaldecide.cli.tables.header import respellings
from causaldecide.core.types import ColumnName
from causaldecide.data.columns import label, read_labels
from causaldecide.data.notation import TEXT

# For a column, the labels that the study had in it. A column of numbers had none.
Levels = Mapping[Any, Collection[str]]
# The labels to take in a column of yes or no. Under any others, its codes say more.
ANSWERS = frozenset({"yes", "no", "y", "n", "true", "false"})

# 16 MB of doubles.
PART_CELLS = 2_000_000
_READERS = {
    ".dta": "read_dta", ".sav": "read_sav", ".zsav": "read_sav",
    ".sas7bdat": "read_sas7bdat", ".xpt": "read_xport",
}  # fmt: skip


def parquet_parts(path: Path) -> Iterator[pd.DataFrame]:
    with parquet.ParquetFile(path, pre_buffer=False, buffer_size=1 << 20) as file:
        rows = max(PART_CELLS // len(file.schema_arrow), 1)
        empty = file.metadata.num_rows == 0
        for batch in [file.read()] if empty else file.iter_batches(rows):
            yield batch.to_pandas(types_mapper=_steady_type, ignore_metadata=True)


def _steady_type(kind: pa.DataType) -> pd.api.extensions.ExtensionDtype | None:
    """A type that keeps long ids exact, and does not depend on which part has the gaps."""
    if pa.types.is_string(kind) or pa.types.is_large_string(kind):
        return TEXT
    native = pa.types.is_floating, pa.types.is_dictionary, pa.types.is_timestamp
    return None if any(test(kind) for test in native) else pd.ArrowDtype(kind)


def levels_in(frame: pd.DataFrame, names: Collection[ColumnName]) -> Levels:
    named = frame.loc[:, frame.columns.isin(names)].items()
    return {name: read_labels(cells)[1] if cells.dtype.kind == "O" else () for name, cells in named}


def read_statistical(path: Path, encoding: str | None, studied: Levels) -> pd.DataFrame:
    """Columns have value labels or codes as in the study; any other, labels if all values do."""
    import pyreadstat

    reader = getattr(pyreadstat, _READERS[path.suffix.lower()])
    frame, about = reader(str(path), encoding=encoding, dates_as_pandas_datetime=True)
    asked_for = respellings(frame.columns, [name for name in studied if isinstance(name, str)])
    for name in frame.columns:
        values, labels = frame[name].infer_objects(), about.variable_value_labels.get(name, {})
        present, levels = values.dropna(), studied.get(asked_for.get(name, name))
        if levels is None:
            labelled = present.isin(list(labels)).all()
        else:
            codes, words = (
                sum(label(x) in levels for x in form) for form in (labels, labels.values())
            )
            labelled = words >= max(codes, 1)
        if labels and labelled:
            spelt = {code: label(code) or None for code in present.unique()} | labels
            values = values.map(spelt).astype("category")
        elif values.dtype.kind == "f" and ((present % 1 == 0) & (present.abs() < 2**63)).all():
            values = values.astype("Int64")
        elif values.dtype.kind == "O":
            values = values.mask(values == "")
        frame[name] = values
    return frame
