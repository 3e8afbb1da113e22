import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.optimize import linprog
from scipy.special import expit, logit

import causaldecide as cd
from causaldecide.evaluation import sensitivity
from causaldecide.evaluation.diagnostics import design_checks
from causaldecide.nuisance.scores import Scores


def simulate(world, n=4000, seed=0):
    return cd.datasets.simulate(world, n, n_covariates=5, random_state=seed)


def checks(diagnostics, severity="serious"):
    return diagnostics.findings.query("severity == @severity")["check"].tolist()


def test_a_clean_trial_raises_nothing():
    sim = simulate("smooth")
    found = cd.diagnose(sim.study(propensity="randomized"), sim.truth)
    assert found.findings.empty
    assert found.heterogeneity["p_value"][0] < 1e-6


@pytest.mark.parametrize("world", ["rare", "clustered"])
def test_the_assignment_test_holds_its_level(world):
    p = [
        design_checks.assignment_test(simulate(world, 600, s).study())["p_value"]
        for s in range(150)
    ]
    assert stats.kstest(p, "uniform").pvalue > 0.01


def test_a_contradicted_declaration_is_serious():
    sim = simulate("confounded")
    assert checks(cd.diagnose(sim.study(propensity="randomized"))) == ["assignment"]
    assert checks(cd.diagnose(simulate("rare", 20_000).study(propensity=0.5))) == ["assignment"]
    sim.data["chance"] = sim.truth["propensity"]
    assert checks(cd.diagnose(sim.study(propensity="chance"))) == []


def test_weighting_restores_balance_and_p11_differs_by_arm():
    sim = simulate("confounded", 20_000)
    found = cd.diagnose(sim.study(), sim.truth)
    x1 = sim.data.groupby("treated")["x1"]
    expected = x1.mean().diff().iloc[-1] / np.sqrt(x1.var(ddof=0).mean())
    assert found.balance["difference"][0] == pytest.approx(expected)
    assert found.balance["weighted_difference"].abs().max() < 0.1
    assert (found.overlap["effective_rows"] < 0.85 * found.overlap["rows"]).all()
    bins = found.p11_by_arm
    assert bins["low"] @ bins["treated"] > bins["low"] @ bins["control"] + 0.05


def test_leaks_unnamed_clusters_and_few_events_are_found(hillstrom):
    leaky = cd.diagnose(
        cd.Study(hillstrom.data, **hillstrom.settings() | {"covariates": ["conversion"]})
    )
    assert "'conversion' gives away the outcome" in leaky.messages("serious")[0]
    sim = simulate("clustered")
    assert "groups of 'cluster'" in cd.diagnose(sim.study(cluster=None)).messages("note")[0]
    assert checks(cd.diagnose(sim.study())) == []
    assert checks(cd.diagnose(simulate("rare").study())) == ["events"]


def test_a_strong_honest_predictor_is_no_leak(make_study, rng):
    x = rng.normal(size=20_000)
    frame = pd.DataFrame(
        {"x": x, "w": rng.integers(2, size=len(x)), "y": rng.random(len(x)) < expit(3 * x)}
    )
    assert make_study(frame).findings == []


def test_each_of_several_arms_is_checked_against_the_control():
    study = simulate("chosen_offers", 3000).study()
    found = cd.diagnose(study, cd.cross_predict(cd.TLearner(), study))
    offers, last = study.labels[1:], study.pair(study.n_arms - 1)
    for table in (found.balance, found.assignment, found.calibration, found.heterogeneity):
        assert list(table["arm"].unique()) == offers
    alone = cd.diagnose(last).balance["difference"]
    np.testing.assert_allclose(found.balance.tail(len(alone))["difference"], alone)
    assert found.overlap["rows"].tolist() == study.arms["rows"].tolist()
    np.testing.assert_allclose(found.p11_by_arm[study.labels].sum(), 1)
    assert "assignment" in checks(found, "caution")


def test_the_true_means_of_an_amount_are_calibrated_and_halved_ones_are_not():
    sim = simulate("measurement")
    truth = sim.truth[["ite", "mean_treated"]]
    assert "calibration" not in checks(cd.diagnose(sim.study(), truth), "caution")
    assert "calibration" in checks(cd.diagnose(sim.study(), truth / 2), "caution")


