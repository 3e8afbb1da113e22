"""The meta-learners against their papers' formulas, solved directly."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor

import causaldecide as cd

META = ["XLearner", "RLearner", "DRLearner", "TransformedOutcome", "ModifiedCovariate"]


@pytest.fixture(scope="module")
def sim():
    return cd.datasets.simulate("confounded", 1500, n_covariates=5)


@pytest.fixture(scope="module")
def study(sim):
    return sim.study()


@pytest.fixture(scope="module")
def parts(study):
    """The design matrix, outcome, treatment, propensity and held-out rates of the two arms."""
    scores = cd.outcome_scores(study, random_state=1)
    x = np.column_stack([np.ones(len(study)), study.x])
    return x, study.y, study.w, *scores[["propensity", "mu11", "mu10"]].to_numpy().T


def solve(design, target, weights=1.0):
    root = np.sqrt(weights) * np.ones(len(target))
    return np.linalg.lstsq(design * root[:, None], target * root)[0]


def check(kind, study, effect, **options):
    estimates = kind(LinearRegression(), random_state=1, **options).fit(study).predict(study)
    np.testing.assert_allclose(estimates.ite, np.clip(effect, -1, 1), atol=1e-8)
    return estimates


def test_r_learner_minimises_the_squared_r_loss(study, parts):
    x, y, w, e, mu1, mu0 = parts
    check(cd.RLearner, study, x @ solve((w - e)[:, None] * x, y - e * mu1 - (1 - e) * mu0))


def test_dr_learner_regresses_aipw_scores(study, parts):
    x, y, w, e, mu1, mu0 = parts
    target = mu1 - mu0 + w * (y - mu1) / e - (1 - w) * (y - mu0) / (1 - e)
    check(cd.DRLearner, study, x @ solve(x, target))


@pytest.mark.parametrize("center", [False, True])
def test_transformed_outcome_weights_by_propensity(study, parts, center):
    x, y, w, e, *_ = parts
    y = y - center * y.mean()
    target = w * y / e - (1 - w) * y / (1 - e)
    check(cd.TransformedOutcome, study, x @ solve(x, target), center=center)


@pytest.mark.parametrize("augment", [False, True])
def test_modified_covariate_is_a_regression_on_modified_covariates(study, parts, augment):
    x, y, w, e, mu1, mu0 = parts
    modified, chance_of_arm = x * (w - 0.5)[:, None], np.where(w == 1, e, 1 - e)
    effect = x @ solve(modified, y - augment * (mu1 + mu0) / 2, 1 / chance_of_arm)
    check(cd.ModifiedCovariate, study, effect, augment=augment)


def test_residual_learner_adds_an_effect_to_the_control_model(study, parts):
    x, y, w, _, _, mu0 = parts
    estimates = check(cd.ResidualLearner, study, x @ solve(x, y - mu0, w))
    assert np.abs(estimates.p10 - mu0).mean() < 0.02


def test_x_learner_blends_imputed_effects_by_propensity(study, parts):
    x, y, w, *_ = parts
    mu1, mu0, e = (
        LogisticRegression().fit(study.x[rows], target[rows]).predict_proba(study.x)[:, 1]
        for rows, target in ((w == 1, y), (w == 0, y), (w >= 0, w))
    )
    effect = (1 - e) * (x @ solve(x, y - mu0, w)) + e * (x @ solve(x, mu1 - y, 1 - w))
    models = {"outcome_model": LogisticRegression(), "propensity_model": LogisticRegression()}
    estimates = check(cd.XLearner, study, effect, **models)
    np.testing.assert_allclose(
        estimates.p11[~estimates.clipped], mu1[~estimates.clipped], atol=1e-8
    )


def test_x_learner_tells_an_overfitted_propensity_from_no_overlap(sim, study):
    memoriser = KNeighborsClassifier(25, weights="distance")
    cd.XLearner(propensity_model=memoriser).fit(study)
    apart = cd.Study(sim.data.assign(x1=10.0 * sim.data.treated), **study.settings())
    with pytest.raises(cd.InputError, match="overlap"):
        cd.XLearner(propensity_model=memoriser).fit(apart)


@pytest.mark.parametrize("name", META)
def test_a_propensity_column_is_not_needed_to_predict(name, build, sim, study):
    known = cd.Study(
        sim.data.assign(e=sim.truth.propensity), **study.settings() | {"propensity": "e"}
    )
    assert build(name).fit(known).predict(sim.data).ite.corr(sim.truth.ite) > 0.6


@pytest.mark.parametrize("name", META)
@settings(max_examples=4)
@given(seed=st.integers(0, 1000), swapped=st.sampled_from(["outcome", "treated"]))
def test_swapping_labels_reverses_the_effect(name, seed, swapped):
    sim = cd.datasets.simulate("smooth", 300, n_covariates=5, random_state=seed)
    effects = []
    for data in (sim.data, sim.data.assign(**{swapped: 1 - sim.data[swapped]})):
        study = cd.Study(data, **sim.study(propensity=0.5).settings())
        learner = getattr(cd, name)(LinearRegression(), outcome_model=LogisticRegression())
        effects.append(learner.fit(study).predict(sim.data).ite)
    # The folds are stratified by label, so they differ a little.
    assert np.abs(effects[0] + effects[1]).mean() < 0.04


def test_pipelines_pick_columns_by_name(study, sim):
    pipeline = make_pipeline(make_column_transformer(("passthrough", ["x2"])), LinearRegression())
    estimates = cd.RLearner(pipeline).fit(study).predict(sim.data)
    assert estimates.ite.corr(sim.data.x2) == pytest.approx(1)


def test_only_weighted_methods_need_sample_weights(study):
    cd.DRLearner(KNeighborsRegressor(50)).fit(study)
    with pytest.raises(cd.InputError, match="sample_weight"):
        cd.RLearner(KNeighborsRegressor(50)).fit(study)


def test_a_classifier_is_sent_to_the_outcome_model(study):
    with pytest.raises(cd.InputError, match="regressor.*outcome_model="):
        cd.XLearner(LogisticRegression()).fit(study)


def test_projection_is_least_squares_on_the_learner_s_effects(study, parts):
    taught = cd.TLearner().fit(study).predict(study).ite.to_numpy()
    learner = cd.EffectProjection(cd.TLearner()).fit(study)
    expected = pd.Series(solve(parts[0], taught), ["const", *study.covariates])
    slopes = learner.coefficients().set_index("term").estimate
    pd.testing.assert_series_equal(slopes, expected, check_names=False, atol=1e-7)
    np.testing.assert_allclose(learner.predict(study).ite, parts[0] @ expected, atol=1e-7)


def test_projection_onto_a_small_tree(study):
    learner = cd.EffectProjection(cd.TLearner(), DecisionTreeRegressor(max_depth=2)).fit(study)
    assert learner.predict(study).ite.nunique() == 4
    with pytest.raises(cd.InputError, match="effect_.estimator"):
        learner.coefficients()
