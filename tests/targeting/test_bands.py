import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from causaldecide.data.covariates import Numeric
from causaldecide.targeting.bands import Ranges

numbers = (
    st.integers(-5, 5)
    | st.integers(-(10**9), 10**9)
    | st.floats(-1e6, 1e6).map(lambda x: round(x, 9))
)


@given(st.lists(numbers, min_size=1, max_size=60), st.sampled_from([4, 20]))
def test_a_band_holds_exactly_the_values_that_its_words_say(values, count):
    values = np.array(values, dtype=float)
    bands = Ranges.learn(Numeric("x", 0.0, False), values, count)
    codes = bands.codes(values)
    for band in np.unique(codes):
        words = bands.describe(np.arange(len(bands)) == band)
        for old, new in (
            (" = ", " == "),
            ("≤", "<="),
            ("≥", ">="),
            (",", ""),
            ("is known", "== x"),
        ):
            words = words.replace(old, new)
        assert [eval(words, {"x": x}) for x in values] == list(codes == band), words


def test_cuts_are_round_and_near_the_quartiles(rng):
    values = rng.lognormal(10, 1, 5000)
    bands = Ranges.learn(Numeric("x", 0.0, False), values, 4)
    assert (bands.cuts % 1000 == 0).all()
    assert np.abs(np.bincount(bands.codes(values)) / 5000 - 0.25).max() < 0.05
