"""Means, and the table in which they go out and come in."""

import numpy as np
import pandas as pd
import pytest

from causaldecide.data.family import BINARY
from causaldecide.decision.estimates import estimate_columns, is_long
from causaldecide.decision.means import Means


@pytest.mark.parametrize("arms", [1, 3])
def test_means_are_brought_within_bounds_and_effects_kept_where_they_fit(rng, arms):
    control, effect = rng.uniform(-0.3, 1.3, 500), rng.uniform(-0.7, 0.7, (arms, 500))
    given = Means(effect, control + effect)
    np.testing.assert_allclose(given.control, control)
    means = given.within(BINARY)
    assert means.matrix.min() > -1e-12 and means.matrix.max() < 1 + 1e-12
    fits = np.ptp(given.matrix, axis=0) <= 1
    np.testing.assert_allclose(means.effect[:, fits], effect[:, fits], atol=1e-12)
    # The means move no further than they must.
    beyond = np.maximum(given.matrix - 1, -given.matrix).max(axis=0).clip(0)
    np.testing.assert_allclose(np.abs(means.control - control)[fits], beyond[fits], atol=1e-12)


def test_the_columns_hold_normal_intervals_cut_to_what_is_possible():
    effect, treated = np.array([0.1, -0.9, 0.2]), np.array([0.5, 0.05, 1.1])
    means = Means(effect, treated, np.full(3, 0.1), np.full(3, 0.05), np.full(3, 1e-3))
    columns = {name: row[0] for name, row in estimate_columns(means, BINARY, 0.9545).items()}
    expected = {
        "ite": effect, "p11": [0.5, 0.05, 1], "p10": [0.4, 0.95, 0.8],
        "ite_se": 0.1, "ite_low": [-0.1, -1, 0], "ite_high": [0.3, -0.7, 0.4],
        "p11_se": 0.05, "p11_low": [0.4, 0, 0.9], "p11_high": [0.6, 0.15, 1],
        "ite_p11_cov": 1e-3, "clipped": [False, False, True],
    }  # fmt: skip
    pd.testing.assert_frame_equal(pd.DataFrame(columns), pd.DataFrame(expected), atol=1e-5)


@pytest.mark.parametrize(
    ("arm", "control", "long"),
    [
        ("abab", [0.2, 0.2, 0.3, 0.3], True),
        ("ab", [0.2, 0.2], True),
        ("abab", [0.2, 0.3, 0.4, 0.5], False),
        ("abab", [0.2, 0.2, 0.2, 0.2], False),
        ("aba", [0.2, 0.2, 0.3], False),
        ("aa", [0.2, 0.3], False),
    ],
)
def test_a_table_without_an_index_is_long_if_its_arms_share_control_means(arm, control, long):
    ite = np.linspace(0.1, 0.2, len(arm))
    table = pd.DataFrame({"arm": list(arm), "ite": ite, "p11": ite + control})
    assert is_long(table) == long
    assert not is_long(table.drop(columns="p11"))
