"""The S- and T-learners' regressions for amounts and several arms, and their intervals."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import causaldecide as cd
from benchmarks.regressions import right_form

BOTH = pytest.mark.parametrize("learner", [cd.SLearner, cd.TLearner])


@pytest.mark.parametrize(
    ("world", "link", "family"),
    [("measurement", "identity", sm.families.Gaussian()), ("counts", "log", sm.families.Poisson())],
)
@BOTH
def test_amounts_agree_with_statsmodels_by_hand(learner, world, link, family):
    sim = cd.datasets.simulate(world, 4000, n_covariates=5)
    study, x = sim.study(), sm.add_constant(sim.data[sim.covariates])
    fitted = learner().fit(study)
    table = fitted.predict(sim.data)
    control, treated = (
        sm.GLM(study.y[rows], x[rows], family).fit(cov_type="HC0").get_prediction(x)
        for rows in (study.arm == 0, study.arm == 1)
    )
    assert fitted.regressions_.link == link
    np.testing.assert_allclose(table.ite, treated.predicted - control.predicted, atol=1e-6)
    ratio = table.ite_se / np.hypot(treated.se, control.se)
    assert ratio.min() > 0.999 and ratio.mean() < 1.1


@pytest.mark.parametrize("outcome", ["outcome", "amount"])
def test_the_results_show_the_errors_that_are_used(outcome):
    """This rests on private fields of statsmodels."""
    sim = cd.datasets.simulate("clustered", 2000, n_covariates=5)
    data = sim.data.assign(amount=sim.data.outcome + sim.data.cluster % 7)
    learner = cd.TLearner().fit(
        cd.Study(data, **sim.study().settings() | {"outcome": outcome, "outcome_type": None})
    )
    used = np.sqrt(np.diag(learner.regressions_.covariance))[:6]
    results = learner.results_["control"]
    np.testing.assert_allclose(results.bse, used)
    np.testing.assert_allclose(results.conf_int()[1], results.params + 1.959964 * used, atol=1e-6)


@pytest.mark.parametrize("trial", ["binary", "unequal variances", "overdispersed counts"])
def test_intervals_cover_neither_too_seldom_nor_too_often(trial):
    held = pd.DataFrame(right_form(trial, cd.TLearner(), seed) for seed in range(25)).mean()
    assert held.between(0.92, 0.985).all()


def test_several_arms_share_one_control_fit():
    study = cd.datasets.simulate("offers", 3000, n_covariates=5).study()
    learner = cd.TLearner().fit(study)
    table = learner.predict(study)
    assert list(learner.results_) == study.labels
    for arm, label in enumerate(study.labels[1:], 1):
        alone = cd.TLearner().fit(study.pair(arm)).predict(study).select_dtypes("float")
        np.testing.assert_allclose(table[table.arm == label][alone.columns], alone, atol=1e-10)


@BOTH
@pytest.mark.parametrize("link", ["identity", "log"])
def test_an_arm_without_buyers_is_not_certain(learner, link, make_study, rng):
    w = np.arange(400) % 2
    data = pd.DataFrame({"x": rng.normal(size=400), "w": w, "y": 0.0})
    data.loc[:15, "y"] = rng.lognormal(4, 1, 16) * (1 - w[:16])
    table = learner(link=link).fit(make_study(data)).predict(data)
    assert np.isfinite(table.select_dtypes("number")).all(axis=None)
    assert table.mean_treated_high.median() > data.y.mean() / 5


@BOTH
def test_an_amount_with_some_zeros_gets_the_log_link(learner, make_study, rng):
    x = rng.normal(size=600)
    y = (rng.random(600) < 0.9) * rng.lognormal(0.5 * x, 0.5)
    study = make_study(pd.DataFrame({"x": x, "w": np.arange(600) % 2, "y": y}))
    assert learner().fit(study).regressions_.link == "log"


def test_a_link_must_suit_the_outcome(case_d, make_study):
    with pytest.raises(cd.InputError, match="link='log' does not suit .* 'logit'"):
        cd.TLearner(link="log").fit(make_study(case_d()))
