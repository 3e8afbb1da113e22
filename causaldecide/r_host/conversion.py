"""Values on their way to and from the R package, whose ``convert.R`` is the other half.

Both directions use small dicts tagged with a ``type``. reticulate's own conversion of data frames
is not used: it turns a missing string into ``"NA"`` and a missing integer into -2147483648.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from os import PathLike, fspath
from typing import Any

import numpy as np
import pandas as pd

from causaldecide.bridge.forest import Forest
from causaldecide.campaign.changes import Change
from causaldecide.data.study import Study
from causaldecide.r_host.spelling import snake_case

_LARGEST_INTEGER = 2**31 - 1
# A dict that reticulate carries as an R list.
Tagged = dict[str, Any]


@dataclass(frozen=True)
class Box:
    """A Python object that R holds and reticulate leaves alone."""

    value: Any


@dataclass(frozen=True)
class NativeForest:
    """A forest that R should receive as the grf object itself."""

    held: object


@dataclass(frozen=True)
class Named:
    """One value with a name: an arm's, as in ``c(call = 300)``, or a stray, as in ``caps["may"]``.

    It counts as an arm's wherever there are several, so that it never becomes an overall limit.
    """

    name: str
    value: object

    def read(self, several_arms: bool) -> object:
        return {self.name: self.value} if several_arms else self.value


def from_r(sent: Any) -> Any:
    """The Python value for what R's ``to_python`` made."""
    if isinstance(sent, Box):
        if isinstance(sent.value, Study):
            # R's frames have no labels, even if the study was made in Python.
            sent.value._by_position = True
        return sent.value
    if not isinstance(sent, dict):
        return sent
    kind = sent["type"]
    if kind == "forest":
        return Forest(sent["held"], sent["trees"])
    if kind == "vector":
        return _column_from_r(sent["column"])
    if kind == "frame":
        return _frame_from_r(sent)
    items = [from_r(item) for item in sent["items"]]
    if kind == "named":
        return Named(sent["names"][0], items[0])
    if kind == "dict":
        return dict(zip(sent["names"], items, strict=True))
    return tuple(items) if kind == "tuple" else items


def _frame_from_r(sent: Tagged) -> pd.DataFrame:
    columns = dict(enumerate(map(_column_from_r, sent["items"])))
    frame = pd.DataFrame(columns, index=pd.RangeIndex(sent["rows"]), copy=False)
    frame = frame.set_axis(sent["names"], axis=1)
    if sent["index"] is not None:
        index = pd.Index(_column_from_r(sent["index"]))
        frame.index = index.astype(np.int64) - 1 if index.dtype.kind == "i" else index
    frame.attrs = {
        name: value.to_dict("records") if isinstance(value, pd.DataFrame) else value
        for name, value in from_r(sent["attributes"]).items()
    }
    return frame


def _column_from_r(column: Tagged) -> Any:
    kind, values = column["type"], np.array(column["values"])
    if values.dtype.kind == "f":
        # R's NA is a signalling NaN, of which NumPy would warn at every sum.
        values[np.isnan(values)] = np.nan
    if kind == "factor":
        return pd.Categorical.from_codes(values, column["levels"])
    if kind == "text":
        return np.array([*column["levels"], None], dtype=object)[values]
    if kind == "logical":
        return pd.array(values, dtype="boolean")
    if kind == "time":
        return pd.to_datetime(values, unit="s")
    if kind == "nested":
        return pd.Series([[]] * len(values))
    return values


def to_r(value: Any) -> Tagged:
    """What R's ``from_python`` turns into a plain R value, or else into a handle."""
    if isinstance(value, NativeForest):
        return {"type": "forest", "held": value.held}
    if isinstance(value, pd.DataFrame):
        return _frame_to_r(value)
    if isinstance(value, Mapping):
        return _list_to_r(list(value.values()), [str(name) for name in value])
    if isinstance(value, list | tuple) and not all(map(np.isscalar, value)):
        return _list_to_r(value, None)
    if isinstance(value, list | tuple | pd.Series | pd.Index | np.ndarray):
        if isinstance(value, np.ndarray) and value.ndim != 1:
            return {"type": "plain", "value": value if value.ndim else value.item()}
        named = isinstance(value, pd.Series) and not pd.api.types.is_numeric_dtype(value.index)
        names = {"names": [str(name) for name in value.index]} if named else {}  # type: ignore[union-attr]
        return _column_to_r(pd.Series(value)) | names
    if isinstance(value, PathLike):
        value = fspath(value)
    if isinstance(value, int | np.integer) and abs(int(value)) > _LARGEST_INTEGER:
        value = float(value)
    if value is None or np.isscalar(value):
        return {"type": "plain", "value": value.item() if isinstance(value, np.generic) else value}
    ours = [kind for kind in type(value).__mro__ if kind.__module__.startswith("causaldecide")]
    return {"type": "object", "box": Box(value), "classes": [snake_case(k.__name__) for k in ours]}


def _list_to_r(items: Iterable[object], names: list[str] | None) -> Tagged:
    return {"type": "list", "items": [to_r(item) for item in items], "names": names}


def _frame_to_r(frame: pd.DataFrame) -> Tagged:
    attributes = dict(frame.attrs)
    if "drift" in attributes:
        names = [field.name for field in fields(Change)]
        attributes["drift"] = pd.DataFrame(attributes["drift"], columns=names)
    if "row" not in frame.columns and _is_long(frame):
        # A long estimates table repeats its index, which R's row names cannot.
        frame = frame.copy(deep=False)
        frame.insert(0, "row", _row_labels(frame.index))
        if pd.api.types.is_string_dtype(arm := frame["arm"]):
            frame["arm"] = pd.Categorical(arm, arm.unique())
    if frame.columns.name is not None:
        frame = frame.add_prefix(f"{frame.columns.name}_")
    if any(frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    index, row_names = frame.index, None
    if index.is_unique and not index.equals(pd.RangeIndex(len(frame))):
        row_names = to_r(_row_labels(index))
    return {
        "type": "frame",
        "items": [_column_to_r(values) for _, values in frame.items()],
        "names": [str(name) for name in frame.columns],
        "rows": len(frame),
        "row_names": row_names,
        "attributes": to_r(attributes),
    }


def _is_long(frame: pd.DataFrame) -> bool:
    names = set(frame.columns)
    return {"arm", "ite"} <= names and ("control" in names or not frame.index.is_unique)


def _row_labels(index: pd.Index) -> pd.Index:
    return index + 1 if index.dtype.kind == "i" else index.map(str)


def _column_to_r(values: pd.Series) -> Tagged:
    if values.dtype == object:
        values = values.convert_dtypes()
    kind = values.dtype.kind
    if kind == "M":
        seconds = (pd.to_datetime(values, utc=True) - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
        return {"type": "time", "values": seconds.to_numpy()}
    # Longer whole numbers are ids, which doubles would round.
    if kind in "bf" or (kind in "iu" and not (values.abs() > 2**53).any()):
        numbers = values.to_numpy(np.float64, na_value=np.nan)
        whole = kind in "iu" and not (np.abs(numbers) > _LARGEST_INTEGER).any()
        mode = "logical" if kind == "b" else "integer" if whole else "double"
        return {"type": mode, "values": numbers}
    if isinstance(values.dtype, pd.CategoricalDtype):
        mode, codes, levels = "factor", values.cat.codes.to_numpy(), values.cat.categories
    else:
        mode, (codes, levels) = "text", pd.factorize(values.astype("string"))
    return {"type": mode, "values": codes.astype(np.int32), "levels": [str(v) for v in levels]}
