import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import causaldecide as cd

CASES = Path(__file__).parents[1] / "cases"
SIM = cd.datasets.simulate("offers", 6000, n_covariates=5)
CONTACTS = {"text": 2, "letter": 4, "call": 9}


@pytest.fixture(scope="module")
def result():
    return cd.evaluate(SIM.study(propensity="randomized"), SIM.truth, SIM.costs, rankers="ecp")


def test_the_spend_curve_has_the_known_values():
    frame, known = (
        pd.read_csv(CASES / "scored_arms.csv"),
        json.loads((CASES / "scored_arms.json").read_text()),
    )
    study = cd.Study(frame, outcome="y", treatment="arm", control="none", covariates=[])
    costs = {
        k: cd.CostBenefit.campaign(value=known["value"], contact=c)
        for k, c in known["contact"].items()
    }
    table = pd.concat(
        pd.DataFrame({"arm": arm, "ite": ite, "mean_treated": frame["mean_control"] + ite})
        for arm, ite in ((arm, frame[f"ite_{arm}"]) for arm in costs)
    ).sample(frac=1, random_state=0)
    result = cd.evaluate(study, table, costs, method="paper", rankers="ecp")
    assert result.spend_curve(known["spend"])["profit"].tolist() == pytest.approx(
        known["profit"], abs=1e-6
    )


def test_profit_is_the_mean_score_of_the_list(result):
    arm, scores = cd.decide(SIM.truth, SIM.costs)["arm"], result.scores
    by_hand = sum(
        (arm == label) * (100 * (scores[f"score_{label}"] - scores["score_none"]) - contact)
        for label, contact in CONTACTS.items()
    )
    found = result.summary().set_index("metric").loc["policy_profit"]
    assert found[["estimate", "std_error"]].tolist() == pytest.approx(
        [by_hand.mean(), by_hand.sem()]
    )


def test_the_curve_and_the_limited_policy_agree(result):
    curve = result.spend_curve([0, 1.5, 100]).set_index("spend")
    limited = result.policy(budget_per_row=1.5).set_index("metric")
    assert curve["profit"].tolist() == pytest.approx(
        [0, limited.loc["profit", "estimate"], result.verdict().profit["estimate"]]
    )
    assert curve.loc[1.5, "std_error"] == pytest.approx(limited.loc["profit", "std_error"], rel=0.1)
    assert limited.loc["spend", "estimate"] == pytest.approx(1.5)
    assert (curve["band_low"] <= curve["conf_low"]).all()


def test_a_budget_of_zero_buys_the_free_arms():
    costs = SIM.costs | {"text": cd.CostBenefit.campaign(value=100)}
    result = cd.evaluate(SIM.study(), SIM.truth, costs, rankers="ecp", method="paper")
    alone = result.arms().set_index(["arm", "metric"]).loc[("text", "alone"), "estimate"]
    assert result.spend_curve([0])["profit"][0] == pytest.approx(alone, rel=1e-6)
    assert result.policy(budget_per_row=0)["estimate"][1] == pytest.approx(alone, rel=1e-6)


def test_what_an_arm_adds_is_what_dropping_it_loses(result):
    table = result.arms().set_index(["arm", "metric"])["estimate"]
    without = cd.evaluate(
        result.sample.study, SIM.truth, SIM.costs, rankers="ecp", eligible={"call": False}
    )
    whole = result.verdict().profit["estimate"]
    assert table["call", "adds"] == pytest.approx(whole - without.verdict().profit["estimate"])
    assert table.xs("profit", level="metric").sum() == pytest.approx(whole)


def test_the_rival_is_the_best_single_arm(result):
    singles = result.treat_all().query("metric == 'profit'")["estimate"]
    differences = result.compare().set_index("second")["estimate"]
    assert differences["treat_all"] == pytest.approx(differences["treat_none"] - singles.max())
    assert differences["one_arm"] == pytest.approx(differences.filter(like="only:").min())


def test_own_rules_name_arms(result):
    given = cd.decide(SIM.truth, SIM.costs)["arm"].str.upper()
    policies = {"mine": given, "texts": "text"}
    own = cd.evaluate(result.sample.study, {}, SIM.costs, policies=policies).summary()
    assert own.query("metric == 'policy_profit'")["estimate"].tolist() == pytest.approx(
        [result.verdict().profit["estimate"], result.treat_all()["estimate"][0]]
    )


def test_a_row_that_could_not_have_had_an_arm_is_never_given_it():
    frame = SIM.data[(SIM.data["x1"] < 0) | (SIM.data["treated"] != "call")]
    frame = frame.assign(
        call=0.25 * (frame["x1"] < 0), other=np.where(frame["x1"] < 0, 1 / 4, 1 / 3)
    )
    chances = {"text": "other", "letter": "other", "call": "call"}
    study = cd.Study(frame, **SIM.study().settings() | {"propensity": chances})
    # Saying so again is no leak.
    cd.evaluate(study, SIM.truth, SIM.costs, eligible={"call": frame["x1"] < 0})
    result = cd.evaluate(study, SIM.truth, SIM.costs, rankers="ecp")
    called = result.rule().policy[2] > 0
    assert called.any() and (frame["x1"][called] < 0).all()
    assert np.isfinite(result.summary().iloc[:, 3:].to_numpy()).all()


def test_equal_arms_are_covered_although_the_best_is_noise():
    hits = []
    for seed in range(150):
        sim = cd.datasets.simulate("equal_offers", 1200, n_covariates=5, random_state=seed)
        noisy = sim.truth.assign(
            ite=np.random.default_rng(seed).normal(0.05, 0.002, len(sim.truth))
        )
        result = cd.evaluate(sim.study(), noisy, sim.costs, rankers="ecp", method="paper")
        found = result.compare().set_index("second").loc[["treat_none", "treat_all"]]
        hits.append((found["conf_low"] <= [2, 0]) & (found["conf_high"] >= [2, 0]))
    profit, lead = np.mean(hits, axis=0)
    assert 0.91 <= profit <= 0.99 and lead >= 0.93


def test_rare_buyers_with_long_tailed_baskets_are_covered(rng):
    hits, costs, treated = [], cd.CostBenefit.campaign(value=1), np.arange(6000) % 2
    for _ in range(250):
        y = (rng.random(6000) < 0.01 + 0.005 * treated) * rng.lognormal(-1.125, 1.5, 6000)
        study = cd.Study(
            pd.DataFrame({"y": y, "w": treated}), outcome="y", treatment="w", covariates=[]
        )
        found = (
            cd.evaluate(study, {}, costs, policies={"all": True}, method="paper")
            .treat_all()
            .iloc[0]
        )
        hits.append(found["conf_low"] <= 0.005 <= found["conf_high"])
    assert 0.93 <= np.mean(hits) <= 0.995


@pytest.mark.parametrize(
    ("eligible", "role"),
    [("bought", "outcome"), ({"call": "bought"}, "outcome"), ({"text": "texted"}, "treatment")],
)
def test_eligibility_that_was_recorded_afterwards_is_refused(eligible, role):
    frame = SIM.data.assign(bought=SIM.data["outcome"], texted=SIM.data["treated"] == "text")
    study = cd.Study(frame, **SIM.study().settings())
    with pytest.raises(cd.InputError, match=f"Eligibility.* gives away the {role}"):
        cd.evaluate(study, SIM.truth, SIM.costs, eligible=eligible, method="paper")
