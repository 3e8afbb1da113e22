import numpy as np
import pandas as pd
import polars as pl
import pytest
from pandas.testing import assert_frame_equal

import causaldecide as cd

COSTS = {
    "text": cd.CostBenefit.campaign(value=2, contact=1),
    "call": cd.CostBenefit.campaign(value=2, contact=5),
}


def long(text, call, index=None, **more):
    control = 10.0 + np.arange(len(text))
    return pd.concat(
        pd.DataFrame({"arm": arm, "ite": ite, "mean_treated": control + ite, **more}, index)
        for arm, ite in (("text", np.array(text)), ("call", np.array(call)))
    )


# Profits: text 3, 1, -1; call 7, -1, -3.
TABLE = long([2, 1, 0], [6, 2, 1], index=list("abc"))


def arms(table=TABLE, costs=COSTS, **options):
    return cd.decide(table, costs, control="none", **options)["arm"].tolist()


def test_each_row_gets_its_best_arm():
    decisions = cd.decide(TABLE, COSTS, control="none")
    assert decisions["arm"].to_dict() == {"a": "call", "b": "text", "c": "none"}
    assert decisions[["ecp", "ecp_text", "ecp_call"]].T.values.tolist() == [
        [7, 1, -1],
        [3, 1, -1],
        [7, -1, -3],
    ]
    assert decisions.attrs["allocation"]["by_arm"] == {"text": 1, "call": 1}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"budget": 2}, ["text", "text", "none"]),
        ({"budget": 5}, ["call", "none", "none"]),
        ({"capacity": 1}, ["call", "none", "none"]),
        ({"capacity": {"Call": 0}}, ["text", "text", "none"]),
        ({"capacity": {"call": 0, "total": 1}}, ["text", "none", "none"]),
        ({"eligible": {"call": [False, True, True]}}, ["text", "text", "none"]),
        ({"eligible": ["Yes", "no", "yes"]}, ["call", "none", "none"]),
        ({"eligible": ["y", 0, "true"]}, ["call", "none", "none"]),
        ({"eligible": pd.Categorical(["Yes", "no", "yes"])}, ["call", "none", "none"]),
        ({"action": "treat_none"}, ["none"] * 3),
        ({"action": "treat_all", "arm": "text"}, ["text"] * 3),
        ({"action": "treat_all", "arm": "call", "budget": 12}, ["call", "call", "none"]),
    ],
)
def test_limits_and_actions(options, expected):
    assert arms(**options) == expected


def test_the_lines_may_come_in_any_order_or_without_an_index():
    expected = cd.decide(TABLE, COSTS)
    assert_frame_equal(
        cd.decide(TABLE.iloc[[5, 1, 0, 4, 2, 3]], COSTS).sort_index(), expected, check_like=True
    )
    one = COSTS["text"]
    for bare in (TABLE.reset_index(drop=True), pl.from_pandas(TABLE)):
        assert arms(bare) == ["call", "text", "none"]
        assert arms(bare, one) == arms(TABLE, one) == ["call"] * 3


def test_a_row_without_a_line_for_an_arm_cannot_get_it():
    assert arms(TABLE.iloc[[0, 1, 2, 4, 5]]) == ["text", "text", "none"]


def test_a_column_of_the_arms_that_rows_were_in_is_not_a_long_table():
    table = pd.DataFrame({"arm": ["mail", "none"] * 2, "ite": 0.1, "p11": [0.2, 0.3, 0.4, 0.5]})
    assert len(cd.decide(table, cd.CostBenefit.campaign(value=20, contact=1))) == 4


def test_a_unit_gets_one_arm_and_pays_for_it_once():
    assert arms(long([1, 1], [2, 3], home="h"), unit="home") == ["call", "call"]
    assert arms(long([1, 1], [2, 3], home="h"), unit="home", budget=1) == ["text", "text"]


def test_an_amount_is_valued_linearly():
    table = pd.DataFrame({"ite": [10.0], "mean_treated": [50.0]})
    decisions = cd.decide(table, cd.CostBenefit.campaign(value=0.4, contact=1, incentive=0.05))
    assert decisions.loc[0, ["ecp", "expected_cost"]].tolist() == pytest.approx([0.5, 3.5])


@pytest.mark.parametrize(
    ("costs", "options", "message"),
    [
        ({"text": COSTS["text"]}, {}, "costs lacks 'call'"),
        (COSTS | {"call": cd.CostBenefit.campaign(value=3)}, {}, "must agree on b10"),
        (COSTS, {"capacity": {"cal": 3}}, "capacity names 'cal'"),
        (COSTS, {"action": "treat_all"}, "name one of 'text', 'call'"),
    ],
)
def test_mistakes_are_named(costs, options, message):
    with pytest.raises(cd.InputError, match=message):
        cd.decide(TABLE, costs, **options)


def test_files_get_hold_outs_of_their_own():
    def held(ids, seed=0):
        table = pd.DataFrame({"ite": 0.2, "p11": 0.5}, range(800))
        data = pd.DataFrame({"id": ids})
        return cd.decide(
            table, COSTS["text"].replace(contact=0), data=data, holdout=0.1, random_state=seed
        )["holdout"]

    first, second = held(np.arange(800)), held(np.arange(800, 1600))
    assert first.equals(held(np.arange(800.0), np.int64(0)))
    assert 50 < first.sum() < 110
    assert (first & second).sum() < 20 and (first & held(np.arange(800), 1)).sum() < 20


def test_contact_is_what_a_treated_row_costs_whatever_its_outcome():
    changed = cd.CostBenefit(b01=200, b00=200, c11=1, c01=11).replace(contact=20)
    assert (changed.c11, changed.c01) == (20, 30)
    by_row = cd.CostBenefit.campaign(value=9, contact="postage", incentive="gift")
    assert by_row.replace(contact=2) == cd.CostBenefit.campaign(
        value=9, contact=2, incentive="gift"
    )
    with pytest.raises(cd.InputError, match="may differ by row"):
        cd.CostBenefit(b11=9, c11="a", c01="b").replace(contact=1)
