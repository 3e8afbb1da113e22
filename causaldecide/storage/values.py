"""Any value of the package as JSON, with its arrays and tables as members of a zip file.

Lists and JSON's own scalars stand for themselves. Anything else is an object with one key: a tag of
`CODECS`, ``record``, ``table``, or the kind of member that holds it (``npy``, ``arrow``, ``bytes``,
``text`` or ``pickle``).
"""

import copy
import math
from collections.abc import Callable
from functools import cache
from typing import IO, Any
from zipfile import ZipFile, ZipInfo

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.extensions import ExtensionArray

from causaldecide.bridge import Forest
from causaldecide.core.errors import InputError
from causaldecide.core.spelling import call
from causaldecide.storage import pickles
from causaldecide.storage.codecs import CODECS, Column, column_values, join_frame
from causaldecide.storage.kinds import build, kind_of
from causaldecide.storage.members import Members
from causaldecide.storage.records import Fields

# What `json` reads and writes.
Node = Any
# A longer text, such as a chain of trees, would make the manifest hard to read.
_LONG_TEXT = 10_000
# A table is packed so many rows at a time, which bounds the memory that it takes.
_BATCH_ROWS = 1_000_000


class Deferred:
    """A value that is made when first used, and then stands in for it. Making it may need R."""

    def __init__(self, make: Callable[[], Any]) -> None:
        self.get = cache(make)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.get(), name)

    def __getitem__(self, key: Any) -> Any:
        return self.get()[key]

    def __reduce__(self) -> tuple[Any, ...]:
        return copy.copy, (self.get(),)


class Writer:
    """``pickled`` gathers the libraries, with their versions, whose objects had to be pickled.

    When ``exporting``, anything that would run code on loading is refused.
    """

    def __init__(self, archive: ZipFile, exporting: bool) -> None:
        self.archive, self.exporting = archive, exporting
        self.pickled: dict[str, str] = {}
        # Each value is held, so that no other can take its id.
        self._written: dict[int, tuple[object, dict[str, str]]] = {}

    def encode(self, value: Any) -> Node:
        if isinstance(value, Deferred):
            value = value.get()
        kind = type(value)
        if kind in (str, np.str_):
            return str(value) if len(value) < _LONG_TEXT else self._member("text", value)
        if kind in (type(None), bool, int) or (kind is float and math.isfinite(value)):
            return value
        if kind is list:
            return [self.encode(part) for part in value]
        if record := kind_of(value):
            stored = record.take_apart(value, self.exporting)
            return {"record": [record.tag, {name: self.encode(v) for name, v in stored.items()}]}
        if kind is np.ndarray and not value.dtype.hasobject:
            return self._member("npy", value)
        if kind in (bytes, bytearray):
            return self._member("bytes", value)
        if isinstance(value, pd.DataFrame):
            return self._table(value)
        return self._other(value)

    def _other(self, value: object) -> Node:
        # A subclass of a container, such as a named tuple, would come back as its parent.
        if type(value) in (tuple, dict) or not isinstance(value, tuple | dict):
            for tag, codec in CODECS.items():
                if isinstance(value, codec.kind) and not (self.exporting and codec.kind is Forest):
                    return {tag: [self.encode(part) for part in codec.split(value)]}
        if isinstance(value, ExtensionArray):
            return self._member("arrow", pd.DataFrame({"values": value}))
        if self.exporting:
            raise InputError(
                f"The {type(value).__name__} in this analysis cannot be exported: it can be stored "
                "only in a form that runs code when it is loaded. Use one of the package's own "
                f"models, or keep the whole analysis with {call('save')}."
            )
        if type(value).__module__.startswith("causaldecide."):
            raise TypeError(f"The format has no tag for {type(value).__name__}.")
        return self._member("pickle", value)

    def _table(self, frame: pd.DataFrame) -> Node:
        """One Arrow table of the columns that Arrow keeps exactly. Any others are listed apart."""
        columns = [values.reset_index(drop=True) for _, values in frame.items()]
        fits = list(map(_fits_arrow, columns))
        plain = {f"{j}:{values.name}": values for j, values in enumerate(columns) if fits[j]}
        apart = [None if fits[j] else column_values(values) for j, values in enumerate(columns)]
        objects = [values.dtype == object for values in plain.values()]
        member = self._member("arrow", pd.DataFrame(plain, copy=False))["arrow"]
        return {"table": [member, *map(self.encode, (frame.index, frame.columns, apart, objects))]}

    def _member(self, tag: str, value: object) -> dict[str, str]:
        if id(value) not in self._written:
            name = f"{len(self._written)}.{tag}"
            # Arrow packs an analysis's tables itself, ten times as fast as the zip would.
            member = ZipInfo(name) if tag == "arrow" and not self.exporting else name
            with self.archive.open(member, "w", force_zip64=True) as stream:
                self._write(tag, value, stream)
            self._written[id(value)] = value, {tag: name}
        return self._written[id(value)][1]

    def _write(self, tag: str, value: Any, stream: IO[bytes]) -> None:
        if tag == "npy":
            np.lib.format.write_array(stream, value, allow_pickle=False)
        elif tag in ("bytes", "text"):
            stream.write(value if tag == "bytes" else value.encode())
        elif tag == "arrow":
            table = pa.Table.from_pandas(value, preserve_index=False)
            options = pa.ipc.IpcWriteOptions(compression=None if self.exporting else "zstd")
            with pa.ipc.new_stream(stream, table.schema, options=options) as arrow:
                arrow.write_table(table, _BATCH_ROWS)
        else:
            pickles.dump(value, stream, self.pickled)


