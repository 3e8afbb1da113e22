import numpy as np
import pandas as pd
import pytest

import causaldecide as cd
from causaldecide import bridge
from causaldecide.bridge.adopted import AdoptedForest
from causaldecide.learners.forest.user_forest import forest_estimates

COUNTING = cd.CostBenefit(b11=1, b10=1)
SIM = cd.datasets.simulate("smooth", 1200, n_covariates=5)


@pytest.fixture(scope="module")
def run_r():
    """Evaluate R code, with the columns of a numeric frame in ``d`` and ``forest`` as given."""
    bridge.backend()
    from rpy2 import rinterface as r

    def run(code, frame=SIM.data, forest=r.NULL):
        scope = r.baseenv["new.env"]()
        columns = {k: r.FloatSexpVector(v.astype(float).tolist()) for k, v in frame.items()}
        scope["d"], scope["forest"] = r.baseenv["data.frame"](**columns), forest
        return r.baseenv["eval"](r.parse(code), scope)

    return run


@pytest.fixture(scope="module")
def grow(run_r):
    def fit(frame=SIM.data, x="d[1:5]", y="d$outcome", w="d$treated", options="seed = 1"):
        return run_r(f"grf::causal_forest({x}, {y}, {w}, num.trees = 60, {options})", frame)

    return fit


@pytest.fixture(scope="module")
def forest(grow):
    return grow()


def test_own_rows_get_out_of_bag_effects(forest, run_r):
    expected = list(run_r("predict(forest)$predictions", forest=forest))
    labelled = SIM.data[["x2"]].set_axis(SIM.data.index + 7)
    for data in (None, SIM.data, labelled):
        decisions = cd.decide(forest, COUNTING, data=data)
        np.testing.assert_allclose(decisions["ecp"], expected, atol=1e-12)
        assert "out-of-bag" in decisions.attrs["notes"][0]
    assert decisions.index.equals(labelled.index)


def test_own_outcome_does_not_enter_p11(forest):
    p11, treated = forest_estimates(forest)["p11"], SIM.data["treated"] == 1
    assert np.corrcoef(p11, SIM.truth["p11"])[0, 1] > 0.6
    noise = SIM.data["outcome"] - SIM.truth["p11"]
    assert abs(np.corrcoef(p11[treated], noise[treated])[0, 1]) < 0.12


def test_new_rows_are_read_by_name(forest, run_r):
    new = cd.datasets.simulate("smooth", 1200, n_covariates=5, random_state=1).data
    expected = list(run_r("predict(forest, d[1:5])$predictions", new, forest))
    np.testing.assert_allclose(cd.decide(forest, COUNTING, data=new.iloc[:, ::-1])["ecp"], expected)
    with pytest.raises(cd.InputError, match="lack 'x3'"):
        cd.decide(forest, COUNTING, data=new.drop(columns="x3"))
    with pytest.raises(cd.InputError, match="'x1' lies outside the range"):
        cd.decide(forest, COUNTING, data=new.assign(x1=50 + 10 * new["x1"]))


def test_unnamed_columns_are_never_guessed(grow):
    unnamed = grow(x="unname(as.matrix(d[1:5]))")
    assert "out-of-bag" in cd.decide(unnamed, COUNTING, data=SIM.data).attrs["notes"][0]
    with pytest.raises(cd.InputError, match="no column names"):
        cd.decide(unnamed, COUNTING, data=SIM.data[::-1])
    assert len(cd.decide(unnamed, COUNTING, data=pd.DataFrame(np.zeros((3, 5))))) == 3


