"""The default outcome and propensity models, for several arms, amounts and awkward covariates."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression, Ridge

import causaldecide as cd
from causaldecide.nuisance import cross_fitting
from causaldecide.nuisance.shrinkage import _Posterior

N = 4000
ROWS = np.arange(N)


@pytest.fixture
def world(rng):
    """A maker of three-arm studies, with the true chances and each arm's true index."""
    x = rng.normal(size=(N, 4))
    chances = softmax(np.outer([0, 0.6, -0.6], x[:, 0]), axis=0)
    arm = (chances.cumsum(axis=0) < rng.random(N)).sum(axis=0)
    index = np.array([x[:, 0], x[:, 0] + (x[:, 1] > 0), x[:, 0] - x[:, 2]]) * 0.7

    def study(outcomes):
        frame = pd.DataFrame(x).assign(w=arm, y=outcomes[arm, ROWS])
        return cd.Study(frame, outcome="y", treatment="w", control=0, covariates=range(4))

    return study, chances, index


def error(estimated, truth):
    return np.sqrt(np.mean((estimated - truth) ** 2)) / truth.std()


@pytest.mark.parametrize("kind", ["binary", "negative", "counts", "spend", "outliers"])
def test_each_arms_mean_is_recovered(world, rng, kind):
    study, _, index = world
    noisy, events = rng.normal(index), rng.random(index.shape) < expit(index - 1)
    outcomes, truth, most = {
        "binary": (events, expit(index - 1), 0.3),
        "negative": (1000 * noisy - 9000, 1000 * index - 9000, 0.15),
        "counts": (rng.poisson(np.exp(index)), np.exp(index), 0.5),
        "spend": (events * rng.lognormal(3, 1, N), expit(index - 1) * np.exp(3.5), 0.4),
        "outliers": (np.where(ROWS < 2, 1e9, noisy), index, 0.15),
    }[kind]
    fit = cross_fitting.outcome_fit(rows := study(outcomes))
    assert error(fit.held_out, truth) < most
    assert error(fit.models.predict(rows.x).mean(axis=0), truth) < most


def test_a_few_buyers_and_one_wild_basket_leave_small_means(world):
    study, _, index = world
    spend = np.zeros(index.shape)
    spend[:, :6] = [5, 9, 20, 31, 70, 1e7]
    held_out = cross_fitting.outcome_fit(study(spend)).held_out
    assert 0 < held_out.min() <= held_out.max() < 10


@pytest.mark.parametrize("model", [None, LogisticRegression()])
def test_each_arms_chance_is_recovered(world, model):
    study, chances, index = world
    estimated = cross_fitting.propensities(study(index), model)
    np.testing.assert_allclose(estimated.sum(axis=0), 1)
    assert np.abs(estimated - chances).mean() < 0.02


def test_an_amount_takes_the_users_regressor(world):
    study, _, index = world
    estimated = cross_fitting.outcome_fit(study(index), Ridge()).held_out
    assert error(estimated[[0, 2]], index[[0, 2]]) < 0.01


def test_an_arm_that_some_rows_never_get_is_refused_by_name(rng):
    x = rng.normal(size=N)
    arm = np.where(x > 0, rng.choice(["none", "call", "mail"], N), rng.choice(["none", "mail"], N))
    frame = pd.DataFrame({"x": x, "w": arm, "y": rng.integers(2, size=N)})
    study = cd.Study(frame, outcome="y", treatment="w", control="none", covariates=["x"])
    with pytest.raises(cd.InputError, match=r"no overlap.*'call'"):
        cd.outcome_scores(study)


def test_eliminating_the_arms_equals_solving_for_all_at_once(rng):
    arms, width = 4, 3
    coding = np.column_stack([np.ones(arms), (np.arange(arms) > 0) - 0.7])
    posterior = _Posterior(np.zeros(width, dtype=int), coding)
    roots, target = rng.normal(size=(arms, 30, width)), rng.normal(size=(arms, width))
    curvature = roots.swapaxes(1, 2) @ roots
    whole = np.hstack([coding, np.eye(arms)[:, 1:]])
    hessian = sum(
        np.kron(np.outer(c, c), of_arm) for c, of_arm in zip(whole, curvature, strict=True)
    )
    covariance = np.linalg.inv(hessian + np.diag(posterior.precision))
    mean, variance = posterior._solve(curvature, target)
    np.testing.assert_allclose(mean, covariance @ (whole.T @ target).ravel())
    np.testing.assert_allclose(variance, np.diag(covariance))


@pytest.mark.filterwarnings("ignore:Covariate 'x1' lies far")
@pytest.mark.parametrize(("unit", "wild"), [(1e155, None), (1e-155, None), (1, 1e9), (1, 1e155)])
def test_a_covariates_unit_or_outlier_does_not_matter(unit, wild):
    plain = cd.datasets.simulate("confounded", 400, n_covariates=5).study()
    frame = plain.data.assign(x1=plain.data["x1"] * unit)
    if wild:
        frame.loc[frame["x1"].idxmax(), "x1"] = wild
    study = cd.Study(frame, **plain.settings())
    for name in ("mu11", "propensity"):
        assert (cd.outcome_scores(study)[name] - cd.outcome_scores(plain)[name]).abs().mean() < 0.01
    weighted, expected = (cd.diagnose(rows).balance["difference"] for rows in (study, plain))
    np.testing.assert_allclose(weighted, expected, atol=0.02)


def test_wide_data_give_the_signal_and_not_the_noise(make_study, rng):
    x = rng.normal(size=(1500, 450))
    truth = expit(x[:, 7] - x[:, 300])
    frame = pd.DataFrame(x).assign(w=rng.integers(2, size=1500), y=rng.random(1500) < truth)
    study = make_study(frame)
    assert error(cross_fitting.outcome_fit(study).held_out, truth) < 0.35
    assert cross_fitting.propensities(study)[1].std() < 0.05
