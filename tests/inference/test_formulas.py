"""The numbered formulas of causaldecide/inference/README.md, computed the slow way."""

from dataclasses import astuple

import numpy as np
import pytest
from scipy import stats

from causaldecide.inference.cumulants import Cumulants
from causaldecide.inference.curves import Curve
from causaldecide.inference.gains import Gain
from causaldecide.inference.intervals import Sampling, wilson_bounds
from causaldecide.inference.ranking import Ranking
from causaldecide.inference.small_arms import widen_small_arms

ROWS = 120


def ratios(psi, h):
    k2, k3, k4 = ((psi**k).sum(axis=1) for k in (2, 3, 4))
    s2, s3, s4 = ((h**k).sum(axis=1) for k in (2, 3, 4))
    p = abs(h.sum()) / abs(h).sum()
    c = p + (1 - p) * 0.75 * (s2.sum() / abs(h).sum()) / np.sqrt(s4.sum() / s2.sum())
    return c * (k3 @ s3) / (k2 @ s2), c**2 * (k4 @ s4) / (k2 @ s2)


def by_the_page(g, h, w, units, unseen, long_tailed):
    member = units == np.arange(units.max() + 1)[:, None]
    estimate = w @ (h * g).sum(axis=0)
    totals = member @ (w * ((h * g).sum(axis=0) - estimate))
    s = member @ w
    v = 0.95 * member @ w**2 + 0.05 * s**2
    m = np.eye(len(s)) - s[:, None]
    c = m @ np.diag(v) @ m.T
    f = v / np.diag(c)
    fc = f[:, None] * c
    degrees = np.trace(fc) ** 2 / np.trace(fc @ fc)
    if len(s) == ROWS:
        degrees = max(degrees, 1 / (w @ w) - 1)
    t = stats.t.ppf(0.95, degrees)
    variance = f @ totals**2 + max((h**2 * unseen).sum(), 0)
    psi = w * (g - (g @ w)[:, None])
    by_unit = ratios(psi @ member.T, h @ member.T / member.sum(axis=1))
    third, fourth = max(ratios(psi, h), by_unit, key=lambda pair: pair[1])
    skewed = variance * (totals**2)[totals * third > 0].sum() / (totals @ totals)
    shift, padding = t**2 * abs(third) / 2, t**2 * fourth / 4
    far = t * np.sqrt(variance + padding) + shift
    near = np.sqrt(t**2 * (variance - skewed) + (t * np.sqrt(skewed + padding) - shift) ** 2)
    near = far - shift if long_tailed else near
    down, up = (near, far) if third > 0 else (far, near)
    return [estimate, np.sqrt(variance), estimate - down, estimate + up]


@pytest.mark.parametrize("seed", range(16))
def test_an_interval_follows_the_page(seed):
    rng = np.random.default_rng(seed)
    clustered, long_tailed = seed % 2, seed % 4 > 1
    units = np.arange(ROWS) % 25 if clustered else np.arange(ROWS)
    w = rng.uniform(1, 2, ROWS)
    w /= w.sum()
    g = rng.choice([-1, 1]) * rng.exponential([[1], [4]], (2, ROWS)) ** 2
    g += rng.choice([0, 9]) * rng.normal(size=ROWS)[units]
    h = rng.uniform(rng.choice([-1, 0]), 1, (2, ROWS)) * (rng.random((2, ROWS)) < 0.5)
    unseen = rng.normal(rng.choice([-0.01, 0.01]), 0.01, (2, ROWS))
    sampling = Sampling(w, units if clustered else None, 0.9, 0, 0, long_tailed)
    ours = sampling.interval(Gain(w * g, sampling, unseen).statistic(h))
    assert list(ours.values()) == pytest.approx(by_the_page(g, h, w, units, unseen, long_tailed))


def test_the_cumulants_of_a_few_terms():
    assert astuple(Cumulants.of(np.array([0.2, -0.1]))) == pytest.approx((0.05, 0.14, 0.034, 0.8))


def test_for_a_count_the_interval_is_wilsons():
    n, events = 10**6, 3
    ours = wilson_bounds(events / n, Cumulants.of(np.full(events, 1 / n)), 1.959964, False)
    wilsons = stats.binomtest(events, n).proportion_ci(method="wilson")
    assert ours == pytest.approx(tuple(wilsons), rel=1e-4)


@pytest.mark.parametrize("clustered", [False, True])
@pytest.mark.parametrize("heavy", [1, 40])
def test_a_point_of_a_curve_has_the_interval_of_its_statistic(rng, clustered, heavy):
    w = np.r_[heavy, np.ones(ROWS - 1)] / (heavy + ROWS - 1)
    sampling = Sampling(w, np.arange(ROWS) % 25 if clustered else None, 0.9, 200, 0)
    scores = rng.exponential(1, (2, ROWS)) ** 2 + 5 * rng.normal(size=25)[np.arange(ROWS) % 25]
    gain = Gain(w * scores, sampling, rng.uniform(0, 1e-3, (2, ROWS)))
    # With clusters, a curve takes the arms to be spread evenly over them.
    first = np.full(ROWS, True) if clustered else rng.random(ROWS) < 0.3
    gain = gain.of_choice(np.array([first, ~first]))
    ranking = Ranking.of(1.0 * rng.integers(6, size=ROWS), w, np.arange(ROWS) % 2)
    curve = Curve.of(ranking, gain, np.array([0.3, 0.7, 1.0]))
    ours = [curve.profit, np.sqrt(curve.cumulants.variance), *curve.bounds(sampling.critical)]
    alone = [list(sampling.interval(ranking.top(gain, share)).values()) for share in curve.points]
    np.testing.assert_allclose(np.transpose(ours), alone, rtol=1e-4)


