"""Recalibration for several arms and amounts."""

import numpy as np
import pandas as pd
import pytest

import causaldecide as cd


def distorted(world):
    """The truth with the first arm's effect cut to a third, and any other's doubled."""
    sim = cd.datasets.simulate(world, 20_000, n_covariates=5)
    study, truth = sim.study(), sim.truth
    factor = np.where(truth["arm"] == study.labels[1], 1 / 3, 2) if "arm" in truth else 1 / 3
    table = truth.filter(["arm", "ite", "p11", "mean_treated"]).assign(ite=truth.ite * factor)
    return study, truth, table, cd.outcome_scores(study, method="paper")


@pytest.mark.filterwarnings("ignore:In .* rows of")
@pytest.mark.parametrize("world", ["offers", "counts"])
def test_each_arm_s_distortion_is_undone(world):
    study, truth, table, scores = distorted(world)
    fitted = cd.Recalibration.fit(study, table, scores=scores)
    for mended in (
        cd.recalibrate(study, table, scheme="kfold", scores=scores),
        fitted.apply(table),
    ):
        assert mended.index.equals(truth.index)
        before, after = (np.abs(t.ite - truth.ite).mean() for t in (table, mended))
        assert after < before / 3
        control = mended[study.family.treated] - mended.ite
        by_row = control.groupby(level=0)
        assert (by_row.max() - by_row.min()).max() < 1e-12


@pytest.mark.filterwarnings("ignore:In .* rows of")
def test_lines_may_come_in_any_order_or_be_absent():
    study, _, table, scores = distorted("offers")
    fitted, few = cd.Recalibration.fit(study, table, scores=scores), table[:30]
    assert list(fitted.ite_slope) == study.labels[1:]
    whole, order = fitted.apply(few), np.random.default_rng(0).permutation(30)
    pd.testing.assert_frame_equal(fitted.apply(few.iloc[order]), whole.iloc[order])
    np.testing.assert_allclose(fitted.apply(few[1:]).ite, whole.ite[1:])
    with pytest.raises(cd.InputError, match="not of the kind"):
        fitted.apply(few.rename(columns={"p11": "mean_treated"}))


def test_the_result_can_be_evaluated():
    sim = cd.datasets.simulate("offers_spend", 4000, n_covariates=5)
    study = sim.study()
    mended = cd.recalibrate(study, cd.cross_predict(cd.TLearner(), study, scheme="sequential"))
    assert mended.groupby("fold").ite.count().tolist()[:3] == [0, 0, 800 * (study.n_arms - 1)]
    assert not mended.columns.str.endswith("_se").any()
    assert len(cd.evaluate(study, mended, sim.costs).summary())


def test_the_verdict_on_an_analysis_s_recalibrated_table_is_about_the_recalibrated_list():
    sim = cd.datasets.simulate("smooth", 4000, n_covariates=5)
    study = sim.study()
    analysis = cd.analyze(study, sim.costs, learner=cd.TLearner(), compare=[], folds=3)
    timid, scores = analysis.held_out["TLearner"].copy(), analysis.evaluation.scores
    timid[["ite", "ite_final"]] /= 5
    mended = cd.recalibrate(study, timid, scheme="kfold", scores=scores)
    verdict = cd.evaluate(study, mended, sim.costs, scores=scores).verdict()
    assert verdict.share == pytest.approx(cd.decide(mended, sim.costs)["treat"].mean())
