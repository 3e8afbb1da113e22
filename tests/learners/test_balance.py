"""Learners where the arm depends on more than the covariates, and where an amount is unusual."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax

import causaldecide as cd
from causaldecide.nuisance.scores import Scores

N = 3000


def draw_arms(rng, chances):
    return (chances.cumsum(axis=0) < rng.random(chances.shape[1])).sum(axis=0)


def make(frame, **options):
    return cd.Study(frame, outcome="y", treatment="w", control=0, covariates=["x"], **options)


def effects(learner, frame):
    """With axes (treated arm, row), from a frame that has only the covariate."""
    table = learner.predict(frame[["x"]])
    arms = table.groupby("arm", observed=True) if "arm" in table else [(1, table)]
    return np.array([lines["ite"] for _, lines in arms])


@pytest.fixture(scope="module")
def confounded():
    """``z`` follows ``x``, and ``site`` does not. Both move the arm, the outcome and the effect."""
    rng = np.random.default_rng(1)
    x, site = rng.choice([-1.0, 1.0], N), rng.choice([-1, 1], N)
    z = 0.5 * x + rng.uniform(-1, 1, N)
    w = rng.random(N) < expit(z + 0.6 * site)
    y = 2 * z + site + w * (1 + z + 0.5 * site) + rng.normal(0, 0.3, N)
    frame = pd.DataFrame({"x": x, "z": z, "site": np.where(site > 0, "n", "s"), "w": w * 1, "y": y})
    return make(frame, adjust_for=["z", "site"]), 1 + 0.5 * x


@pytest.fixture(scope="module")
def added_late():
    """Arm 2 exists only in the second phase, when the outcome is higher. Nothing has an effect."""
    rng = np.random.default_rng(2)
    late = rng.random(N) < 0.5
    chances = softmax([np.zeros(N), np.zeros(N), np.where(late, 0, -np.inf)], axis=0)
    frame = pd.DataFrame({"x": rng.choice([-1.0, 1.0], N), "phase": 1 + late})
    y = 2 * late + rng.normal(0, 0.3, N)
    return frame.assign(w=draw_arms(rng, chances), y=y, a=chances[1], b=chances[2])


def test_every_learner_is_free_of_what_it_must_adjust_for(name, build, confounded):
    study, truth = confounded
    error = effects(build(name).fit(study), study.data)[0] - truth
    # Ignoring the two columns is off by 1.6, and BART keeps a third of the rows.
    assert np.abs(error).max() < 0.45


def test_every_learner_compares_a_late_arm_with_late_rows(name, build, added_late):
    study = make(added_late, propensity={1: "a", 2: "b"}, strata="phase")
    # Against all control rows, the late arm would gain 1.
    assert np.abs(effects(build(name).fit(study), added_late)).max() < 0.25


@pytest.mark.parametrize(
    "design",
    [
        {"propensity": {1: "a", 2: "b"}},
        {"propensity": "randomized", "strata": "phase"},
        {"strata": "phase"},
        {"adjust_for": "phase"},
        {"propensity": "randomized", "adjust_for": "phase"},
    ],
)
def test_a_late_arm_is_seen_however_it_is_declared(added_late, design):
    learner = cd.TLearner().fit(make(added_late, **design))
    assert np.abs(effects(learner, added_late)).max() < 0.2
    assert learner.predict(added_late)["mean_control"].mean() == pytest.approx(1, abs=0.1)


def test_scores_see_the_adjusted_columns(confounded):
    study, truth = confounded
    scores = cd.outcome_scores(study)
    assert (study.y - np.choose(study.arm, [scores.expected_0, scores.expected_1])).std() < 0.35
    assert (scores.score_1 - scores.score_0).mean() == pytest.approx(truth.mean(), abs=0.06)


def test_adjusted_estimates_hold_in_folds_and_after_saving(confounded, tmp_path):
    study, truth = confounded
    held_out = cd.cross_predict(cd.DRLearner(), study, scheme="kfold")["ite"]
    assert np.abs(held_out - truth).max() < 0.2
    costs = cd.CostBenefit.campaign(value=1, contact=1)
    cd.analyze(study, costs, learner=cd.XLearner()).export(tmp_path / "model")
    learner = cd.load(tmp_path / "model")
    assert np.abs(effects(learner, study.data) - truth).max() < 0.2


@pytest.mark.parametrize("form", [lambda x: expit(x), lambda x: np.where(x > 0.3, 0.7, 0.2)])
def test_declared_chances_that_follow_the_covariates_change_nothing(rng, form):
    chance = form(x := rng.normal(size=N))
    frame = pd.DataFrame({"x": x, "e": chance, "w": rng.random(N) < chance, "y": rng.normal(x)})
    frame["w"] *= 1
    declared, plain = (cd.TLearner().fit(make(frame, propensity=e)) for e in ("e", None))
    assert np.array_equal(effects(declared, frame), effects(plain, frame))


@pytest.fixture(scope="module")
def spend():
    rng = np.random.default_rng(3)
    x, w = rng.normal(size=N), rng.integers(3, size=N)
    buys = rng.random(N) < expit(-1.5 + 0.5 * x + (w > 0) * (0.3 + 0.7 * x * (3 - 2 * w)))
    return pd.DataFrame({"x": x, "w": w, "y": buys * 100 * rng.lognormal(0, 0.3, N)})


@pytest.mark.parametrize("values", [[-0.01], [1e4], [-1e6], [-30] * 90])
@pytest.mark.parametrize("learner", [cd.SLearner(), cd.TLearner(), cd.RLearner(random_state=1)])
def test_refunds_and_a_giant_order_leave_about_the_same_list(spend, learner, values):
    changed = spend.copy()
    changed.loc[spend.index[spend["y"] == 0][: len(values)], "y"] = values
    before, after = (
        np.vstack([np.full(N, 3), effects(learner.fit(make(frame)), spend)]).argmax(axis=0)
        for frame in (spend, changed)
    )
    assert (before == after).mean() > 0.93


def test_refunds_stay_in_the_means_of_a_poisson_regression(spend):
    refunded = spend.assign(y=spend["y"].mask((spend.index % 8 == 0) & (spend["w"] == 1), -80))
    learner = cd.TLearner().fit(make(refunded))
    rows = refunded[refunded["w"] == 1]
    assert learner.regressions_.link == "log"
    fitted = learner.predict(rows).query("arm == 1")["mean_treated"]
    assert fitted.mean() == pytest.approx(rows["y"].mean(), rel=1e-4)


def test_another_column_gets_the_default_model(spend):
    other = 5 * spend["x"].to_numpy() + (spend["w"] == 2).to_numpy()
    study = make(spend.assign(other=other))
    means = Scores.cross_fitted(study).of_column(study, "other", slice(None), 0).expected
    assert np.abs(means - 5 * spend["x"].to_numpy() - [[0], [0], [1]]).mean() < 0.05
