"""Any value of the package as JSON, with its arrays as members of a zip file.

Lists and JSON's own scalars stand for themselves. Anything else is an object with one tag:
a key of `CODECS`, ``record``, or one of the members ``npy``, ``arrow``, ``bytes`` and ``pickle``.
"""

import pickle
import sys
from typing import IO, Any
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.extensions import ExtensionArray

from causaldecide.core.errors import InputError
from causaldecide.storage import records
from causaldecide.storage.codecs import CODECS

_PLAIN = (type(None), bool, int, float, str)


class Writer:
    """``pickled`` gathers the libraries, with their versions, whose objects had to be pickled."""

    def __init__(self, archive: ZipFile) -> None:
        self.archive = archive
        self.pickled: dict[str, str] = {}
        # Each value is held, so that no other can take its id.
        self._written: dict[int, tuple[Any, dict[str, str]]] = {}

    def encode(self, value: Any) -> Any:
        kind = type(value)
        if kind in _PLAIN:
            return value
        if kind is np.str_:
            return str(value)
        if kind is list:
            return [self.encode(item) for item in value]
        if records.is_record(kind):
            fields = {name: self.encode(v) for name, v in records.fields_of(value).items()}
            return {"record": [kind.__name__, kind.__module__, fields]}
        if kind is np.ndarray and not value.dtype.hasobject:
            return self._member("npy", value)
        if kind in (bytes, bytearray):
            return self._member("bytes", value)
        # A subclass of a container, such as a named tuple, would come back as its parent.
        if kind in (tuple, dict) or not isinstance(value, tuple | dict):
            for tag, codec in CODECS.items():
                if isinstance(value, codec.kind):
                    return {tag: [self.encode(part) for part in codec.split(value)]}
        return self._member("arrow" if isinstance(value, ExtensionArray) else "pickle", value)

    def _member(self, tag: str, value: Any) -> dict[str, str]:
        if id(value) not in self._written:
            name = f"{len(self._written)}.{tag}"
            with self.archive.open(name, "w", force_zip64=True) as stream:
                self._write(tag, value, stream)
            self._written[id(value)] = value, {tag: name}
        return self._written[id(value)][1]

    def _write(self, tag: str, value: Any, stream: IO[bytes]) -> None:
        if tag == "npy":
            np.lib.format.write_array(stream, value, allow_pickle=False)
        elif tag == "bytes":
            stream.write(value)
        elif tag == "arrow":
            table = pa.Table.from_pandas(pd.DataFrame({"values": value}))
            with pa.ipc.new_stream(stream, table.schema) as arrow:
                arrow.write_table(table)
        else:
            try:
                _Pickler(stream, self.pickled).dump(value)
            except (pickle.PicklingError, AttributeError, TypeError) as error:
                raise InputError(
                    f"Cannot save the {type(value).__name__} in this analysis: {error}. Define its "
                    "functions and classes at the top level of a module; a lambda cannot be saved."
                ) from error


class _Pickler(pickle.Pickler):
    def __init__(self, stream: IO[bytes], libraries: dict[str, str]) -> None:
        super().__init__(stream, protocol=5)
        self.libraries = libraries

    def reducer_override(self, value: Any) -> Any:
        library = str(getattr(value, "__module__", None) or type(value).__module__).split(".")[0]
        if library not in sys.stdlib_module_names:
            self.libraries[library] = str(getattr(sys.modules.get(library), "__version__", ""))
        return NotImplemented


class UnpicklingError(Exception):
    """A user's estimator could not be restored. The cause says why."""


class Reader:
    def __init__(self, archive: ZipFile) -> None:
        self.archive = archive
        self._read: dict[str, Any] = {}

    def decode(self, node: Any) -> Any:
        if isinstance(node, list):
            return [self.decode(item) for item in node]
        if not isinstance(node, dict):
            return node
        ((tag, content),) = node.items()
        if tag == "record":
            name, module, fields = content
            return records.rebuild(name, module, {k: self.decode(v) for k, v in fields.items()})
        if tag in CODECS:
            return CODECS[tag].join(*self.decode(content))
        if content not in self._read:
            self._read[content] = self._member(tag, content)
        return self._read[content]

    def _member(self, tag: str, name: str) -> Any:
        if tag == "npy":
            with self.archive.open(name) as stream:
                return np.lib.format.read_array(stream, allow_pickle=False)
        data = self.archive.read(name)
        if tag == "arrow":
            return pa.ipc.open_stream(data).read_pandas()["values"].array
        if tag == "bytes":
            return data
        if tag != "pickle":
            raise KeyError(tag)
        try:
            return pickle.loads(data)
        except Exception as error:
            raise UnpicklingError from error
