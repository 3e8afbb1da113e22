"""`analyze` from end to end, on real trials and on worlds whose answer is known."""

import numpy as np
import pandas as pd
import pytest

import causaldecide as cd

QUICK = {"learner": cd.TLearner(), "compare": []}


def test_hillstrom_with_defaults(hillstrom, hillstrom_frame):
    analysis = cd.analyze(hillstrom, cd.CostBenefit.campaign(value=100, contact=4))
    assert analysis.recommendation == "target"
    assert analysis.diagnostics.messages("serious") == []
    everyone = analysis.verdict.everyone
    assert everyone["conf_low"] < 100 * (0.15140 - 0.10617) - 4 < everyone["conf_high"]
    # The women's e-mail is known to work on past buyers of women's goods.
    rates = analysis.decide(hillstrom_frame)["treat"].groupby(hillstrom_frame["womens"]).mean()
    assert rates[1] > 0.9 and rates[0] < 0.1


def test_criteo_with_defaults_reports_its_few_events(shared):
    frame = pd.read_csv(shared / "data" / "criteo10k.csv.gz")
    study = cd.Study(frame, outcome="visit", treatment="treatment", covariates=frame.columns[:12])
    with pytest.warns(cd.StatisticalWarning, match="control arm has only 47"):
        analysis = cd.analyze(study, cd.CostBenefit.campaign(value=100, contact=1))
    summary = analysis.summary()
    assert (summary["conf_low"] <= summary["estimate"]).all()
    assert (summary["estimate"] <= summary["conf_high"]).all()
    assert summary["learner"].nunique() == 3


@pytest.mark.parametrize(
    ("data", "b11", "b10", "cost", "ite", "ecp", "everyone", "noise"),
    [
        ("synthetic", 120, 100, 12, 5.89, 8.25, 7.74, 0.07),
        ("synthetic", 100, 120, 10, -0.83, -0.42, -11.74, 0.07),
        ("hillstrom", 120, 100, 12, -1.36, -1.36, -4.45, 0.035),
        ("hillstrom", 100, 120, 10, -3.07, -2.99, -7.60, 0.035),
    ],
)
def test_an_independent_scripts_ap(
    shared, hillstrom, data, b11, b10, cost, ite, ecp, everyone, noise
):
    """``noise`` is the standard deviation of AP over splits; two splits differ by √2 times it."""
    study = hillstrom
    if data == "synthetic":
        frame = pd.read_csv(shared / "data" / "paper_synthetic.csv.gz")
        study = cd.Study(
            frame, outcome="outcome", treatment="treated", covariates=frame.columns[:16]
        )
    held_out = cd.cross_predict(cd.TLearner(), study, scheme="kfold")
    costs = cd.CostBenefit(b11=b11, b10=b10, c11=cost, c01=cost)
    result = cd.evaluate(study, held_out, costs, method="paper")
    assert result.summary().query("metric == 'ap'")["estimate"].tolist() == pytest.approx(
        [ite, ecp], abs=3 * 2**0.5 * noise
    )
    assert result.curve([1])["profit"][0] == pytest.approx(everyone, abs=0.005)


@pytest.mark.parametrize(
    ("world", "contact", "expected"),
    [
        ("step", 5, "target"),
        ("constant", 0.5, "treat_all"),
        ("constant", 12, "treat_none"),
        ("constant", 5, "undecided"),
    ],
)
def test_recommendations(world, contact, expected):
    sim = cd.datasets.simulate(world, 12_000, n_covariates=5)
    analysis = cd.analyze(sim.study(), cd.CostBenefit.campaign(value=100, contact=contact), **QUICK)
    assert analysis.recommendation == expected
    if expected != "target":
        with pytest.warns(cd.StatisticalWarning, match=analysis.verdict.headline[:12]):
            analysis.decide(sim.data)


@pytest.fixture(scope="module")
def sim():
    return cd.datasets.simulate("smooth", 6000, n_covariates=5)


def test_analyze_only_composes_the_public_steps(sim):
    study = sim.study()
    analysis = cd.analyze(study, sim.costs, budget=9000, **QUICK)
    by_hand = cd.evaluate(study, {"TLearner": cd.cross_predict(cd.TLearner(), study)}, sim.costs)
    pd.testing.assert_frame_equal(analysis.summary(), by_hand.summary())
    expected = cd.decide(cd.TLearner().fit(study).predict(sim.data), sim.costs, budget=9000)
    decisions = analysis.decide(sim.data)
    pd.testing.assert_frame_equal(decisions[expected.columns], expected)
    held_out = by_hand.verdict(budget_per_row=1.5).profit["estimate"]
    assert decisions.attrs["profit"]["estimate"] == pytest.approx(6000 * held_out)


def test_new_costs_need_no_refit(sim, monkeypatch):
    analysis, cheaper = cd.analyze(sim.study(), sim.costs, **QUICK), sim.costs.replace(contact=2)
    expected = cd.analyze(sim.study(), cheaper, **QUICK).summary()
    monkeypatch.delattr(cd.TLearner, "_fit")
    monkeypatch.delattr("causaldecide.nuisance.fit_default_models")
    pd.testing.assert_frame_equal(analysis.with_costs(cheaper).summary(), expected)


def test_a_separate_test_frame(sim):
    test = cd.datasets.simulate("smooth", 3000, n_covariates=5, random_state=1).data
    assert cd.analyze(sim.study(), sim.costs, test=test, **QUICK).evaluation.n_rows == 3000
    with pytest.raises(cd.InputError, match="in-sample"):
        cd.analyze(sim.study(), sim.costs, test=sim.data[:500], **QUICK)


def test_a_unit_keeps_its_rows_in_one_fold(sim):
    study = cd.Study(sim.data.assign(home=np.arange(6000) // 3), **sim.study().settings())
    analysis = cd.analyze(study, sim.costs, unit="home", capacity=100, **QUICK)
    assert (analysis.held_out["TLearner"].groupby(study.data["home"])["fold"].nunique() == 1).all()
    assert analysis.decide()["treat"].sum() == 300


def test_repeated_splits_show_the_spread(sim):
    analysis = cd.analyze(sim.study(), sim.costs, **QUICK)
    splits = analysis.stability(3)
    assert splits["estimate"][0] == analysis.verdict.profit["estimate"]
    assert splits["estimate"].nunique() == 3
    assert splits["agreement"][1:].between(0.8, 0.999).all()


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
        lambda frame: frame.set_index([frame.index // 2, frame.index % 2]),
        lambda frame: frame.assign(x1=frame["x1"].mask(frame.index == 0, 1e12)),
        lambda frame: frame.assign(outcome=frame["outcome"] * frame["treated"]),
    ],
)
def test_awkward_frames_give_finite_results(sim, change):
    study = cd.Study(change(sim.data[:300]), **sim.study().settings())
    result = cd.analyze(study, sim.costs, **QUICK).evaluation
    for table in (result.summary(), result.compare(), result.policy(share=0.3, budget_per_row=1)):
        assert table.notna().all(axis=None)


def test_too_few_clusters_for_the_folds_is_explained(sim):
    data = sim.data.assign(site=np.arange(6000) % 5)
    with pytest.raises(cd.InputError, match="in 1 clusters.*fewer folds"):
        cd.analyze(cd.Study(data, **sim.study().settings() | {"cluster": "site"}), sim.costs)
