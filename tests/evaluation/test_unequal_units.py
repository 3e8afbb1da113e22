"""Intervals where clusters or weights are unequal."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from causaldecide.inference.gains import Gain
from causaldecide.inference.intervals import Sampling
from causaldecide.inference.leverage import Leverage


@given(st.integers(2, 50), st.integers(1, 9))
def test_equal_units_get_the_usual_corrections(count, size):
    clusters = np.repeat(np.arange(count), size)
    leverage = Leverage.of(np.full(count * size, 1 / (count * size)), clusters)
    assert leverage.degrees == pytest.approx(count - 1)
    assert leverage.inflation == pytest.approx(count / (count - 1))
    assert len(leverage.heavy) == 0


@given(st.integers(0, 10**6))
def test_the_corrections_equal_those_from_the_full_matrices(seed):
    share = np.random.default_rng(seed).uniform(1, 6, 15)
    leverage = Leverage.of(share / share.sum(), None)
    centring = np.eye(15) - leverage.share[:, None]
    covariance = centring * leverage.spread @ centring.T
    assert leverage.inflation * np.diag(covariance) == pytest.approx(leverage.spread)
    form = leverage.inflation[:, None] * covariance
    assert leverage.degrees == pytest.approx(np.trace(form) ** 2 / np.trace(form @ form))


def _stores(rng, sizes):
    clusters = np.repeat(np.arange(len(sizes)), sizes)
    scores = rng.normal(size=len(sizes))[clusters] / 5 + rng.normal(size=len(clusters))
    return scores, np.ones(len(clusters)), clusters


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: _stores(rng, [300, 200] + [5] * 40),
        lambda rng: _stores(rng, np.clip(rng.lognormal(2, 1.5, 40), 2, 500).astype(int)),
        lambda rng: (rng.normal(size=500), rng.lognormal(0, 2, 500), None),
        lambda rng: (rng.normal(size=500), np.r_[np.ones(499), 300], None),
    ],
)
def test_intervals_cover_and_are_not_far_too_wide(draw, rng):
    found = []
    for _ in range(300):
        scores, weights, clusters = draw(rng)
        sampling = Sampling(weights / weights.sum(), clusters, 0.95, 0, 0)
        interval = sampling.interval(Gain(sampling.weights * scores, sampling).statistic(1.0))
        found.append(list(interval.values()))
    estimate, _, low, high = np.transpose(found)
    assert np.mean((low < 0) & (high > 0)) >= 0.92
    assert np.median(high - low) / 2 < 2 * np.quantile(np.abs(estimate), 0.95)
