"""Plain Python and pandas values as lists of simpler ones. The tags are part of the file format."""

import datetime
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.extensions import ExtensionArray

from causaldecide.bridge import Forest

type Column = NDArray[Any] | ExtensionArray


@dataclass(frozen=True)
class Codec:
    """``join(*split(value))`` equals ``value``."""

    kind: type | tuple[type, ...]
    split: Callable[[Any], Any]
    join: Callable[..., Any]


def _collection(kind: type) -> Codec:
    return Codec(kind, list, lambda *items: kind(items))


def _dated(kind: type, read: Callable[[str], object]) -> Codec:
    return Codec(kind, lambda value: [value.isoformat()], read)


def column_values(holder: pd.Series | pd.Index) -> Column:
    return holder.to_numpy() if isinstance(holder.dtype, np.dtype) else holder.array


def join_frame(index: pd.Index, names: pd.Index, *columns: Column) -> pd.DataFrame:
    if any(len(values) != len(index) for values in columns):
        raise ValueError("a table's columns differ in length")
    by_position = {j: pd.Series(values, dtype=values.dtype) for j, values in enumerate(columns)}
    frame = pd.DataFrame(by_position, index=pd.RangeIndex(len(index)), copy=False)
    frame.index, frame.columns = index, names
    return frame


def _join_objects(shape: tuple[int, ...], items: list[object]) -> NDArray[np.object_]:
    return np.fromiter(items, dtype=object, count=len(items)).reshape(shape)


def _join_scalar(dtype: str, number: float) -> Any:
    if np.dtype(dtype).kind not in "biufcm":
        raise ValueError(f"{dtype} is not a number")
    return np.array(number, dtype=dtype).reshape(())[()]


# The first that fits is used, so a subclass comes before its parent.
CODECS = {
    "tuple": _collection(tuple),
    "set": _collection(set),
    "frozenset": _collection(frozenset),
    "dict": Codec(
        dict, lambda d: [list(d), list(d.values())], lambda k, v: dict(zip(k, v, strict=True))
    ),
    "slice": Codec(slice, lambda s: [s.start, s.stop, s.step], slice),
    "range": Codec(range, lambda r: [r.start, r.stop, r.step], range),
    "decimal": Codec(Decimal, lambda value: [str(value)], Decimal),
    "na": Codec(type(pd.NA), lambda _: [], lambda: pd.NA),
    "nat": Codec(type(pd.NaT), lambda _: [], lambda: pd.NaT),
    "timestamp": _dated(pd.Timestamp, pd.Timestamp),
    "datetime": _dated(datetime.datetime, datetime.datetime.fromisoformat),
    "date": _dated(datetime.date, datetime.date.fromisoformat),
    "time": _dated(datetime.time, datetime.time.fromisoformat),
    "interval": Codec(pd.Interval, lambda i: [i.left, i.right, i.closed], pd.Interval),
    "period": Codec(pd.Period, lambda p: [str(p), p.freqstr], pd.Period),
    "scalar": Codec(
        (np.number, np.bool_),
        lambda value: [value.dtype.name, value.item()],
        _join_scalar,
    ),
    "float": Codec(float, lambda value: [repr(value)], float),
    # The seeds that a fit drew from a generator are stored with it, so its later state is not.
    "generator": Codec((np.random.Generator, np.random.RandomState), lambda _: [], lambda: None),
    "objects": Codec(np.ndarray, lambda a: [a.shape, a.ravel().tolist()], _join_objects),
    "categorical": Codec(
        pd.Categorical, lambda c: [c.codes, c.categories, c.ordered], pd.Categorical.from_codes
    ),
    "sparse": Codec(
        pd.arrays.SparseArray,
        lambda a: [np.asarray(a), a.fill_value],
        lambda dense, fill: pd.arrays.SparseArray(dense, fill_value=fill),
    ),
    "range_index": Codec(
        pd.RangeIndex,
        lambda i: [i.start, i.stop, i.step, i.name],
        lambda start, stop, step, name: pd.RangeIndex(start, stop, step, name=name),
    ),
    "multi_index": Codec(
        pd.MultiIndex,
        lambda i: [list(i.levels), list(i.codes), list(i.names)],
        lambda levels, codes, names: pd.MultiIndex(levels, codes, names=names),
    ),
    "index": Codec(
        pd.Index,
        lambda i: [column_values(i), i.name],
        lambda values, name: pd.Index(values, values.dtype, name=name, tupleize_cols=False),
    ),
    "series": Codec(
        pd.Series,
        lambda s: [column_values(s), s.index, s.name],
        lambda values, index, name: pd.Series(values, index, values.dtype, name),
    ),
    "forest": Codec(
        Forest, lambda f: [f.trees, f.to_bytes()], lambda trees, data: Forest(None, trees, data)
    ),
}
