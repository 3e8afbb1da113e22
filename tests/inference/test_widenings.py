"""For each thing that widens an interval, a case that goes wrong without it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import causaldecide as cd
from causaldecide.decision.means import Means
from causaldecide.evaluation.arms import largest
from causaldecide.evaluation.instability import Instability
from causaldecide.evaluation.rules import Rule
from causaldecide.inference.curves import GRID, Curve
from causaldecide.inference.gains import Gain
from causaldecide.inference.intervals import Sampling
from causaldecide.inference.ranking import Ranking
from causaldecide.nuisance.scores import Scores

COUNTING = cd.CostBenefit.outcomes()


def sampled(weights, clusters=None, long_tailed=False):
    return Sampling(weights / weights.sum(), clusters, 0.95, 300, 0, long_tailed)


def interval(sampling, scores, policy=1.0):
    return sampling.interval(Gain(sampling.weights * scores, sampling).statistic(policy))


def coverage(intervals, truth=0.0):
    return np.mean([ends["conf_low"] <= truth <= ends["conf_high"] for ends in intervals])


def stores(sizes, correlation):
    """The sampling, and a function that draws scores of mean 0."""
    store = np.arange(len(sizes)).repeat(sizes)

    def draw(rng):
        shared, alone = rng.normal(size=len(sizes))[store], rng.normal(size=len(store))
        return correlation**0.5 * shared + (1 - correlation) ** 0.5 * alone

    return sampled(np.ones(len(store)), store), draw


def everyone(frame, **options):
    study = cd.Study(frame, outcome="y", treatment="w", covariates=[], **options)
    return cd.evaluate(study, {}, COUNTING, policies={"all": True}, method="paper").sample


def test_the_inflation_undoes_a_large_clusters_pull_on_the_mean(rng):
    sampling, draw = stores([100] + [5] * 20, 0.05)
    variances = [interval(sampling, draw(rng))["std_error"] ** 2 for _ in range(600)]
    true = 0.95 / 200 + 0.05 * (100**2 + 20 * 5**2) / 200**2
    assert np.mean(variances) == pytest.approx(true, rel=0.15)


def test_four_clusters_need_students_quantile(rng):
    sampling, draw = stores([5] * 4, 0.5)
    assert coverage(interval(sampling, draw(rng)) for _ in range(400)) >= 0.94


def test_a_few_large_clusters_among_many_rows_cost_degrees_of_freedom(rng):
    sampling, draw = stores([100] * 3 + [2] * 300, 0.05)
    assert coverage(interval(sampling, draw(rng)) for _ in range(500)) >= 0.95


def test_a_band_is_widened_by_few_clusters(rng):
    sampling, draw = stores([40] * 4, 0.0)
    ranking = Ranking.of(rng.normal(size=160), sampling.weights, None)
    curve = Curve.of(ranking, Gain(sampling.weights * draw(rng), sampling), GRID)
    assert curve.band_critical > 1.1 * sampling.critical


def test_a_heavy_row_that_falls_on_the_mean_still_counts_as_noisy(rng):
    sampling = sampled(np.r_[300, np.ones(499)])
    true, others = np.linalg.norm(sampling.weights), rng.normal(size=499)
    for heavy in (0, -0.5, 0.5):
        assert interval(sampling, np.r_[heavy, others])["std_error"] == pytest.approx(true, rel=0.1)


@pytest.mark.parametrize("only", [0, 1], ids=["never treated", "always treated"])
def test_a_group_that_lacks_an_arm_could_have_any_effect(rng, only):
    group = np.arange(2000) < 100
    chance = np.where(group, abs(only - 0.002), 0.5)
    frame = pd.DataFrame({"y": rng.integers(2, size=2000), "w": np.arange(2000) % 2})
    frame.loc[group, "w"] = only
    sample = everyone(frame)
    scores = Scores(
        sample.study.y, sample.study.arm, np.full((2, 2000), 0.5), np.array([1 - chance, chance])
    )
    among = sample.sampling.interval(scores.gain(sample.study, sample.sampling).among(group))
    # The score of a row in the missing arm has the variance 0.25 / 0.002.
    assert among["estimate"] == pytest.approx(scores.effect()[group].mean())
    assert among["std_error"] == pytest.approx(np.sqrt(0.25 / 0.002 / 100), rel=0.01)


def test_a_few_events_need_a_longer_upper_end(rng):
    sampling = sampled(np.ones(400))
    counts = [y for _ in range(500) if (y := rng.random(400) < 0.011).any()]
    assert coverage((interval(sampling, y) for y in counts), 0.011) >= 0.94
    one = interval(sampling, np.arange(400) < 1)
    assert one["conf_low"] > 0 and one["conf_high"] > 5 / 400


def test_events_that_strike_whole_clusters_count_once_each():
    store = np.arange(2000) // 20
    struck = interval(sampled(np.ones(2000), store), store < 1)
    assert struck["conf_high"] > 0.05


def test_events_count_where_exposures_cancel(rng):
    sampling, intervals = sampled(np.ones(1000)), []
    for _ in range(500):
        scores = ((rng.random(1000) < 0.04) - 0.04) / np.where(rng.random(1000) < 0.15, -0.15, 0.85)
        intervals.append(interval(sampling, scores, (rng.random(1000) < 0.1) - 0.1))
    assert coverage(intervals) >= 0.95


def test_with_a_long_tail_the_arm_of_the_largest_basket_is_luck(rng):
    frame = pd.DataFrame({"y": rng.exponential(size=2000), "w": np.arange(2000) % 2})
    frame.loc[[1, 3, 5], "y"] = 2000
    sample = everyone(frame)
    # Three such baskets fall in one arm in a quarter of all trials of no effect.
    assert sample.sampling.interval(sample.profit.statistic(1.0))["conf_low"] < 0


def test_a_learnt_rule_that_treats_nobody_here_is_not_certain(rng):
    sampling = sampled(np.ones(500))
    gain = Gain(sampling.weights * (rng.random(500) < 0.01), sampling)
    learnt, fixed = (sampling.interval(gain.statistic(0.0, learned=flag)) for flag in (True, False))
    assert learnt["conf_high"] == -learnt["conf_low"] == pytest.approx(1.96**2 / 2 / 500, rel=0.05)
    assert fixed["conf_high"] == fixed["conf_low"] == 0


def test_one_event_does_not_single_out_the_best_share():
    sampling, rank = sampled(np.ones(500)), np.arange(500)
    # Contact costs a hundredth of the one sale, which is at the very top.
    gain = Gain(sampling.weights * ((rank == 0) - 0.01), sampling)
    curve = Curve.of(Ranking.of(-1.0 * rank, sampling.weights, None), gain, GRID)
    # At the rate seen in the top 100 rows, the next 110 show no sale in a third of samples.
    assert curve.near_best[42] and not curve.near_best[60]


def test_the_best_of_ten_equal_arms_is_not_shown_to_gain(rng):
    sampling, intervals = sampled(np.ones(200)), []
    for _ in range(100):
        gains = [Gain(sampling.weights * rng.normal(size=200), sampling) for _ in range(10)]
        intervals.append(largest(sampling, [gain.statistic(1.0) for gain in gains]))
    assert coverage(intervals) >= 0.93


def test_a_ranking_learnt_from_noise_is_not_shown_to_beat_a_random_one(rng):
    """Each fold's linear model is fitted to the other folds' scores."""
    rows, w, fold = np.arange(300), np.arange(300) % 2, (np.arange(300) // 2 % 5).astype(np.int8)
    empty = everyone(pd.DataFrame({"y": rng.normal(size=300), "w": w}))
    areas, lists = [], []
    for _ in range(400):
        x, y = rng.normal(size=(300, 5)), rng.normal(size=300)
        sample = replace(empty, scores=Scores.unadjusted(y, w, empty.sampling.weights))
        fits = np.array([x @ (sample.profit.per_row * (fold != k) @ x) for k in range(5)])
        shifts = np.zeros((2, 5, 1, 300))
        shifts[0, :, 0] = (fits - fits.mean(axis=0)) * np.sqrt(4 / 5)
        means = Means(fits[fold, rows], np.zeros(300))
        rule = Rule("noise", "ecp", sample, means, fold, instability=Instability(shifts, 1.0))
        over_random = rule.statistic("policy_profit") - sample.profit.statistic(0.5)
        areas.append(sample.sampling.interval(rule.statistic("ap_over_random")))
        lists.append(sample.sampling.interval(over_random))
    assert 0.93 <= coverage(areas) <= 0.98 and 0.92 <= coverage(lists) <= 0.98
