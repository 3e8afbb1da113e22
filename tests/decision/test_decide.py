import numpy as np
import pandas as pd
import polars as pl
import pytest

import causaldecide as cd

CAMPAIGN = cd.CostBenefit.campaign(value=10, contact=1, incentive=3)


def table(ite, p11, **more):
    return pd.DataFrame({"ite": ite, "p11": p11, **more})


def test_cost_on_conversion():
    decisions = cd.decide(table(0.2, [0.95, 0.25]), CAMPAIGN)
    assert decisions["ecp"].tolist() == pytest.approx([-1.85, 0.25])
    assert decisions["treat"].tolist() == [False, True]


@pytest.mark.parametrize("ranker", ["ite", "ecp"])
@pytest.mark.parametrize(
    "costs",
    [cd.CostBenefit(b10=10, b00=50, b11=10, b01=50), cd.CostBenefit.prevention(loss=40, contact=0)],
)
def test_a_bad_outcome_reverses_both_rankers(costs, ranker):
    decisions = cd.decide(table([0.1, -0.1, -0.3], 0.4), costs, ranker=ranker)
    assert decisions["treat"].tolist() == [False, True, True]
    assert decisions["rank"].tolist() == [3, 2, 1]


def test_a_household_pays_for_contact_once():
    estimates = table([0.06, 0.06, 0.06], 0.5, home=["a", "a", "b"])
    costs = cd.CostBenefit.campaign(value=10, contact=1)
    together = cd.decide(estimates, costs, unit="home", capacity=1)
    assert together["treat"].tolist() == [True, True, False]
    assert together.loc[together["treat"], "expected_cost"].sum() == pytest.approx(1)
    assert not cd.decide(estimates, costs)["treat"].any()


def test_a_bonus_can_outweigh_a_negative_effect():
    decisions = cd.decide(table([-0.05], 0.9), cd.CostBenefit(b11=150, b10=100, c11=10, c01=10))
    assert decisions.loc[0, ["ecp", "treat"]].tolist() == [pytest.approx(30), True]


def test_the_budget_is_a_knapsack():
    estimates = table([0.2, 0.11, 0.11], 0.5, cost=[10, 5, 5])
    costs = cd.CostBenefit.campaign(value=100, contact="cost")
    assert cd.decide(estimates, costs, budget=10)["treat"].tolist() == [False, True, True]
    papers = cd.decide(estimates, costs, budget=10, allocation="paper")
    assert papers["treat"].tolist() == [True, False, False]


def test_a_budget_met_exactly_is_not_lost_to_rounding():
    costs = cd.CostBenefit.campaign(value=10, contact=0.1)
    assert cd.decide(table([0.3] * 5, 0.5), costs, budget=0.3)["treat"].sum() == 3


def test_the_interval_for_realised_spend_covers(rng):
    p11 = rng.uniform(0.4, 0.9, 500)
    decisions = cd.decide(table(0.4, p11), CAMPAIGN, budget=600)
    totals, chosen = decisions.attrs["allocation"], p11[decisions["treat"]]
    spent = (1 + 3 * (rng.random((4000, len(chosen))) < chosen)).sum(axis=1)
    inside = (totals["spend_low"] <= spent) & (spent <= totals["spend_high"])
    assert inside.mean() == pytest.approx(0.95, abs=0.02)


def test_ecp_se_uses_the_covariance_or_else_a_bound(rng):
    covariance = np.array([[4, 1.5], [1.5, 1]]) * 1e-4
    ite, p11 = rng.multivariate_normal([0.2, 0.5], covariance, 200_000).T
    estimates = table([0.2], 0.5, ite_se=0.02, p11_se=0.01, ite_p11_cov=1.5e-4)
    known = cd.decide(estimates, CAMPAIGN)["ecp_se"][0]
    assert known == pytest.approx(CAMPAIGN.ecp(ite, p11).std(), rel=0.01)
    bound = cd.decide(estimates.drop(columns="ite_p11_cov"), CAMPAIGN)["ecp_se"][0]
    assert bound == pytest.approx(10 * 0.02 + 3 * 0.01)


def test_cautious_treats_only_clear_gains():
    estimates = table(0.3, 0.5, ite_se=[0.01, 0.1], p11_se=0.01)
    assert cd.decide(estimates, CAMPAIGN, cautious=True)["treat"].tolist() == [True, False]
    with pytest.raises(cd.InputError, match="ite_se"):
        cd.decide(table([0.3], 0.5), CAMPAIGN, cautious=True)


def test_the_hold_out_is_seeded_and_states_its_probabilities():
    estimates = table(np.resize([0.4, 0.4, 0.0, 0.0], 8000), 0.5, home=np.arange(8000) // 2)
    one, again, other = (
        cd.decide(estimates, CAMPAIGN, holdout=0.2, unit="home", random_state=s) for s in (1, 1, 2)
    )
    pd.testing.assert_frame_equal(one, again)
    assert not one["holdout"].equals(other["holdout"])
    rates = one.groupby("treat_probability")["treat"].mean()
    assert rates.to_dict() == pytest.approx({0: 0, 0.8: 0.8}, abs=0.03)
    assert (one.groupby(estimates["home"])["holdout"].nunique() == 1).all()


def test_data_is_matched_by_index_or_for_polars_by_position():
    estimates = table(0.2, 0.5, i=[7, 8]).set_index("i")
    costs, data = cd.CostBenefit.campaign(value="v"), pd.DataFrame({"v": [20, 10]}, [8, 7])
    assert cd.decide(estimates, costs, data=data)["ecp"].tolist() == [2, 4]
    assert cd.decide(estimates, costs, data=pl.from_pandas(data))["ecp"].tolist() == [4, 2]
    with pytest.raises(cd.InputError, match="lacks 1 of the 2 rows"):
        cd.decide(estimates, costs, data=data.iloc[:1])


def test_foreign_estimates_are_checked():
    with pytest.raises(cd.InputError, match="probability scale"):
        cd.decide(table([20.0], 0.5), CAMPAIGN)
    with pytest.warns(cd.StatisticalWarning, match="In 1 of 2 rows"):
        assert cd.decide(table(0.3, [0.1, 0.3]), CAMPAIGN)["ecp"].nunique() == 1
    with pytest.warns(cd.StatisticalWarning, match="1 of 2 rows have no estimates"):
        decisions = cd.decide(table([np.nan, 0.4], 0.5), CAMPAIGN, budget=100)
    assert decisions["treat"].tolist() == [False, True]


@pytest.mark.parametrize(
    "option",
    [{"capacity": 0.5}, {"budget": -1}, {"ranker": "best"}, {"level": 95}, {"holdout": 10}],
)
def test_bad_options_are_named(option):
    with pytest.raises(cd.InputError, match=next(iter(option))):
        cd.decide(table([0.2], 0.5), CAMPAIGN, **option)


def test_the_ite_ranker_wants_what_the_untreated_outcome_is_worth():
    # Treated, outcome 1 costs more than it brings. It is still the wanted one.
    costs = cd.CostBenefit.campaign(value=10, incentive=15)
    estimates = pd.DataFrame({"ite": [0.2, -0.2], "p11": 0.5})
    assert cd.decide(estimates, costs, ranker="ite")["treat"].tolist() == [True, False]
    # Where the untreated outcome is worth nothing, the treated one decides.
    harm = cd.CostBenefit(b01=5)
    assert cd.decide(estimates, harm, ranker="ite")["treat"].tolist() == [False, True]