def test_a_held_out_outcome_cannot_reach_its_own_estimate(grow, monkeypatch):
    fold = np.arange(1200) % 5
    monkeypatch.setattr("causaldecide.learners.forest.user_forest.make_folds", lambda *_: fold)
    flipped = SIM.data.assign(outcome=SIM.data["outcome"] ^ (fold == 3))
    first, second = (
        forest_estimates(
            grow(frame, options="W.hat = 0.5, seed = 1"),
            study=cd.Study(frame, **SIM.study().settings()),
        )[["ite", "p11"]]
        for frame in (SIM.data, flipped)
    )
    pd.testing.assert_frame_equal(first[fold <= 3], second[fold <= 3])
    assert not first[fold == 4].equals(second[fold == 4])


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        (np.arange(600), "regrown"),
        (np.arange(600)[::-1], "regrown"),
        (np.arange(1200), "regrown"),
        (np.arange(550, 1200), "regrown"),
        (np.arange(600, 1200), "judged as is"),
    ],
)
def test_any_shared_rows_lead_to_regrowing(grow, rows, words):
    study = cd.Study(SIM.data.iloc[rows].reset_index(drop=True), **SIM.study().settings())
    (note,) = cd.evaluate(study, grow(SIM.data[:600]), SIM.costs, method="paper", draws=100).notes
    assert words in note


def test_shared_rows_are_found_among_few_kinds_of_row(grow):
    coarse = SIM.data.assign(**{name: SIM.data[name] > 0 for name in SIM.covariates})
    study = cd.Study(coarse[:99:-1].reset_index(drop=True), **SIM.study().settings())
    assert "regrown" in forest_estimates(grow(coarse), study=study).attrs["made"][0]


def test_the_forests_settings_are_read(grow, forest):
    options = "min.node.size = 17, honesty = FALSE, sample.fraction = 0.3, seed = 4.5"
    settings = AdoptedForest.of(grow(options=options)).settings
    expected = {"min_node_size": 17, "honesty": False, "sample_fraction": 0.3, "num_trees": 60}
    assert expected.items() <= settings.items()
    assert AdoptedForest.of(forest).settings["honesty"] is True


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"w": "2 * d$treated"}, "W must hold 0 and 1"),
        ({"y": "1 + d$outcome"}, "Y must hold 0 and 1"),
        ({"y": "d$x1"}, "another outcome"),
        ({"y": "1 - d$outcome"}, "another outcome"),
        ({"w": "1 - d$treated"}, "arms swapped"),
        ({"options": "clusters = rep(1:120, 10), seed = 1"}, "cluster="),
    ],
)
def test_a_forest_that_does_not_fit_the_study_is_refused(grow, change, words):
    with pytest.raises(cd.InputError, match=words):
        cd.evaluate(SIM.study(), grow(**change), SIM.costs)


def test_an_amount_gets_means_in_place_of_probabilities(grow, run_r):
    forest = grow(y="10 * d$x1 + d$treated")
    table = forest_estimates(forest)
    np.testing.assert_allclose(table["ite"], list(run_r("predict(forest)[, 1]", forest=forest)))
    assert np.corrcoef(table["mean_treated"], SIM.data["x1"])[0, 1] > 0.9


def test_the_arms_of_a_multi_arm_forest_are_matched_by_label(run_r):
    arm = np.random.default_rng(0).integers(3, size=1200)
    frame = SIM.data.assign(arm=arm, y=SIM.data["x1"] + np.take([0, 5, -5], arm))
    study = cd.Study(frame, outcome="y", treatment="arm", control=0, covariates=SIM.covariates)
    code = "grf::multi_arm_causal_forest(d[1:5], d$y, factor(d$arm, {}), num.trees = 60, seed = 1)"
    forest = run_r(code.format("c(0, 2, 1)"), frame)
    out_of_bag = forest_estimates(forest)
    direct = list(run_r("t(predict(forest)$predictions[, , 1])", forest=forest))
    np.testing.assert_allclose(out_of_bag["ite"], direct)
    judged = forest_estimates(forest, study=study)
    assert judged.groupby("arm")["ite"].mean().round().to_dict() == {1: 5, 2: -5}
    costs = cd.CostBenefit.campaign(value=1, contact=1)
    assert cd.evaluate(study, forest, costs, draws=100).policy()["estimate"].max() > 0.99
    with pytest.raises(cd.InputError, match="control as its first level"):
        cd.evaluate(study, run_r(code.format("c(1, 2, 0)"), frame), costs)


def test_other_r_objects_are_refused(run_r):
    with pytest.raises(cd.InputError, match="found 'lm'"):
        cd.decide(run_r("lm(outcome ~ x1, d)"), COUNTING)
