"""The anchor and the forests on studies that could mislead them, and where nothing can be written.

``benchmarks/awkward_studies.py`` repeats these cases many times.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import causaldecide as cd


def study(x, arm, y, more=None, **roles):
    frame = pd.DataFrame({"a": x[0], "b": x[1], "arm": arm, "y": y} | (more or {}))
    roles = {"outcome": "y", "treatment": "arm", "control": 0, "propensity": "randomized"} | roles
    return cd.Study(frame, covariates=["a", "b"], **roles)


def anchor():
    return cd.Anchor(effort="light", random_state=1, n_jobs=1)


def means(learner, fitted_to):
    return learner.fit(fitted_to)._means(fitted_to.x, 0.95)


@pytest.fixture
def spend(rng):
    x, arm = rng.normal(size=(2, 4000)), rng.integers(2, size=4000)
    bought = rng.random(4000) < expit(-1.8 + 0.5 * x[0] + arm * (0.3 + 0.6 * x[1]))
    return x, arm, bought * 80 * rng.lognormal(-0.5, 1, 4000)


def test_one_refund_changes_no_estimate(spend):
    x, arm, y = spend
    refunded = np.where(np.arange(len(y)) == y.argmin(), -0.01, y)
    before, after = (means(anchor(), study(x, arm, outcome)) for outcome in (y, refunded))
    np.testing.assert_allclose(after.effect, before.effect)


def test_refunds_that_the_treatment_causes_come_off_its_effect(spend, rng):
    x, arm, y = spend
    refunds = 100.0 * ((y == 0) & (rng.random(len(y)) < 0.005 + 0.07 * arm))
    learner, net = anchor(), study(x, arm, y - refunds)
    change = means(learner, net).effect[0] - means(anchor(), study(x, arm, y)).effect[0]
    assert change.mean() == pytest.approx(
        refunds[arm == 0].mean() - refunds[arm == 1].mean(), rel=0.2
    )
    assert change.std() < 3
    base, parts = learner.model_.contributions(net.x[:50])
    assert base[:, None] + parts.sum(axis=1) == pytest.approx(
        learner.model_.predict(net.x[:50]).matrix
    )


def test_a_measurement_that_is_seldom_negative_may_have_a_negative_mean(rng):
    x, arm = rng.normal(size=(2, 2000)), rng.integers(2, size=2000)
    truth = 2 + x[0] + 0.5 * arm
    fitted = study(x, arm, rng.normal(truth, 0.2))
    estimate = means(anchor(), fitted).matrix[arm, np.arange(2000)]
    assert fitted.family.link == "log"
    assert np.abs(estimate - truth)[(truth > -0.6) & (truth < -0.1)].mean() < 0.15


@pytest.mark.filterwarnings("ignore:Row 0 has")
@pytest.mark.parametrize("share_buying", [0.25, 1])
def test_a_giant_order_leaves_the_list_but_counts_in_the_average(rng, share_buying):
    x, arm = rng.normal(size=(2, 3000)), rng.integers(3, size=3000)
    baskets = rng.normal(100 + 20 * x[1] * np.array([0, 1, -1])[arm], 20).clip(1)
    y = (rng.random(3000) < share_buying) * baskets
    learner, best = cd.CausalForest(effort="light", random_state=1, n_jobs=1), []
    for order in (y[0], -1e6, 1e6):
        best.append(means(learner, study(x, arm, np.r_[order, y[1:]])).effect.argmax(axis=0))
    assert np.mean(np.array(best[1:]) == best[0], axis=1).min() > 0.9
    assert learner.average_effect()["estimate"].abs().max() > 500


LEARNERS = {
    "Anchor": anchor,
    "CausalForest": lambda: cd.CausalForest(effort="light", random_state=1, n_jobs=1),
    "grf": lambda: cd.CausalForest(preset="grf", num_trees=60, random_state=1, n_jobs=1),
    "Stack": lambda: cd.Stack(cd.CausalForest(effort="light"), random_state=1, n_jobs=1),
}


def check_no_effect(learner, null, tolerance):
    """In the estimates, and in every summary that the learner has."""
    assert np.abs(means(learner, null).effect.mean(axis=1)).max() < tolerance
    assert learner.decided_by in ("anchor", "forests")
    if isinstance(learner, cd.CausalForest):
        for table in learner.average_effect(), learner.best_linear_projection([]):
            assert len(table) == null.n_arms - 1
            assert table["estimate"].abs().max() < tolerance
        assert len(learner.calibration_test()) == 2 * (null.n_arms - 1)
        assert set(learner.variable_importance()["covariate"]) == {"a", "b"}


@pytest.mark.parametrize("name", LEARNERS)
def test_an_arm_added_late_is_not_credited_with_the_drift(rng, name):
    x, phase = rng.normal(size=(2, 3000)), rng.integers(2, size=3000)
    more = {"phase": phase, "p1": 1 / (2 + phase), "p2": phase / 3}
    y, roles = rng.random(3000) < 0.1 + 0.4 * phase, {"propensity": {1: "p1", 2: "p2"}}
    late = study(x, rng.integers(2 + phase), y, more, strata="phase", **roles)
    check_no_effect(learner := LEARNERS[name](), late, 0.08)
    if name == "Anchor":
        assert learner.variable_importance().sum() == pytest.approx(1)
    elif name != "Stack":
        with pytest.raises(cd.InputError, match=r"for_arm\(1\)"):
            learner.native()
        assert set(learner.for_arm(2).native()) == {"causal_forest", "regression_forest"}


@pytest.mark.parametrize("name", LEARNERS)
def test_a_column_to_adjust_for_leaves_no_false_effect(rng, name):
    *x, z, noise = rng.normal(size=(4, 2000))
    arm = 1 * (rng.random(2000) < expit(z))
    confounded = study(x, arm, z + noise, {"z": z}, adjust_for="z", propensity=None)
    assert np.diff(confounded.data.groupby("arm")["y"].mean()) > 0.7
    check_no_effect(learner := LEARNERS[name](), confounded, 0.2)
    assert len(learner.predict(confounded.data[["a", "b"]])) == 2000


def test_adjusting_narrows_the_effect_and_keeps_the_mean_and_its_doubt(rng):
    *x, apart, noise = rng.normal(size=(4, 2000))
    z, arm = x[0] + apart, rng.integers(2, size=2000)
    adjusted, plain = (
        means(anchor(), study(x, arm, 3 * z + arm * x[1] + noise, {"z": z}, adjust_for=column))
        for column in ("z", None)
    )
    assert adjusted.effect_se.mean() < 0.6 * plain.effect_se.mean()
    assert np.std(adjusted.effect[0] - x[1]) < 0.15
    assert np.std(adjusted.control - 3 * x[0]) < 0.4
    # The mean of 2,000 rows with this much of z in them can be known no better.
    assert adjusted.treated_se.mean() > 3 / np.sqrt(2000) * np.sqrt(2)


def test_a_tiny_arm_alone_gets_a_wide_interval(rng):
    arm = np.repeat([0, 1, 2], [1500, 1500, 12])
    y = (rng.random(len(arm)) < 0.1) & (arm < 2)
    large, tiny = means(anchor(), study(rng.normal(size=(2, len(arm))), arm, y)).effect_se
    assert tiny.min() > np.sqrt(0.1 * 0.9 / 12) * 0.9
    assert large.mean() < 0.025


def test_a_model_holds_no_row_s_value(rng):
    x, arm = rng.lognormal(0, 1.5, size=(2, 1000)), rng.integers(2, size=1000)
    y = (rng.random(1000) < 0.3) * rng.lognormal(3, 1, 1000)
    model = anchor().fit(study(x, arm, y)).model_
    ordered, edges = np.sort(x[0]), model.bins.upper[model.bins.of(0)]
    assert np.bincount(model.bins.locate(x.T)[0]).min() >= 5
    assert not np.isin(edges, [*ordered, *(ordered[1:] + ordered[:-1]) / 2]).any()
    assert not np.isin([model.size.link.highest, model.size.link.highest / 2], y).any()


def test_a_model_loads_and_predicts_where_no_cache_can_be_written(tmp_path):
    """A file stands in each place where a cache would go, which stops even the superuser."""
    sim = cd.datasets.simulate("step", 400, n_covariates=5)
    analysis = cd.analyze(sim.study(), sim.costs, learner=anchor(), compare=[])
    analysis.export(tmp_path / "model.cdm")
    sim.data.to_csv(tmp_path / "rows.csv")
    package = tmp_path / "causaldecide"
    shutil.copytree(Path(cd.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    for folder in {file.parent for file in package.rglob("*.py")}:
        (folder / "__pycache__").touch()
    script = """
import pandas as pd, causaldecide as cd
import causaldecide.learners.anchor.chain, causaldecide.learners.forest.kernels
print(cd.__file__, cd.load("model.cdm").decide(pd.read_csv("rows.csv"))["ecp"].sum())"""
    places = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], os.devnull)
    done = subprocess.run(
        [sys.executable, "-c", script],
        cwd=tmp_path,
        env=os.environ | places,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    place, total = done.stdout.split()
    assert Path(place).parent == package
    assert float(total) == pytest.approx(analysis.decide(sim.data)["ecp"].sum())
