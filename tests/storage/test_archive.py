import datetime
import io
import json
from decimal import Decimal
from fractions import Fraction
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import causaldecide as cd
from causaldecide.data.covariates import Numeric
from causaldecide.storage.kinds import KINDS
from causaldecide.storage.members import Members
from causaldecide.storage.records import Kind
from causaldecide.storage.values import Reader, Writer


def round_trip(value, pickles=0):
    with ZipFile(io.BytesIO(), "w") as archive:
        text = json.dumps(Writer(archive, exporting=False).encode(value), allow_nan=False)
        assert sum(name.endswith("pickle") for name in archive.namelist()) == pickles
        return Reader(Members(archive, 0, trusting=True)).decode(json.loads(text))


def decode(node):
    return Reader(Members(ZipFile(io.BytesIO(), "w"), 0, trusting=False)).decode(node)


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
        "arrow_text": pd.array(["a", None, "c"], dtype=pd.ArrowDtype(pa.string())),
        "arrow_levels": pd.arrays.ArrowExtensionArray(
            pa.array(["a", None, "a"]).dictionary_encode()
        ),
        "arrow_money": pd.arrays.ArrowExtensionArray(pa.array([Decimal("1.10"), None, Decimal(2)])),
        "arrow_lists": pd.arrays.ArrowExtensionArray(pa.array([[1], None, [2, 3]])),
        "arrow_times": pd.array([0, None, 9], dtype=pd.ArrowDtype(pa.timestamp("s", "Asia/Tokyo"))),
        "durations": pd.to_timedelta([1, None, 3], "D"),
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


def test_only_listed_classes_are_made_from_a_file():
    assert round_trip(Fraction(1, 3), pickles=1) == Fraction(1, 3)
    with pytest.raises(cd.InputError, match="holds a 'Path'"):
        decode({"record": ["Path", {}]})


def test_a_renamed_class_and_field_leave_the_format_alone(monkeypatch):
    renamed = Kind("old-tag", "data.covariates.Numeric", "name middle=median gaps")
    monkeypatch.setitem(KINDS, "old-tag", renamed)
    node = {"record": ["old-tag", {"name": "age", "middle": 3.0, "gaps": False}]}
    assert decode(node) == Numeric("age", 3.0, False)


def test_a_field_that_the_format_does_not_list_is_not_dropped_silently():
    learner = cd.TLearner()
    learner.extra_ = 1
    with pytest.raises(TypeError, match="no place for 'extra_'"):
        round_trip(learner)


def test_a_newer_parameter_takes_its_default():
    learner = decode({"record": ["t-learner", {"random_state": 3}]})
    assert learner.get_params() == cd.TLearner(random_state=3).get_params()