def test_no_heterogeneity_is_noted():
    sim = simulate("constant")
    study = sim.study()
    assert checks(cd.diagnose(study, cd.cross_predict(cd.TLearner(), study)), "note") == [
        "heterogeneity"
    ]


def test_recalibration_undoes_a_distortion_that_the_diagnostics_find():
    sim = simulate("confounded", 30_000)
    study, truth = sim.study(), sim.truth
    bent = pd.DataFrame({"ite": truth["ite"] / 3, "p11": expit(logit(truth["p11"]) / 2 + 0.4)})
    assert checks(cd.diagnose(study, bent), "caution").count("calibration") == 2
    for mended in (cd.recalibrate(study, bent), cd.Recalibration.fit(study, bent).apply(bent)):
        for name in ("ite", "p11"):
            before, after = ((table[name] - truth[name]).abs().mean() for table in (bent, mended))
            assert after < before / 3


@pytest.mark.parametrize("scheme", ["auto", "kfold"])
def test_recalibration_of_a_row_does_not_use_its_outcome(scheme):
    sim = simulate("smooth", 1000)
    estimates = sim.truth.assign(fold=np.arange(1000) % 4)

    def last_row():
        study = sim.study()
        scores = cd.outcome_scores(study, folds=estimates["fold"])
        return cd.recalibrate(study, estimates, scheme=scheme, scores=scores)["p11"].iloc[-1]

    before = last_row()
    sim.data.loc[999, "outcome"] ^= 1
    assert last_row() == pytest.approx(before, abs=1e-4)


@pytest.fixture(scope="module")
def result():
    sim = simulate("confounded", 6000)
    return cd.evaluate(sim.study(), sim.truth, sim.costs)


def test_each_cost_scenario_equals_a_fresh_evaluation(result):
    table = result.cost_sensitivity(contact=[5, 12, 40], b11=[120, 150])
    assert len(table) == 6
    for row in table.itertuples():
        costs = cd.CostBenefit(b11=row.b11, b10=100, c11=row.contact, c01=row.contact)
        assert row.estimate == pytest.approx(result.with_costs(costs).verdict().profit["estimate"])
    drawn = result.cost_sensitivity(contact=stats.uniform(5, 20), draws=20).sort_values("contact")
    assert drawn["share"].is_monotonic_decreasing


def test_the_break_even_cost_leaves_no_profit(result):
    targeted, everyone = result.break_even()["estimate"]
    at = result.cost_sensitivity(contact=[targeted, everyone])
    assert [at["unchanged_list"][0], at["treat_all"][1]] == pytest.approx([0, 0], abs=1e-9)


@pytest.mark.parametrize(("p", "stake"), [(0.1, 1), (0.9, 1), (0.3, -2), (0.8, -2)])
def test_the_confounding_bound_solves_the_sensitivity_model(p, stake):
    # Reweight the two outcomes by factors in [1/2, 2] that keep the total at 1.
    worst = linprog([stake * p, 0], A_eq=[[p, 1 - p]], b_eq=[1], bounds=(0.5, 2)).fun
    scores = Scores(np.zeros(1), np.zeros(1), np.array([[p]]), np.ones((1, 1)))
    bias = sensitivity._binary_bias(scores, 0, np.array([stake]))
    assert bias(2) == pytest.approx(stake * p - worst)


@pytest.mark.parametrize("stake", [3.0, -3.0])
def test_the_bound_for_an_amount_solves_it_too(stake, rng):
    y = rng.lognormal(size=60)
    worst = linprog(stake * y / 60, A_eq=[np.ones(60)], b_eq=[60], bounds=(0.5, 2)).fun
    scores = Scores(y, np.zeros(60), np.full((1, 60), y.mean()), np.ones((1, 60)))
    bias = sensitivity._amount_bias(scores, 0, np.full(60, stake / 60))
    assert bias(2) == pytest.approx(stake * y.mean() - worst)


def test_hidden_confounding_erases_the_interval_before_the_estimate(result):
    row = result.confounding_sensitivity().iloc[-1]
    assert 1 < row["erases_interval"] < row["erases_estimate"] < 3
    bias = sensitivity.confounding_bias(result.rule())(row["erases_estimate"])
    assert bias == pytest.approx(row["estimate"], rel=1e-3)
