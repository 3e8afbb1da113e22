"""Users' own estimators: reweighted classes, ensembles, searches and metadata routing."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import (
    BaggingClassifier,
    HistGradientBoostingRegressor,
    StackingClassifier,
    StackingRegressor,
    VotingClassifier,
    VotingRegressor,
)
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

import causaldecide as cd
from causaldecide.nuisance.boosting import BoostedTrees

BALANCED = LogisticRegression(class_weight="balanced")
GRID = pd.DataFrame({"x": [1, 0]})


def scaled(estimator):
    return make_pipeline(StandardScaler(), estimator)


@pytest.fixture
def rare(cells, make_study, rng):
    """Rates of 0.2 and 0.1 in both segments."""
    data = cells((0, 1, 2, 10), (0, 0, 1, 10), (1, 1, 2, 10), (1, 0, 1, 10), repeat=30)
    return make_study(data.sample(frac=1, random_state=rng))


@pytest.fixture
def weighted(cells, make_study, rng):
    """Rows of weight 4 have an effect of 0.5 and the rest of 0: 0.4 weighted, 0.25 unweighted."""
    data = cells((4, 1, 7, 10), (4, 0, 2, 10), (1, 1, 2, 10), (1, 0, 2, 10), repeat=30)
    data = data.assign(k=data.x, x=np.arange(len(data)) // 40 % 2)
    return make_study(data.sample(frac=1, random_state=rng), weights="k", propensity=0.5)


@pytest.mark.parametrize(
    "estimator",
    [
        BALANCED,
        scaled(DecisionTreeClassifier(class_weight={0: 1, 1: 9})),
        BaggingClassifier(scaled(BALANCED)),
        VotingClassifier([("a", BALANCED), ("b", GaussianNB(priors=[0.5, 0.5]))]),
        XGBClassifier(n_estimators=20, scale_pos_weight=9, n_jobs=1),
        GridSearchCV(LogisticRegression(), {"class_weight": ["balanced"]}, cv=2),
        GridSearchCV(scaled(LogisticRegression()), {"logisticregression": [BALANCED]}, cv=2),
    ],
)
def test_reweighted_classes_do_not_shrink_the_effect(rare, estimator):
    before = repr(estimator)
    with pytest.warns(cd.StatisticalWarning, match="without its (class_weight|scale_pos_weight)"):
        estimates = cd.TLearner(estimator, random_state=0).fit(rare).predict(GRID)
    np.testing.assert_allclose(estimates[["ite", "p11"]], [[0.1, 0.2]] * 2, atol=0.02)
    assert repr(estimator) == before


def test_reweighted_classes_do_not_reach_the_scores(rare):
    with pytest.warns(cd.StatisticalWarning, match="outcome_model is fitted without"):
        scores = cd.outcome_scores(rare, outcome_model=BALANCED)
    assert scores.mu10.mean() == pytest.approx(0.1, abs=0.01)


@pytest.mark.filterwarnings("error")
def test_a_calibrated_classifier_keeps_its_class_weights(rare):
    learner = cd.TLearner(CalibratedClassifierCV(BALANCED, cv=2)).fit(rare)
    assert learner.models_[0].estimator.estimator.class_weight == "balanced"
    np.testing.assert_allclose(learner.predict(GRID).ite, 0.1, atol=0.02)


def test_resampling_is_refused(rare):
    class Oversampler(StandardScaler):
        def fit_resample(self, x, y):
            return x, y

    with pytest.raises(cd.InputError, match="Oversampler resamples"):
        cd.TLearner(make_pipeline(Oversampler(), LogisticRegression())).fit(rare)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    ("learner", "estimator"),
    [
        (cd.TLearner, scaled(LogisticRegression())),
        (cd.TLearner, StackingClassifier([("a", scaled(LogisticRegression()))], cv=2)),
        (cd.TLearner, VotingClassifier([("a", scaled(LogisticRegression())), ("b", "drop")])),
        (cd.TLearner, CalibratedClassifierCV(scaled(LogisticRegression()), cv=2)),
        (cd.SLearner, GridSearchCV(scaled(LogisticRegression()), {}, cv=2)),
        (cd.RLearner, scaled(StackingRegressor([("a", scaled(Ridge()))], cv=2))),
        (cd.RLearner, VotingRegressor([("a", scaled(Ridge())), ("b", LinearRegression())])),
        (cd.RLearner, TransformedTargetRegressor(scaled(Ridge()), transformer=StandardScaler())),
    ],
)
def test_weights_reach_every_kind_of_wrapper(weighted, learner, estimator, routing):
    with sklearn.config_context(enable_metadata_routing=routing):
        estimates = learner(estimator, random_state=0).fit(weighted).predict(GRID)
    np.testing.assert_allclose(estimates.ite, 0.4, atol=0.05)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("scoring", [None, "neg_mean_squared_error"])
def test_a_search_scores_with_the_weights(weighted, scoring, routing):
    constants = {"dummyregressor__constant": [0.25, 0.4]}
    search = GridSearchCV(scaled(DummyRegressor(strategy="constant")), constants, scoring=scoring)
    with sklearn.config_context(enable_metadata_routing=routing):
        estimates = cd.DRLearner(search).fit(weighted).predict(GRID)
    assert estimates.ite.tolist() == [0.4, 0.4]


def test_a_member_without_weights_is_named(weighted):
    vote = VotingRegressor([("a", Ridge()), ("b", scaled(KNeighborsRegressor()))])
    with pytest.raises(cd.InputError, match="KNeighborsRegressor does not take"):
        cd.RLearner(vote).fit(weighted)


@pytest.mark.parametrize(
    "estimator",
    [
        TransformedTargetRegressor(Ridge(), func=np.log1p, inverse_func=np.expm1),
        scaled(HistGradientBoostingRegressor(loss="absolute_error", max_iter=3)),
    ],
)
def test_a_regressor_that_aims_elsewhere_still_gives_means(estimator):
    study = cd.datasets.simulate("spend", 3000, n_covariates=5).study()
    with pytest.warns(cd.StatisticalWarning, match="does not estimate a mean"):
        estimates = cd.TLearner(estimator).fit(study).predict(study)
    treated = study.arm == 1
    assert estimates.mean_treated[treated].mean() == pytest.approx(study.y[treated].mean())


def test_the_estimator_must_suit_the_outcome(rare):
    with pytest.raises(cd.InputError, match="classifier.*predict_proba; found Ridge"):
        cd.TLearner(Ridge()).fit(rare)
    with pytest.raises(cd.InputError, match="amount.*regressor"):
        cd.SLearner(scaled(LogisticRegression())).fit(cd.datasets.simulate("counts", 200).study())


def test_trees_copied_from_scikit_learn_s_private_fields_predict_as_it_does(rng):
    x = rng.normal(size=(500, 3))
    model = HistGradientBoostingRegressor(max_iter=7).fit(x, 3 + x[:, 0] * (x[:, 1] > 0))
    np.testing.assert_allclose(BoostedTrees.from_sklearn(model, 7).predict(x), model.predict(x))
