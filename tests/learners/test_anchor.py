"""`Anchor` against known truth, and on awkward data."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

import causaldecide as cd
from causaldecide.data.family import Family
from causaldecide.learners.anchor.bins import Bins
from causaldecide.learners.anchor.fitting import fit_anchor
from causaldecide.learners.anchor.held_out import held_out_means
from causaldecide.learners.anchor.sampler import LIGHT, Effort
from causaldecide.learners.anchor.training import Binned, Training, overlap_weights

BRIEF = Effort(1, 4, 4)


def training(x, y, arm, weights=None, clusters=None):
    binned, y = Binned.of(x, np.ones(x.shape[1], int)), 1.0 * y
    weights = np.ones(len(y)) if weights is None else weights / weights.mean()
    return Training(binned, y, arm, arm.max() + 1, Family.of(y), weights, clusters)


def draw(rows, columns, arms=2, seed=0):
    rng = np.random.default_rng(seed)
    return rng, rng.normal(size=(rows, columns)), rng.integers(arms, size=rows)


def draws_of(model, x):
    return np.dstack([draws for _, draws in model.located_draws(model.bins.locate(x))])


def test_one_step_is_found_among_hundreds_of_covariates():
    rng, x, arm = draw(3000, 300)
    truth = 0.3 * (x[:, 7] > 0.2)
    model = fit_anchor(training(x, rng.random(3000) < 0.3 + arm * truth, arm), 1, LIGHT)
    assert np.mean((model.predict(x).effect[0] > 0.15) == (truth > 0)) > 0.95
    assert model.importance[0, 7] > 0.8 * model.importance[0].sum()


def test_intervals_cover_neither_too_seldom_nor_always():
    errors = []
    for seed in range(6):
        rng, x, arm = draw(1500, 8, arms=3, seed=seed)
        means = x[:, 0] + 0.15 * rng.normal(size=(3, 8)) @ x.T
        y = rng.normal(means[arm, np.arange(1500)])
        estimates = fit_anchor(training(x, y, arm), seed, LIGHT).predict(x)
        errors.append((estimates.effect - (means[1:] - means[0])) / estimates.effect_se)
    assert 0.9 < np.mean(np.abs(errors) < 1.96) < 0.99


def test_arms_borrow_an_effect_that_they_share():
    rng, x, arm = draw(4000, 4, arms=12)
    truth = 0.5 * np.abs(x[:, 0])
    y = rng.normal(x[:, 1] + (arm > 0) * truth)
    together = fit_anchor(training(x, y, arm), 1, LIGHT).predict(x).effect[0]
    pair = arm < 2
    alone = fit_anchor(training(x[pair], y[pair], arm[pair]), 1, LIGHT).predict(x).effect[0]
    assert np.std(together - truth) < np.std(alone - truth)
    assert np.sqrt(np.mean((together - truth) ** 2)) < 0.2


def test_propensities_remove_confounding_that_the_baseline_cannot_fit():
    rng, x, _ = draw(4000, 2)
    ripple = np.sign(np.sin(200 * x[:, 0]))
    chance = 0.5 + 0.25 * ripple
    arm = (rng.random(4000) < chance).astype(int)
    y = rng.normal(ripple)
    naive, told = (
        fit_anchor(training(x, y, arm, weights), 1, LIGHT).predict(x).effect.mean()
        for weights in (None, overlap_weights(arm, np.ones(4000), np.array([1 - chance, chance])))
    )
    assert naive > 0.7
    assert abs(told) < 0.12


@pytest.mark.parametrize("design", ["plain", "clusters", "weights"])
def test_the_average_effect_is_as_uncertain_as_the_sandwich_says(design):
    rng, x, arm = draw(3000, 2)
    clusters = np.arange(3000) // (15 if design == "clusters" else 1)
    weights = rng.lognormal(0, design == "weights", 3000)
    arm, y = arm[clusters], rng.normal(size=3000) + rng.normal(size=3000)[clusters]
    data = training(x, y, arm, weights=weights, clusters=clusters)
    draws = draws_of(fit_anchor(data, 1, Effort(2, 9, 80)), x)
    means = np.array([np.average(y[arm == a], weights=weights[arm == a]) for a in (0, 1)])
    pulls = weights * (y - means[arm]) * (2 * arm - 1) / np.bincount(arm, weights)[arm]
    sandwich = np.linalg.norm(np.bincount(clusters, pulls))
    assert (draws[1] - draws[0]).mean(axis=1).std() == pytest.approx(sandwich, rel=0.25)


def test_intervals_are_wider_where_an_amount_is_noisier():
    rng, x, arm = draw(3000, 2)
    y = rng.normal(arm * (x[:, 0] > 0) * 3, np.where(x[:, 0] > 0, 4, 0.5))
    se = fit_anchor(training(x, y, arm), 1, LIGHT).predict(x).effect_se[0]
    assert np.median(se[x[:, 0] > 0]) > 2 * np.median(se[x[:, 0] < 0])


def test_spend_is_split_into_chance_and_size_and_stays_bounded():
    rng, x, arm = draw(8000, 3)
    x[:, 2] = np.exp(2 * x[:, 2])
    chance, size = expit(-2.5 + 0.5 * arm + 0.5 * x[:, 0]), np.exp(3 + 0.4 * x[:, 1])
    y = (rng.random(8000) < chance) * size * rng.lognormal(-0.5, 1, 8000)
    model = fit_anchor(training(x, y, arm), 1, LIGHT)
    fitted = model.predict(x).matrix[arm, np.arange(8000)]
    assert model.size is not None
    assert fitted.mean() == pytest.approx(y.mean(), rel=0.1)
    assert np.corrcoef(fitted, chance * size)[0, 1] > 0.9
    assert draws_of(model, np.full((1, 3), 1e300)).max() <= y.max() * 1.001


def test_a_long_tail_without_zeros_is_regressed_on_its_logarithm():
    rng, x, arm = draw(4000, 3)
    logs = 0.5 * x[:, 0] + np.array([0 * arm, 0.4 * x[:, 1]])
    y = rng.lognormal(logs[arm, np.arange(4000)], 1.5)
    truth = np.diff(np.exp(logs + 1.5**2 / 2), axis=0)
    estimates = fit_anchor(training(x, y, arm), 1, LIGHT).predict(x)
    assert np.sqrt(np.mean((estimates.effect - truth) ** 2)) < 0.5 * truth.std()


def test_an_arm_that_only_spreads_baskets_raises_their_mean():
    rng, x, arm = draw(6000, 2)
    spread = 0.4 + 0.7 * arm * (x[:, 0] > 0)
    y = (rng.random(6000) < 0.4) * rng.lognormal(0, spread)
    effect = fit_anchor(training(x, y, arm), 1, LIGHT).predict(x).effect[0]
    truth = 0.4 * (np.exp(1.1**2 / 2) - np.exp(0.4**2 / 2))
    assert effect[x[:, 0] > 0].mean() - effect[x[:, 0] < 0].mean() == pytest.approx(truth, rel=0.4)


def test_held_out_means_do_not_flatter_the_fit():
    rng, x, arm = draw(600, 10)
    means = 0.2 * x.sum(axis=1)
    data = training(x, rng.normal(means), arm)
    model, given = fit_anchor(data, 1), (arm, np.arange(600))
    noise = data.y - means
    optimism = [
        (estimates[given] - means) @ noise
        for estimates in (model.predict(x).matrix, held_out_means(model, data))
    ]
    assert optimism[0] > 5
    assert abs(optimism[1]) < optimism[0] / 2


def test_threads_and_units_do_not_change_the_fit():
    rng, x, arm = draw(500, 3)
    y = rng.normal(x[:, 0] * arm)
    one = fit_anchor(training(x, y, arm), 1, LIGHT).predict(x)
    two = fit_anchor(training(x, y, arm), 1, LIGHT, threads=2).predict(x)
    scaled = fit_anchor(training(x * 2.0**40, y * 2.0**-30, arm), 1, LIGHT).predict(x * 2.0**40)
    assert np.array_equal(one.effect, two.effect)
    assert scaled.effect * 2.0**30 == pytest.approx(one.effect)


OUTCOMES = {
    "separated": lambda rng, x, arm: x[:, 0] > 0,
    "one event": lambda rng, x, arm: np.arange(len(x)) == 0,
    "no event": lambda rng, x, arm: 0 * arm,
    "constant": lambda rng, x, arm: 7.5 + 0 * arm,
    "no noise": lambda rng, x, arm: 3 * x[:, 0] + arm,
    "outlier": lambda rng, x, arm: np.append(1e12, rng.random(len(x) - 1)),
    "buyers in one arm": lambda rng, x, arm: (
        (arm == 1) * (x[:, 0] > 0) * rng.lognormal(3, 2, len(x))
    ),
    "one price": lambda rng, x, arm: 9.99 * (x[:, 0] > 0.5),
    "counts": lambda rng, x, arm: rng.poisson(np.exp(3 * x[:, 0])),
}


@settings(max_examples=8)
@pytest.mark.parametrize("outcome", OUTCOMES)
@given(rows=st.sampled_from([6, 30, 400]), arms=st.integers(2, 5), seed=st.integers(0, 99))
def test_awkward_data_give_finite_estimates(outcome, rows, arms, seed):
    rng, x, _ = draw(rows, 5, seed=seed)
    arm = np.arange(rows) % arms
    y = OUTCOMES[outcome](rng, x, arm)
    x[:, 1], x[::2, 2], x[:, 3], x[0, 4] = 1, np.nan, x[:, 0], 1e150
    estimates = fit_anchor(training(x, y, arm), seed, BRIEF).predict(x)
    assert np.isfinite([estimates.effect, estimates.effect_se, estimates.covariance]).all()
    assert np.abs(estimates.matrix).max() <= 10 * np.abs(y).max() + 1


@given(st.lists(st.floats(-1e9, 1e9) | st.just(np.nan), min_size=1, max_size=300))
def test_bins_keep_order_and_hold_their_share_of_rows(values):
    x = np.array(values)[:, None]
    bins, _ = Bins.learn(x, np.ones(1, int))
    located = bins.locate(x)[0]
    assert np.all(np.diff(located[np.argsort(x[:, 0])].astype(int)) >= 0)
    assert np.bincount(located, minlength=len(bins.share)) / len(x) == pytest.approx(bins.share)


def test_the_learner_uses_categories_and_missing_values():
    rng, x, arm = draw(3000, 2)
    frame = pd.DataFrame({"age": x[:, 0], "noise": x[:, 1], "w": arm})
    frame["shop"] = rng.choice(list("abcdefghijklmnop"), 3000)
    frame.loc[rng.random(3000) < 0.2, "age"] = np.nan
    truth = 2.0 * (frame["shop"] == "c") + frame["age"].isna()
    frame["y"] = rng.normal(arm * truth)
    study = cd.Study(frame, outcome="y", treatment="w", covariates=["age", "noise", "shop"])
    anchor = cd.Anchor(effort="light").fit(study)
    assert np.std(anchor.predict(frame)["ite"] - truth) < 0.2
    assert list(anchor.variable_importance().index) == ["shop", "age", "noise"]
    with pytest.raises(cd.InputError, match="effort must be one of"):
        cd.Anchor(effort="most").fit(study)
