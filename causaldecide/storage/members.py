"""Reading a zip's members without believing what their headers claim."""

import json
import math
import struct
from typing import Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

# Exports unpack to some 2 to 10 times their size, and zeros to 1,000. A few megabytes do no harm.
_MOST_RATIO, _HARMLESS = 50, 2**25
# An empty array takes no room, whatever its other axes. None of ours has a longer one than this.
_LONGEST_EMPTY = 10_000


class Members:
    """Unless ``trusting``, all that is made from the file must fit an allowance set by its size."""

    def __init__(self, archive: ZipFile, size: int, trusting: bool) -> None:
        self.archive, self.trusting = archive, trusting
        self._allowance = _HARMLESS + _MOST_RATIO * size

    def charge(self, size: int) -> None:
        self._allowance -= size
        if self._allowance < 0 and not self.trusting:
            raise ValueError("it would unpack to far more than its size")

    def size(self, name: str) -> int:
        member = self.archive.getinfo(name)
        if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
            raise ValueError(f"{name} is packed by another method")
        return member.file_size

    def read(self, name: str) -> bytes:
        # Without a count, zipfile unpacks up to 2 GiB before it looks at the stated size.
        with self.archive.open(name) as stream:
            return stream.read(self.size(name) + 1)

    def array(self, name: str) -> NDArray[Any]:
        with self.archive.open(name) as stream:
            if np.lib.format.read_magic(stream) != (1, 0):
                raise ValueError(f"{name} has another version")
            shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
            size = math.prod(shape) * dtype.itemsize
            if size != self.size(name) - stream.tell() or (
                size == 0 and max(shape, default=0) > _LONGEST_EMPTY and not self.trusting
            ):
                raise ValueError(f"{name} does not hold what its header says")
            stream.seek(0)
            return np.lib.format.read_array(stream, allow_pickle=False)

    def frame(self, name: str) -> pd.DataFrame:
        data = self.read(name)
        if not self.trusting and not all(map(_is_plain, pa.ipc.MessageReader.open_stream(data))):
            raise ValueError(f"{name} is not a plain table")
        table = pa.ipc.open_stream(data).read_all()
        table.validate(full=True)
        # A column of nulls, or of runs, takes no room until it is converted.
        self.charge(8 * table.num_rows * max(table.num_columns, 1))
        if not self.trusting and any(field.type.num_fields for field in table.schema):
            raise ValueError(f"{name} has nested columns")
        return _to_pandas(table)


def _to_pandas(table: pa.Table) -> pd.DataFrame:
    """pandas cannot read back most columns that had an Arrow type, so those go apart.

    They are known by their type's name, or as objects that are not text, which we never write.
    """
    metadata, apart = table.schema.pandas_metadata, []
    for j, (column, kind) in enumerate(zip(metadata["columns"], table.schema.types, strict=True)):
        name, is_text = column["numpy_type"], kind in (pa.string(), pa.large_string())
        if name.endswith("[pyarrow]") or (name == "object" and not is_text):
            apart.append(j)
    plain = sorted(set(range(table.num_columns)) - set(apart))
    metadata["columns"] = [metadata["columns"][j] for j in plain]
    frame = (
        table.select(plain).replace_schema_metadata({"pandas": json.dumps(metadata)}).to_pandas()
    )
    for j in apart:
        frame.insert(j, table.column_names[j], pd.arrays.ArrowExtensionArray(table.column(j)))
    return frame


def _is_plain(message: pa.ipc.Message) -> bool:
    """A schema, or rows that are not compressed. pyarrow would unpack those before it told.

    The metadata is a flatbuffer: field 2 of a Message is its RecordBatch, of which field 3 is the
    compression (Arrow's Message.fbs).
    """
    data = message.metadata.to_pybytes()

    def number(form: str, at: int) -> int:
        return int(struct.unpack_from(form, data, at)[0])

    def place(table: int, field: int) -> int:
        layout, entry = table - number("<i", table), 4 + 2 * field
        return number("<H", layout + entry) if entry < number("<H", layout) else 0

    if message.type != "record batch":
        return bool(message.type == "schema")
    header = number("<I", 0) + place(number("<I", 0), 2)
    return place(header + number("<I", header), 3) == 0
