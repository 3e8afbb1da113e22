import io
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from causaldecide.data.columns import read_dates, read_numbers
from causaldecide.data.notation import number_readings, only_reading


@pytest.mark.parametrize(
    ("texts", "numbers"),
    [
        (["1,045.59", "1,200", "7"], [1045.59, 1200, 7]),
        (["$117.79", "-$2", "($3.50)", "4"], [117.79, -2, -3.5, 4]),
        (["1,200,000"], [1_200_000]),
        (["1'045.5", "1 200"], [1045.5, 1200]),
        (["9%", "-0.5 %"], [0.09, -0.005]),
        (["1970-01-02", "1970-01-03t12:00"], [1, 2.5]),
        (["01/02/1970", "31/01/1970"], [31, 30]),
        (["01.02.1970"], [31]),
        (["feb 1, 1970"], [31]),
        (["1/31/1970 6:00 pm", "1/2/1970 12:00:00 am"], [30.75, 1]),
        (["1970-01-02t06:00:00z", "1970-01-02 06:00 utc", "1970-01-02 0:00-06"], [1.25] * 3),
        (["02.01.1970 11:30 +0530"], [1.25]),
        (["1 day, 6:00:00", "-1 day, 18:00:00", "-06:00:00", "2 days"], [1.25, -0.25, -0.25, 2]),
        (["p1dt6h", "pt3h", "-p2d", "-pt1h30m"], [1.25, 0.125, -2, -0.0625]),
    ],
)
def test_text_with_one_reading_is_read(texts, numbers):
    np.testing.assert_allclose(only_reading(texts), numbers)


@pytest.mark.parametrize(
    "texts",
    [
        ["12,5"], ["$1,200"], ["$1.200"], ["1,5", "1.5"], ["9%", "9"], ["$1", "€1"], ["1,23,4.5"],
        ["01/02/1970"], ["31/01/1970", "01/31/1970"], ["01/02/03"], ["12 kg"],
        ["1970-01-01", "nat"], ["1970-01-01", "today"], ["1970-01-01 25:00"], ["1:30"], ["p1m"],
        ["pt1.5h"],
        ["1970-01-01 12:00+01:00", "1970-01-01 12:00"], ["1970-01-01 12:00 cst"], ["3 days", "4"],
    ],
)  # fmt: skip
def test_text_with_two_readings_or_none_is_not(texts):
    assert only_reading(texts) is None


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.integers(-(10**12), 10**12), min_size=1))
def test_money_reads_back_under_either_mark(cents):
    texts, amounts = [f"{c / 100:,.2f} €" for c in cents], [c / 100 for c in cents]
    for mark, swap in ((".", {}), (",", str.maketrans(",.", ".,"))):
        readings = number_readings([text.translate(swap) for text in texts])
        assert {fit: numbers.tolist() for fit, numbers in readings.items()} == {mark: amounts}


def stored_forms(values):
    """The column as it is, as objects, from Parquet with Arrow's types, and from CSV."""
    frame = pd.DataFrame({"t": values, "other": 1})
    arrow = pd.read_parquet(io.BytesIO(frame.to_parquet()), dtype_backend="pyarrow")["t"]
    text = pd.read_csv(io.StringIO(frame.to_csv()))["t"]
    return [frame["t"], frame["t"].astype(object), arrow, text, text.astype("category")]


@pytest.mark.parametrize("zone", [None, "UTC", "Europe/Berlin", "America/St_Johns"])
def test_times_equal_the_original_however_they_are_stored(rng, zone):
    seconds = np.r_[1.7e9 + rng.integers(365 * 86_400, size=60) + np.tile([0, 0.25], 30), np.nan]
    times = pd.Series(pd.to_datetime(seconds * 1000, unit="ms", utc=True)).dt.tz_convert(zone)
    for values in stored_forms(times):
        np.testing.assert_array_equal(read_numbers(values), seconds / 86_400)
        np.testing.assert_array_equal(read_dates(values), seconds / 86_400)


@pytest.mark.parametrize("step", [86_400, 0.25])
def test_durations_equal_the_original_however_they_are_stored(rng, step):
    seconds = np.r_[step * rng.integers(-(10**4), 10**4, size=60), np.nan]
    python = pd.Series([*(timedelta(seconds=s) for s in seconds[:-1].tolist()), None], dtype=object)
    for values in [*stored_forms(pd.to_timedelta(seconds * 1000, "ms")), python]:
        np.testing.assert_array_equal(read_numbers(values), seconds / 86_400)
        assert read_dates(values) is None


@pytest.mark.parametrize(
    "cells", [[20240131], ["20240131"], ["01/02/2024"], ["C-2024"], [None], [[1], [2]], []]
)
def test_other_columns_hold_no_dates(cells):
    assert read_dates(pd.Series(cells)) is None
