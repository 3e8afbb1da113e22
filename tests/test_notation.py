import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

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
    ],
)
def test_text_with_one_reading_is_read(texts, numbers):
    np.testing.assert_allclose(only_reading(texts), numbers)


@pytest.mark.parametrize(
    "texts",
    [
        ["12,5"], ["$1,200"], ["$1.200"], ["1,5", "1.5"], ["9%", "9"], ["$1", "€1"], ["1,23,4.5"],
        ["01/02/1970"], ["31/01/1970", "01/31/1970"], ["01/02/03"], ["12 kg"],
        ["1970-01-01", "nat"], ["1970-01-01", "today"],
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
        assert {own: found.tolist() for own, found in readings.items()} == {mark: amounts}