def _fits_arrow(values: pd.Series) -> bool:
    if values.dtype == object:
        return pd.api.types.infer_dtype(values, skipna=False) == "string"
    awkward = isinstance(values.dtype, pd.CategoricalDtype | pd.SparseDtype)
    return not awkward and values.dtype.kind != "c"


class Reader:
    """Unless its members are trusted, it refuses pickles and R's objects, and so runs no code."""

    def __init__(self, members: Members) -> None:
        self.members = members
        self._read: dict[tuple[str, str], object] = {}

    def decode(self, node: Node) -> Any:
        if isinstance(node, list):
            return [self.decode(part) for part in node]
        if not isinstance(node, dict):
            return node
        ((tag, content),) = node.items()
        if tag in ("pickle", "forest") and not self.members.trusting:
            raise InputError("An exported model holds no pickle and no R object, but this does.")
        if tag == "record":
            return self.record(content[0], {k: self.decode(v) for k, v in content[-1].items()})
        if tag == "table":
            return self._table(content[0], *self.decode(content[1:]))
        if tag in CODECS:
            value = CODECS[tag].join(*self.decode(content))
            self.members.charge(8 * len(value) if isinstance(value, range | pd.RangeIndex) else 0)
            return value
        self.members.charge(self.members.size(content))
        if (tag, content) not in self._read:
            self._read[tag, content] = self._member(tag, content)
        return self._read[tag, content]

    def record(self, tag: str, stored: Fields) -> Any:
        return build(tag, stored)

    def _table(
        self,
        member: str,
        index: pd.Index,
        names: pd.Index,
        apart: list[Column | None],
        objects: list[bool],
    ) -> pd.DataFrame:
        self.members.charge(self.members.size(member))
        pairs = zip(self.members.frame(member).items(), objects, strict=True)
        plain = [
            column_values(values.astype(object) if as_objects else values)
            for (_, values), as_objects in pairs
        ][::-1]
        return join_frame(index, names, *(plain.pop() if part is None else part for part in apart))

    def _member(self, tag: str, name: str) -> object:
        if tag == "npy":
            return self.members.array(name)
        if tag == "arrow":
            return self.members.frame(name)["values"].array
        data = self.members.read(name)
        if tag in ("bytes", "text"):
            return data if tag == "bytes" else data.decode()
        if tag != "pickle":
            raise KeyError(tag)
        return pickles.restore(data)
