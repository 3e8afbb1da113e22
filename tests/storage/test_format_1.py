"""The files in format-1/ were written by d9cad59, with the estimates and summaries that it gave."""

import os
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import causaldecide as cd

pytestmark = [
    pytest.mark.filterwarnings("ignore::causaldecide.StatisticalWarning"),
    pytest.mark.filterwarnings("ignore:The estimator in .* was saved with"),
]
HERE = Path(__file__).parent / "format-1"
ESTIMATES, SUMMARIES = (pd.read_csv(HERE / f"{name}.csv") for name in ("estimates", "summaries"))


def saved(table, name):
    return table[table["file"] == name].drop(columns="file").dropna(axis=1).reset_index(drop=True)


def check_estimates(analysis, name):
    expected = saved(ESTIMATES, name)
    # The first rows of every_option include arms that its study leaves out.
    rows = analysis.study.data.loc[:11]
    estimates = analysis.learner.predict(rows)[expected.columns]
    assert len(rows) > 8
    np.testing.assert_allclose(estimates, expected.loc[rows.index], rtol=1e-9, atol=1e-10)


@pytest.mark.parametrize("name", ESTIMATES["file"].unique())
def test_every_learner_gives_the_same_estimates_and_intervals(name, tmp_path):
    if name in ("bart", "bayesian_causal_forest"):
        "CI" in os.environ or pytest.importorskip("stochtree")
    analysis = cd.load(HERE / f"{name}.cdz")
    check_estimates(analysis, name)
    expected = saved(SUMMARIES, name)
    # Unequal weights now widen the intervals on profit, which were too narrow.
    same = ["estimate"] if analysis.study.weights else expected.columns
    assert_frame_equal(analysis.summary()[same], expected[same], rtol=1e-6, atol=1e-9)
    analysis.save(tmp_path / "again.cdz")
    check_estimates(cd.load(tmp_path / "again.cdz"), name)


def test_a_list_under_a_budget_is_the_same():
    analysis, expected = cd.load(HERE / "budget.cdz"), pd.read_csv(HERE / "budget.csv")
    decisions = analysis.decide(analysis.study.data.head(30), "target", budget=40)
    assert isinstance(analysis.learner, cd.CausalForest) and 0 < expected["treat"].sum() < 30
    assert_frame_equal(decisions[expected.columns], expected, rtol=1e-9)


@pytest.mark.parametrize("name", ["causal_forest", "stack"])
def test_an_old_forest_can_do_all_that_a_new_one_can(name, tmp_path):
    analysis = cd.load(HERE / f"{name}.cdz")
    forest, rows = getattr(analysis.learner, "forest_", analysis.learner), analysis.study.data
    effect = forest.average_effect().iloc[0]
    assert (
        effect["conf_low"]
        < rows.groupby("treated")["outcome"].mean().diff()[1]
        < effect["conf_high"]
    )
    assert len(forest.calibration_test()) == 2 and len(forest.native()) == 2
    assert forest.variable_importance()["importance"].sum() == pytest.approx(1)
    expected = analysis.decide(rows, "target")
    for other in (
        cd.load(analysis.export(tmp_path / "m.cdm", allow_study_values=True)),
        pickle.loads(pickle.dumps(analysis)),
    ):
        assert_frame_equal(other.decide(rows, "target"), expected)
    refitted = analysis.learner.fit(analysis.study).predict(rows)
    assert not np.allclose(refitted["ite"], expected["ite"])


def test_every_option_and_column_is_kept(tmp_path):
    analysis = cd.load(HERE / "every_option.cdz")
    given = analysis.settings
    assert (given.unit, given.revenue, given.capacity, given.budget) == ("home", "money", 30, 200)
    assert "email" in analysis.study.data and "email" in analysis.test.data
    assert analysis.study.labels == ["none", "mail"] and analysis.study.known_propensity == 0.5
    assert "mail" in analysis.report(tmp_path / "report.html").read_text()