@pytest.mark.parametrize("rows_per_unit", [1, 3])
@pytest.mark.parametrize("small", [0, 2])
def test_a_small_arm_gets_the_variance_of_all_residuals(rng, small, rows_per_unit):
    counts = np.where(np.arange(3) == small, 6, 60)
    unit = np.arange(126).repeat(rows_per_unit)
    arm, r = np.arange(3).repeat(counts)[unit], rng.normal(size=len(unit))
    r[arm == small] = 0
    w, e = np.full(len(unit), 1 / len(unit)), np.outer(counts / 126, np.ones(len(unit)))
    sampling = Sampling(w, unit if rows_per_unit > 1 else None, 0.95, 0, 0)
    scores = (arm == np.arange(3)[:, None]) * r / e
    plain = Gain(w * (scores[1:] - scores[0]), sampling)
    widened = widen_small_arms(plain, arm, e, [(r, np.ones((3, 1)))])
    for treated, policy in enumerate(np.eye(2)[:, :, None], 1):
        before, after = (sampling.cumulants(g.statistic(policy)) for g in (plain, widened))
        if small not in (0, treated):
            assert after == before
            continue
        totals = np.bincount(unit, w * r)
        assert after.variance - before.variance == pytest.approx(totals @ totals / e[small, 0])
        k2, k3, k4 = (
            (totals**k).sum() * (e[treated, 0] ** (1 - k) + (-1) ** k * e[0, 0] ** (1 - k))
            for k in (2, 3, 4)
        )
        assert (after.third_ratio, after.fourth_ratio) == pytest.approx((k3 / k2, k4 / k2))
        # Among seven rows, a third of one is expected to be in the small arm.
        few = sampling.cumulants(widened.statistic(policy * (np.arange(len(unit)) < 7)))
        if rows_per_unit == 1:
            assert (few.third_ratio, few.fourth_ratio) == pytest.approx((k3 / k2 / 3, k4 / k2 / 9))


def test_sums_ratios_and_products_follow_the_delta_method(rng):
    w = rng.dirichlet(np.full(ROWS, 50))
    g, known, first, second = rng.uniform(0.5, 2, (4, ROWS))

    def statistics(weights):
        sampling = Sampling(weights, None, 0.95, 0, 0)
        gain, mean = Gain(weights * g, sampling), sampling.mean(known)
        a, b = gain.statistic(first), gain.statistic(second)
        return [a - b, a.times(3), a.over(mean), a.scaled_by(mean), a.plus_known(mean), mean]

    a, b, m = w @ (g * first), w @ (g * second), w @ known
    ours = statistics(w)
    assert [s.estimate for s in ours] == pytest.approx([a - b, 3 * a, a / m, a * m, a + m, m])
    exposures = [first - second, 3 * first, first / m, first * m, first]
    np.testing.assert_allclose([s.exposure[0] for s in ours[:5]], exposures)
    # A row's influence is the derivative in the logarithm of its weight.
    nudged = w * np.where(np.arange(ROWS) == 7, 1 + 1e-6, 1)
    moved = [s.estimate for s in statistics(nudged / nudged.sum())]
    slopes = (np.array(moved) - [s.estimate for s in ours]) / 1e-6
    assert [s.influence[7] for s in ours] == pytest.approx(slopes, rel=1e-4)


def test_bands_and_maxima_follow_from_the_draws(rng):
    """The curve peaks at a half, and plain resampling gives each quantile."""
    rows, points = 1000, np.linspace(0.1, 1, 10)
    w, g = np.full(rows, 1 / rows), np.linspace(0.3, -0.3, rows) + rng.choice([-1, 1], rows)
    sampling = Sampling(w, None, 0.9, 4000, 0)
    curve = Curve.of(Ranking.of(-np.arange(rows), w, None), Gain(w * g, sampling), points)
    resampled = np.sort(rng.integers(rows, size=(2000, rows)), axis=1)
    errors = np.cumsum(g[resampled], axis=1)[:, 99::100] / rows
    errors -= errors.mean(axis=0)
    se = errors.std(axis=0)
    np.testing.assert_allclose(curve.redrawn().std(axis=1), se, rtol=0.1)
    np.testing.assert_allclose(curve.redrawn().mean(axis=1), curve.profit, atol=0.002)
    band = np.quantile(np.abs(errors / se).max(axis=1), 0.9)
    assert curve.band_critical == pytest.approx(band, rel=0.04)

    best, trailing = curve.profit.argmax(), curve.profit.max() - curve.profit
    contending = errors - np.maximum(trailing - 2 * (errors - errors[:, [best]]).std(axis=0), 0)
    low = curve.profit - se * np.quantile((contending / se).max(axis=1), 0.95)
    high = curve.profit + se * 1.645
    assert curve.maximum_interval() == pytest.approx((low.max(), high.max()), abs=0.003)
    lifts = contending.max(axis=1, keepdims=True) - errors
    used, near = trailing / np.quantile(lifts, 0.9, axis=0), curve.near_best
    # As with the standard errors, the two bootstraps agree to a tenth.
    assert near[used < 0.9].all() and not near[used > 1.1].any() and 1 < near.sum() < 9
    margin = np.quantile(lifts[:, near], 0.95, axis=0).max()
    assert curve.maximum_margin(curve) == pytest.approx(margin, rel=0.1)
