"""Means must belong to the rows they are judged on, and must not have seen them."""

import io

import numpy as np
import pandas as pd
import pytest

import causaldecide as cd


@pytest.fixture(scope="module")
def sim():
    return cd.datasets.simulate("smooth", 800, n_covariates=5)


@pytest.fixture(scope="module")
def fitted(sim):
    return cd.TLearner().fit(sim.study())


@pytest.fixture(scope="module")
def held_out(sim):
    return cd.cross_predict(cd.TLearner(), sim.study())


def restudy(sim, frame, **changes):
    return cd.Study(frame, **sim.study().settings() | changes)


def judge(study, estimates, **options):
    return cd.evaluate(study, estimates, cd.CostBenefit(b11=1, b10=1), method="paper", **options)


@pytest.mark.parametrize(
    "disguise",
    [
        lambda table: table,
        lambda table: table.reset_index().merge(pd.DataFrame({"index": range(800)})),
        lambda table: pd.read_csv(io.StringIO(table.to_csv(index=False))),
    ],
)
def test_in_sample_estimates_are_refused(sim, fitted, disguise):
    with pytest.raises(cd.InputError, match="in-sample.*cross_predict"):
        judge(sim.study(), disguise(fitted.predict(sim.data[sim.covariates])))


def test_any_overlap_with_the_training_rows_is_refused(sim, fitted):
    fresh = cd.datasets.simulate("smooth", 700, n_covariates=5, random_state=1).data
    some = sim.data.sample(60, random_state=0)
    for frame in (some.reset_index(drop=True), pd.concat([fresh, some], ignore_index=True)):
        with pytest.raises(cd.InputError, match="in-sample"):
            judge(restudy(sim, frame), fitted.predict(frame))
    assert judge(restudy(sim, fresh), fitted.predict(fresh)).notes == []


def test_with_few_kinds_of_row_look_alikes_pass_but_training_rows_do_not(case_d, make_study):
    frame = case_d(40).sample(frac=1, random_state=0)
    train, test = (part.reset_index(drop=True) for part in (frame[:900], frame[900:]))
    fitted = cd.TLearner().fit(make_study(train))
    assert judge(make_study(test), fitted.predict(test)).n_rows == 700
    for seen in (train[:300], train.sample(frac=1, random_state=1, ignore_index=True)):
        with pytest.raises(cd.InputError, match="in-sample"):
            judge(make_study(seen), fitted.predict(seen))


def test_estimates_for_another_file_with_the_same_index_are_refused(sim, held_out):
    other = cd.datasets.simulate("smooth", 800, n_covariates=5, random_state=1).study()
    with pytest.raises(cd.InputError, match="other rows: in 800 of 800"):
        judge(other, held_out)
    with pytest.raises(cd.InputError, match="other rows"):
        cd.evaluate(other, sim.truth, sim.costs, scores=cd.outcome_scores(sim.study()))


def test_a_table_without_the_mark_is_said_to_be_unverified(sim, held_out):
    assert "not verified" in repr(judge(sim.study(), held_out[["ite", "p11"]]))
    assert "not verified" not in repr(judge(sim.study(), held_out))


def test_pooled_folds_are_flagged(sim):
    pooled = cd.cross_predict(cd.TLearner(), sim.study(), scheme="kfold")
    assert "too narrow" in judge(sim.study(), pooled).notes[0]


def test_rows_are_matched_by_index(sim, held_out):
    expected = judge(sim.study(), held_out).summary()
    pd.testing.assert_frame_equal(judge(sim.study(), held_out[::-1]).summary(), expected)
    with pytest.raises(cd.InputError, match="lacks 1 of the 800 rows"):
        judge(sim.study(), held_out[1:])


def test_duplicate_labels_never_multiply_rows(sim):
    study = restudy(sim, sim.data.set_axis(np.arange(800) // 4))
    estimates = cd.cross_predict(cd.TLearner(), study)
    assert judge(study, estimates).n_rows == 640
    with pytest.raises(cd.InputError, match="duplicate labels"):
        judge(study, estimates[::-1])


def test_folds_that_split_clusters_or_units_are_refused(sim, held_out):
    homes = sim.data.assign(home=np.arange(800) // 2)
    with pytest.raises(cd.InputError, match="folds split.*cluster='home'"):
        judge(restudy(sim, homes, cluster="home"), held_out)
    with pytest.raises(cd.InputError, match="folds split.*cluster='home'"):
        judge(restudy(sim, homes), held_out, unit="home")


def test_a_value_that_gives_away_the_outcome_is_refused(hillstrom):
    estimates = pd.DataFrame({"ite": 0.05, "p11": 0.15}, index=hillstrom.index)
    with pytest.raises(cd.InputError, match="'spend' gives away the outcome"):
        cd.evaluate(hillstrom, estimates, cd.CostBenefit(b11="spend", b10="spend"))
    with pytest.raises(cd.InputError, match="'buyers' gives away the outcome"):
        judge(hillstrom, estimates, policies={"buyers": hillstrom.data["spend"] > 0})
    honest = cd.CostBenefit(b11="history", b10="history")
    assert cd.evaluate(hillstrom, estimates, honest, method="paper").n_rows == 42_693


def test_a_cost_paid_only_by_the_treated_is_refused(sim, held_out):
    study = restudy(sim, sim.data.assign(paid=2.0 * sim.data["treated"]))
    with pytest.raises(cd.InputError, match="'paid' gives away the treatment"):
        cd.evaluate(study, held_out, cd.CostBenefit.campaign(value=10, contact="paid"))


def test_value_columns_enter_the_models():
    sim = cd.datasets.simulate("confounded", 20_000, n_covariates=5)
    sim.data["value"] = 100 + 10 * sim.data["x1"]
    study = sim.study(covariates=["x2", "x3"])
    found = cd.evaluate(study, sim.truth, cd.CostBenefit.campaign(value="value")).verdict().everyone
    assert found["conf_low"] < (sim.data["value"] * sim.truth["ite"]).mean() < found["conf_high"]
