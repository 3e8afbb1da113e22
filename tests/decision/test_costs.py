"""The paper's propositions and theorems, with the corrections of docs/method.md."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import causaldecide as cd
from causaldecide.decision.boundary import FEASIBLE_SET
from causaldecide.decision.costs import replace_costs

NAMES = ["b11", "b10", "b01", "b00", "c11", "c10", "c01", "c00"]
amounts = st.integers(0, 30)
matrices = st.fixed_dictionaries(dict.fromkeys(NAMES, amounts)).filter(lambda e: any(e.values()))
simple = st.fixed_dictionaries(
    {"b11": amounts, "b10": st.integers(1, 30), "c11": amounts, "c01": amounts}
)
P11, P10 = (grid.ravel() for grid in np.meshgrid(*[np.linspace(0, 1, 17)] * 2))
ITE = P11 - P10


def by_definition(e):
    """Eq. 17 and 18."""
    cb = {k: e.get(f"b{k}", 0) - e.get(f"c{k}", 0) for k in ("11", "01", "10", "00")}
    return P11 * cb["11"] + (1 - P11) * cb["01"] - P10 * cb["10"] - (1 - P10) * cb["00"]


def treated(costs, ranker="ecp"):
    return cd.decide(pd.DataFrame({"ite": ITE, "p11": P11}), costs, ranker=ranker)[
        "treat"
    ].to_numpy()


@given(matrices)
def test_rows_are_treated_exactly_where_profit_is_positive(entries):
    costs = cd.CostBenefit(**entries)
    np.testing.assert_allclose(costs.ecp(ITE, P11), by_definition(entries), atol=1e-12)
    np.testing.assert_array_equal(treated(costs), by_definition(entries) > 0)


@given(matrices)
def test_proposition_3_needs_the_factor_d(entries):
    costs, profit = cd.CostBenefit(**entries), by_definition(entries)
    d = entries["b10"] - entries["c10"] - entries["b00"] + entries["c00"]
    if d == 0:
        assert np.isnan([costs.gamma, costs.delta]).all()
        return
    above = ITE - costs.boundary(P11)
    np.testing.assert_allclose(d * above, profit, atol=1e-10)
    equation_32 = above / np.hypot(costs.delta, 1)
    np.testing.assert_allclose(costs.distance(ITE, P11), np.sign(d) * equation_32, atol=1e-10)


@given(st.integers(1, 100))
def test_proposition_1_equal_benefits_give_the_cost_insensitive_rule(benefit):
    costs = cd.CostBenefit(b11=benefit, b10=benefit)
    assert (costs.gamma, costs.delta) == (0, 0)
    np.testing.assert_array_equal(treated(costs), treated(costs, "ite"))


def test_all_zero_costs_are_an_error():
    with pytest.raises(cd.InputError, match="All benefits and costs are zero"):
        cd.CostBenefit()


@given(matrices)
def test_theorem_1_the_ordinary_threshold_is_the_boundary_at_no_effect(entries):
    cb = {k: entries[f"b{k}"] - entries[f"c{k}"] for k in ("11", "01", "10", "00")}
    denominator = cb["11"] + cb["00"] - cb["01"] - cb["10"]
    assume(denominator)
    costs = cd.CostBenefit(**entries)
    assert costs.threshold == pytest.approx((cb["00"] - cb["01"]) / denominator)
    assert costs.ecp(0, costs.threshold) == pytest.approx(0, abs=1e-10)


@given(simple)
def test_lemma_1_and_theorems_2_and_3(e):
    costs = cd.CostBenefit(**e)
    assert costs.gamma >= 0
    assert costs.profitability_condition == (e["c11"] < e["b11"])
    assert costs.bonus_condition == (e["c11"] < e["b11"] - e["b10"])


@given(matrices, st.integers(0, 1000))
def test_conditions_and_the_treatment_set_for_any_matrix(entries, seed):
    costs, profit = cd.CostBenefit(**entries), by_definition(entries)
    assert costs.profitability_condition == (profit > 0).any()
    assert costs.bonus_condition == (profit[ITE <= 0] > 0).any()
    x, y = costs.treatment_set().T
    area = abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2
    p11, p10 = np.random.default_rng(seed).random((2, 20_000))
    assert area == pytest.approx((costs.ecp(p11 - p10, p11) > 0).mean(), abs=0.02)


def test_proposition_2_the_feasible_set():
    p11, ite = FEASIBLE_SET.T
    assert set(zip(p11, p11 - ite, strict=True)) == {(0, 0), (0, 1), (1, 0), (1, 1)}


def test_per_row_entries_add_up():
    data = pd.DataFrame({"v": [10.0, 20.0], "coupon": [1, 2]})
    costs = cd.CostBenefit.campaign(value="v", contact=1, incentive="coupon")
    assert costs.ecp(0.2, 0.5, data).tolist() == pytest.approx([0.5, 2.0])
    assert costs.replace(contact=0).ecp(0.2, 0.5, data).tolist() == pytest.approx([1.5, 3.0])
    with pytest.raises(cd.InputError, match="data="):
        costs.ecp(0.2, 0.5)


@pytest.mark.parametrize("entry", [{"c11": -1}, {"b11": np.nan}, {"b11": [1, 2]}, {"b11": None}])
def test_bad_entries_are_named(entry):
    with pytest.raises(cd.InputError, match=next(iter(entry))):
        cd.CostBenefit(b10=1, **entry)


def test_the_table_shows_each_entry_in_its_cell_and_the_boundary():
    costs = cd.CostBenefit(b11=120, b10=100, b01=3, b00=0, c11=12, c10=0, c01=13, c00=0)
    assert costs.to_frame().to_dict("index") == {
        "outcome 1": {"treated": "benefit 120, cost 12", "not treated": "benefit 100, cost 0"},
        "outcome 0": {"treated": "benefit 3, cost 13", "not treated": "benefit 0, cost 0"},
    }
    page, hopeless = costs._repr_html_(), "No row could be worth treating"
    assert "ite = 0.1 - 0.18 * p11" in page and hopeless not in page
    assert "breaks even" not in cd.CostBenefit.campaign(value="worth")._repr_html_()
    assert hopeless in cd.CostBenefit.campaign(value=1, contact=2)._repr_html_()


def test_a_column_may_hold_a_negative_benefit_but_not_a_negative_cost():
    data = pd.DataFrame({"v": [10.0, -10.0]})
    assert cd.CostBenefit.campaign(value="v").ecp(0.1, 0.5, data).tolist() == [1, -1]
    with pytest.raises(cd.InputError, match="negative in 1 rows"):
        cd.CostBenefit.campaign(value=1, contact="v").ecp(0.1, 0.5, data)


def test_an_entry_is_replaced_in_every_arm():
    one, other = (cd.CostBenefit.campaign(value=9, contact=contact) for contact in (1, 2))
    assert replace_costs(one, value=5) == cd.CostBenefit.campaign(value=5, contact=1)
    assert replace_costs({"a": one, "b": other}, contact=2) == {"a": other, "b": other}


def test_the_treated_set_does_not_depend_on_the_currency():
    large, small = (cd.CostBenefit.campaign(value=4 * unit, contact=unit) for unit in (10, 0.01))
    for costs in (large, small):
        np.testing.assert_allclose(costs.treatment_set(), [[1, 0.25], [1, 1], [0.25, 0.25]])
