"""Bad options, missing extras and very small studies."""

import subprocess
import sys

import numpy as np
import pytest

import causaldecide as cd


@pytest.fixture(scope="module")
def study():
    return cd.datasets.simulate("smooth", 200, n_covariates=5).study()


@pytest.mark.parametrize(
    ("kind", "option", "value"),
    [
        ("RLearner", "estimator", "boosting"),
        ("RLearner", "n_jobs", 0),
        ("DRLearner", "random_state", -1),
        ("XLearner", "outcome_model", "logit"),
        ("TransformedOutcome", "center", "no"),
        ("EffectProjection", "learner", "RLearner"),
        ("CausalTree", "criterion", "gini"),
        ("CausalTree", "max_leaves", 1),
        ("CausalBoosting", "learning_rate", 0),
        ("CausalBoosting", "min_node_size", 2.5),
        ("CausalMARS", "num_bags", 0),
        ("BART", "num_draws", 1),
        ("BayesianCausalForest", "num_effect_trees", 0),
        ("DragonNet", "hidden", ()),
        ("DragonNet", "propensity_head", None),
        ("ResidualNet", "penalty", -1),
    ],
)
def test_a_bad_option_is_named(build, study, kind, option, value):
    with pytest.raises(cd.InputError, match=option):
        build(kind, **{option: value}).fit(study)


@pytest.mark.parametrize(
    ("kind", "library"),
    [("BART", "stochtree"), ("BayesianCausalForest", "stochtree"), ("DragonNet", "torch")],
)
def test_a_missing_extra_gives_one_line(monkeypatch, study, kind, library):
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(cd.InputError, match=f"^{kind} needs the extra .*pip install {library}.*$"):
        getattr(cd, kind)().fit(study)


def test_no_extra_is_imported_before_a_fit():
    script = (
        "import sys, causaldecide as cd\n"
        "cd.BART(), cd.BayesianCausalForest(), cd.DragonNet(), cd.ResidualNet()\n"
        "assert not {'torch', 'stochtree'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("kind", ["BART", "BayesianCausalForest"])
def test_posterior_means_are_stochtree_s_own(build, study, kind):
    learner = build(kind, num_chains=1).fit(study)
    import stochtree

    x, chance = study.x, learner.chance_.predict(study.x).round(9)
    model = stochtree.BARTModel() if kind == "BART" else stochtree.BCFModel()
    model.from_json(learner.chains_[0])
    arms = []
    for w in (np.ones(len(x)), np.zeros(len(x))):
        inputs = (
            [np.column_stack([x, chance, w])] if kind == "BART" else [x, w - study.w.mean(), chance]
        )
        arms.append(model.predict(*inputs, terms="y_hat", scale="probability"))
    estimates = learner.predict(study)
    np.testing.assert_allclose(estimates.ite, (arms[0] - arms[1]).mean(axis=1), atol=1e-9)
    np.testing.assert_allclose(estimates.p11_se, arms[0].std(axis=1), atol=1e-9)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("events", [0, 1])
def test_eight_rows_give_finite_estimates_or_a_reason(name, build, case_q, make_study, events):
    data = case_q.assign(x=np.arange(8.0), y=case_q.y * events)
    try:
        estimates = build(name).fit(make_study(data)).predict(data)
    except cd.InputError as error:
        assert not events or "at least 20" in str(error)
    else:
        assert np.isfinite(estimates[["ite", "p11"]]).all(axis=None)
