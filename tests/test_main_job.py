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
    assert expected in (analysis.verdict.action, "undecided")
    assert 0 < analysis.decide(sim.data, "target")["treat"].mean() < 1


@pytest.fixture(scope="module")
def sim():
    return cd.datasets.simulate("smooth", 6000, n_covariates=5)


def test_analyze_only_composes_the_public_steps(sim):
    study = sim.study()
    analysis = cd.analyze(study, sim.costs, budget=9000, **QUICK)
    held_out = cd.cross_predict(cd.TLearner(), study, scheme="jackknife")
    by_hand = cd.evaluate(study, {"TLearner": held_out}, sim.costs)
    pd.testing.assert_frame_equal(analysis.summary(), by_hand.summary())
    expected = cd.decide(cd.TLearner().fit(study).predict(sim.data), sim.costs, budget=9000)
    decisions = analysis.decide(sim.data)
    pd.testing.assert_frame_equal(decisions[expected.columns], expected)
    assert analysis.verdict.profit == by_hand.verdict(budget_per_row=1.5).profit


def test_new_costs_need_no_refit(sim, monkeypatch):
    analysis, cheaper = cd.analyze(sim.study(), sim.costs, **QUICK), sim.costs.replace(contact=2)
    expected = cd.analyze(sim.study(), cheaper, **QUICK).summary()
    monkeypatch.delattr(cd.TLearner, "_fit")
    monkeypatch.delattr("causaldecide.nuisance.cross_fitting.outcome_fit")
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
@pytest.mark.filterwarnings("ignore::causaldecide.StatisticalWarning")
def test_awkward_frames_give_finite_results(sim, change):
    study = cd.Study(change(sim.data[:300]), **sim.study().settings())
    result = cd.analyze(study, sim.costs, **QUICK).evaluation
    for table in (result.summary(), result.compare(), result.policy(share=0.3, budget_per_row=1)):
        assert table.notna().all(axis=None)


@pytest.mark.filterwarnings("ignore::causaldecide.StatisticalWarning")
def test_a_trial_of_six_clusters_is_analysed(sim):
    data = sim.data[:1200].copy()
    data["site"] = (np.arange(1200) % 3) * 2 + data["treated"]
    study = cd.Study(data, **sim.study().settings() | {"cluster": "site", "propensity": 0.5})
    analysis = cd.analyze(study, sim.costs, learner=cd.CausalForest())
    assert analysis.evaluation.n_rows == 1200
    assert analysis.verdict.profit["conf_low"] < analysis.verdict.profit["conf_high"]


def test_without_costs_there_are_effects_and_no_list():
    sim = cd.datasets.simulate("step", 6000, n_covariates=5)
    analysis = cd.analyze(sim.study(), row_name="applicant", outcome_name="callbacks", **QUICK)
    found, ite = analysis.summary().set_index("metric"), sim.truth["ite"]
    order = analysis.held_out["TLearner"]["ite"].rank(pct=True)
    true = [ite.mean(), ite[order > 0.75].mean(), ite[order < 0.25].mean()]
    assert (abs(found["estimate"][:3] - true) < 2.5 * found["std_error"][:3]).all()
    assert repr(analysis).startswith(
        "Treatment raises the rate of callbacks on average. The effect differs between applicants."
    )
    assert analysis.costs is None
    with pytest.raises(cd.InputError, match="needs costs"):
        analysis.decide()
    assert analysis.with_costs(sim.costs).decide()["treat"].any()


def test_several_arms_under_limits_and_eligibility():
    sim = cd.datasets.simulate("offers", 4000, n_covariates=5)
    sim.data["reachable"] = sim.data["x5"] > 0
    limits = {"budget": 4000, "capacity": {"text": 100}, "eligible": {"call": "reachable"}}
    analysis = cd.analyze(sim.study(), sim.costs, **limits, **QUICK)
    decisions = analysis.decide()
    assert decisions["expected_cost"][decisions["treat"]].sum() <= 4000
    assert 0 < (decisions["arm"] == "text").sum() <= 100
    assert sim.data["reachable"][decisions["arm"] == "call"].all()
    for arm, share in analysis.verdict.arm_shares.items():
        assert (decisions["arm"] == arm).mean() == pytest.approx(share, abs=0.005)
    with pytest.raises(cd.InputError, match="must name a column"):
        cd.analyze(sim.study(), sim.costs, eligible=sim.data["reachable"])


def test_threads_change_nothing():
    sim = cd.datasets.simulate("step", 600, n_covariates=5)
    one, two = (
        cd.analyze(sim.study(), sim.costs, learner=cd.CausalForest(n_jobs=n), folds=3)
        for n in (1, 2)
    )
    for name, table in one.held_out.items():
        pd.testing.assert_frame_equal(two.held_out[name], table, check_exact=True)
    assert one.verdict == two.verdict
