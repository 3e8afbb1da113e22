import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from xgboost import XGBClassifier

import causaldecide as cd

BOTH = pytest.mark.parametrize("learner", [cd.SLearner, cd.TLearner])
ONE_AND_ZERO = pd.DataFrame({"x": [1, 0]})


@BOTH
def test_estimates_and_errors_equal_statsmodels_by_hand(learner):
    sim = cd.datasets.simulate("smooth", 2000, n_covariates=5)
    x, table = (
        sm.add_constant(sim.data[sim.covariates]),
        learner().fit(sim.study()).predict(sim.data),
    )
    treated, control = (
        sm.Logit(sim.data["outcome"][rows], x[rows]).fit(disp=0).get_prediction(x)
        for rows in (sim.data["treated"] == 1, sim.data["treated"] == 0)
    )
    np.testing.assert_allclose(table["ite"], treated.predicted - control.predicted, atol=1e-8)
    np.testing.assert_allclose(table["ite_se"], np.hypot(treated.se, control.se), atol=1e-8)
    np.testing.assert_allclose(table[["p11_low", "p11_high"]], treated.conf_int(), atol=1e-8)
    np.testing.assert_allclose(table["ite_p11_cov"], treated.se**2, atol=1e-8)


def test_clustered_errors_agree_with_statsmodels():
    sim = cd.datasets.simulate("clustered", 6000, n_covariates=5)
    rows = sim.data.query("treated == 1")
    direct = sm.Logit(rows["outcome"], sm.add_constant(rows[sim.covariates])).fit(
        disp=0, cov_type="cluster", cov_kwds={"groups": rows["cluster"]}
    )
    ours = cd.TLearner().fit(sim.study()).results_["treated"]
    np.testing.assert_allclose(ours.bse, direct.bse, rtol=0.1)
    assert "sandwich" in str(ours.summary())


def test_without_interactions_the_effect_keeps_one_sign(case_d, make_study):
    table = cd.SLearner(interactions=False).fit(make_study(case_d(50))).predict(ONE_AND_ZERO)
    assert (table["ite"] > 0).all()


@BOTH
@pytest.mark.parametrize(
    "estimator",
    [
        LogisticRegression(),
        make_pipeline(StandardScaler(), LogisticRegression()),
        XGBClassifier(n_estimators=40, n_jobs=1),
    ],
)
def test_any_classifier_serves(learner, estimator, case_d, make_study, rng):
    study = make_study(case_d(50).assign(weight=rng.uniform(0.9, 1.1, 2000)), weights="weight")
    table = learner(estimator).fit(study).predict(ONE_AND_ZERO)
    assert table["ite"].tolist() == pytest.approx([0.6, -0.2], abs=0.02)


def test_a_pipeline_can_pick_columns_by_name(case_d, make_study):
    frame = case_d(50).assign(x=lambda d: d["x"].map({1: "Town", 0: "Farm"}))
    model = make_pipeline(make_column_transformer((OneHotEncoder(), ["x"])), LogisticRegression())
    table = cd.TLearner(model).fit(make_study(frame)).predict(pd.DataFrame({"x": ["town", "Farm"]}))
    assert table["ite"].tolist() == pytest.approx([0.6, -0.2], abs=0.02)


def test_a_classifier_without_weights_is_refused_by_name(case_d, make_study):
    with pytest.raises(cd.InputError, match="KNeighborsClassifier"):
        cd.TLearner(KNeighborsClassifier()).fit(make_study(case_d().assign(v=1), weights="v"))


@BOTH
@settings(max_examples=25)
@given(st.integers(0, 10**6), st.sampled_from([1, 4, 90]), st.sampled_from([1e-7, 1, 1e9]))
def test_separated_collinear_and_wide_data_give_finite_wide_intervals(
    make_study, learner, seed, width, scale
):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(60, width))
    frame = pd.DataFrame(scale * x).add_prefix("x").assign(twin=lambda d: 2 * d["x0"] + 5 * scale)
    study = make_study(frame.assign(w=np.arange(60) % 2, y=x[:, 0] > 0), accept="leak")
    table = learner().fit(study).predict(frame)
    assert np.isfinite(table.select_dtypes("number")).all(axis=None)
    assert (table["p11_high"] - table["p11_low"]).median() > 0.1
