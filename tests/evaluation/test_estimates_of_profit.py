"""Point estimates against known answers."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import causaldecide as cd

CASES = Path(__file__).parents[1] / "cases"

COUNTING = cd.CostBenefit(b11=1, b10=1)


def metrics(result, ranker="ecp"):
    return result.summary().query("ranker == @ranker").set_index("metric")["estimate"]


def paper(study, ite, costs=COUNTING, **options):
    estimates = pd.DataFrame({"ite": ite, "p11": 0.5}, index=study.index)
    return cd.evaluate(study, estimates, costs, method="paper", **options)


@pytest.mark.parametrize("scenario", [0, 1])
def test_the_scored_case(make_study, scenario):
    frame = pd.read_csv(CASES / "scored.csv")
    case = json.loads((CASES / "scored_expected.json").read_text())[scenario]
    result = cd.evaluate(
        make_study(frame, []), frame, cd.CostBenefit(**case["costs"]), method="paper"
    )
    for ranker in ("ite", "ecp"):
        expected = dict(case[ranker])
        points = expected.pop("profit_at")
        curve = result.curve(list(map(float, points))).query("ranker == @ranker")
        assert curve["profit"].tolist() == pytest.approx(list(points.values()), abs=1e-6)
        assert metrics(result, ranker)[list(expected)].to_dict() == pytest.approx(
            expected, abs=1e-6
        )


@pytest.mark.parametrize("seed", range(3))
def test_a_constant_score_is_no_better_than_random(case_q, make_study, seed):
    found = metrics(paper(make_study(case_q.sample(frac=1, random_state=seed)), 0.1))
    assert found[["qini", "ap_over_random"]].tolist() == [0, 0]


def test_qini_is_finite_without_an_average_effect(case_q, make_study):
    # The curve rises by 1/4 at rows 1 and 3, and falls by 1/4 at rows 6 and 8.
    assert metrics(paper(make_study(case_q), np.arange(8, 0, -1) / 20))["qini"] == pytest.approx(
        5 / 16
    )


def test_unequal_arms(case_d, make_study):
    even = case_d()
    for frame in (even, pd.concat([even, *[even[even["w"] == 0]] * 2])):
        curve = paper(make_study(frame), frame["x"].to_numpy() / 10).curve([0.5, 1])
        assert curve["profit"].tolist() == pytest.approx([0.3, 0.2] * 2)


@given(st.integers(0, 10**6))
@pytest.mark.filterwarnings("ignore:.*different units")
def test_row_order_never_matters_and_weights_act_as_copies(make_study, seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"w": np.arange(40) % 2, "y": np.r_[0, 1, rng.integers(2, size=38)]})
    frame = frame.assign(score=rng.integers(-3, 4, 40) / 10, count=rng.choice([1, 2, 4], 40))
    copies = frame.loc[frame.index.repeat(frame["count"])].sample(frac=1, random_state=seed)
    weighted = paper(make_study(frame, [], weights="count"), frame["score"], draws=100)
    repeated = paper(make_study(copies, []), copies["score"].to_numpy(), draws=100)
    one, other = (metrics(result).drop("mp_share") for result in (weighted, repeated))
    np.testing.assert_allclose(one, other, atol=1e-6)


def test_folds_are_ranked_apart_but_the_policy_uses_raw_scores():
    sim = cd.datasets.simulate("smooth", 1000, n_covariates=5)
    fold = np.arange(1000) % 2
    estimates = pd.DataFrame({"ite": sim.truth["ite"] / 4, "p11": 0.5, "fold": fold})
    shifted = estimates.assign(ite=estimates["ite"] + 0.2 * fold)
    one, other = (
        metrics(cd.evaluate(sim.study(), table, COUNTING, method="paper"))
        for table in (estimates, shifted)
    )
    assert one["ap"] == other["ap"]
    assert one["policy_profit"] != other["policy_profit"]


def test_a_bad_outcome_is_counted_as_outcomes_avoided():
    sim = cd.datasets.simulate("smooth", 4000, n_covariates=5)
    flipped = pd.DataFrame({"ite": -sim.truth["ite"], "p11": 1 - sim.truth["p11"]})
    good, bad = (
        cd.evaluate(study, table, costs, scores=cd.outcome_scores(study, folds=np.arange(4000) % 5))
        for study, table, costs in (
            (sim.study(), sim.truth, COUNTING),
            (sim.study(positive=0), flipped, cd.CostBenefit.prevention(loss=1)),
        )
    )
    assert metrics(bad, "ite")["qini"] == pytest.approx(metrics(good, "ite")["qini"])
    assert metrics(bad, "ite")["qini"] > 0


def test_confusion_and_effect_matrices(case_d, make_study):
    frame, costs = case_d(), cd.CostBenefit(b11=12, b10=10, b01=1, c11=3, c01=2)
    result = paper(make_study(frame), 0.8 * frame["x"] - 0.3, costs)
    assert result.confusion_matrix().to_numpy() == pytest.approx(
        np.array([[0.25, 0.1], [0.25, 0.4]])
    )
    effect = result.effect_matrix().to_numpy()
    assert effect == pytest.approx(np.array([[-0.4, 0.1], [-0.1, 0.4]]))
    assert (effect * [[0, -1], [10, 9]]).sum() == pytest.approx(metrics(result)["policy_profit"])


def test_the_default_repairs_the_selection_bias_that_breaks_the_papers_estimator():
    sim = cd.datasets.simulate("bank", 20_000, n_covariates=5)
    true = sim.costs.ecp(sim.truth["ite"], sim.truth["p11"]).clip(lower=0).mean()
    for method, covers in (("dr", True), ("paper", False)):
        found = cd.evaluate(sim.study(), sim.truth, sim.costs, method=method).verdict().profit
        assert (found["conf_low"] < true < found["conf_high"]) == covers


@pytest.mark.filterwarnings("ignore:.*different units")
def test_units_pay_contact_once_and_shares_count_units(case_d, make_study):
    frame = case_d(10).assign(home=lambda d: np.where(d["x"], -1 - d.index // 2, d.index))
    costs = cd.CostBenefit.campaign(value=10, contact=4)
    result = paper(make_study(frame, []), 0.5 * frame["x"] - 0.2, costs, unit="home")
    # Half the rows, in pairs, gain 6 each and share a contact of 4; they are a third of the units.
    assert metrics(result)[["policy_profit", "mp_share"]].tolist() == pytest.approx([2, 1 / 3])
    capped = result.policy(share=1 / 6).query("ranker == 'ecp'").set_index("metric")["estimate"]
    assert capped[["profit", "spend"]].tolist() == pytest.approx([1, 0.5])
    funded = result.policy(budget_per_row=0.5).query("ranker == 'ecp'").set_index("metric")
    assert funded.loc[["profit", "spend"], "estimate"].tolist() == pytest.approx([1, 0.5])


@pytest.mark.parametrize("method", ["dr", "paper"])
def test_revenue_equal_to_the_assumed_values_gives_the_same_profit(method):
    sim = cd.datasets.simulate("step", 6000, n_covariates=5)
    sim.data["money"] = 100.0 * sim.data["outcome"]
    assumed, observed = (
        cd.evaluate(sim.study(), sim.truth, sim.costs, method=method, revenue=revenue)
        .verdict()
        .profit
        for revenue in (None, "money")
    )
    assert observed == pytest.approx(assumed, abs=0.1 if method == "dr" else 1e-9)


def test_a_limited_policy_is_the_list_that_decide_makes():
    sim = cd.datasets.simulate("step", 4000, n_covariates=5)
    study = sim.study()
    estimates = cd.TLearner().fit(study).predict(sim.data)[["ite", "p11"]]
    for capacity, budget in ((400, None), (None, 2000), (500, 3000), (300, 1700), (3999, 10**6)):
        mask = cd.decide(estimates, sim.costs, capacity=capacity, budget=budget)["treat"]
        result = cd.evaluate(study, estimates, sim.costs, policies={"list": mask})
        limits = {"share": capacity and capacity / 4000, "budget_per_row": budget and budget / 4000}
        limited, listed = result.verdict(**limits), result.verdict("list")
        assert np.abs(limited.exposure - listed.exposure).sum() < 10
        assert limited.profit["estimate"] == pytest.approx(listed.profit["estimate"], abs=0.15)


def test_with_costs_equals_a_fresh_evaluation():
    sim = cd.datasets.simulate("smooth", 1000, n_covariates=5)
    study, other = sim.study(), cd.CostBenefit.campaign(value=50, contact=1)
    moved = cd.evaluate(study, sim.truth, sim.costs).with_costs(other)
    pd.testing.assert_frame_equal(moved.summary(), cd.evaluate(study, sim.truth, other).summary())
