import datetime
import io
import json
from dataclasses import dataclass
from decimal import Decimal
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import causaldecide as cd
from causaldecide.data.covariates import Numeric
from causaldecide.storage.archive import Reader, Writer


def round_trip(value, pickles=0):
    with ZipFile(io.BytesIO(), "w") as archive:
        text = json.dumps(Writer(archive).encode(value))
        assert sum(name.endswith("pickle") for name in archive.namelist()) == pickles
        return Reader(archive).decode(json.loads(text))


def decode(node):
    return Reader(ZipFile(io.BytesIO(), "w")).decode(node)


keys = st.none() | st.booleans() | st.integers() | st.text() | st.dates()
values = st.recursive(
    keys | st.floats() | st.binary(),
    lambda inner: st.lists(inner) | st.lists(inner).map(tuple) | st.dictionaries(keys, inner),
    max_leaves=12,
)


@given(values)
def test_plain_values_come_back_with_their_types(value):
    assert repr(round_trip(value)) == repr(value)


def test_a_frame_keeps_every_kind_of_column():
    columns = {
        "text": ["007", None, "東京"],
        "objects": pd.Series(["a", "b", "c"], dtype=object),
        "mixed": [1, "1", pd.NA],
        "lists": [[1], [2], [3]],
        "long": pd.array([2**62 + 1, None, 3], dtype="Int64"),
        "arrow": pd.array([1.5, None, 3], dtype="float64[pyarrow]"),
        "flags": pd.array([True, None, False]),
        "levels": pd.Categorical([3, "x", None], ordered=True),
        "ranges": pd.cut([1, 5, 9], 2),
        "times": pd.date_range("2024-03-30", periods=3, tz="Europe/Paris"),
        "dates": [datetime.date(2024, 1, 2), pd.NaT, pd.Timestamp("2024-01-02 03:04")],
        "money": [Decimal("1.10"), None, Decimal(2)],
        "sparse": pd.arrays.SparseArray([0, 0, 1]),
        3: np.float32([1, np.nan, np.inf]),
    }
    frame = pd.DataFrame(columns)
    frame = pd.concat([frame, frame["text"]], axis=1)
    frame.index = pd.MultiIndex.from_tuples([("a", 1), ("a", 1), ("b", 2)], names=["key", None])
    pd.testing.assert_frame_equal(round_trip(frame), frame, check_exact=True)


def test_an_array_used_twice_is_stored_once():
    array = np.arange(6.0).reshape(2, 3).T
    first, second = round_trip([array, array])
    assert first is second
    np.testing.assert_array_equal(first, array)


@dataclass
class Foreign:
    number: int


def test_a_class_from_elsewhere_is_not_a_record():
    assert round_trip(np.random.RandomState(1), pickles=1).rand() == np.random.RandomState(1).rand()
    for name, module in (("Foreign", __name__), ("Path", "causaldecide.files")):
        with pytest.raises(cd.InputError, match=f"holds a '{name}'"):
            decode({"record": [name, module, {"number": 1}]})


def test_a_class_is_found_after_it_moved():
    fields = {"name": "age", "median": 3.0, "gaps": False}
    assert decode({"record": ["Numeric", "causaldecide.elsewhere", fields]}) == Numeric(**fields)


def test_a_newer_parameter_takes_its_default_and_a_needed_one_is_named():
    learner = decode({"record": ["TLearner", cd.TLearner.__module__, {"random_state": 3}]})
    assert learner.get_params() == cd.TLearner(random_state=3).get_params()
    with pytest.raises(cd.InputError, match="Numeric lacks 'median', 'gaps'"):
        decode({"record": ["Numeric", Numeric.__module__, {"name": "age"}]})
