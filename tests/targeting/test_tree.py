import re

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier

import causaldecide as cd
from causaldecide.targeting import mimic as trees

pytestmark = pytest.mark.filterwarnings("ignore::causaldecide.StatisticalWarning")


def meets(row, condition):
    """Read one printed condition as a person would."""
    name = next(name for name in row if name in condition.split())
    value = row[name]
    if value != value:
        return "missing" in condition
    if levels := re.fullmatch(r"\w+ is (not )?(.*)", condition):
        return (value in levels[2].split(" or ") or levels[2] == "known") != bool(levels[1])
    for old, new in ((" = ", " == "), ("≤", "<="), ("≥", ">="), (",", ""), ("(or missing)", "")):
        condition = condition.replace(old, new)
    return eval(condition, row.copy())


def test_the_printed_rules_are_the_rules_applied(shop, analyse):
    swayed = (shop["income"] > 40_000) | shop["income"].isna() | (shop["member"] == 1)
    frame = shop.assign(y=shop["y"].where(swayed | (shop["w"] == 0), 0))
    tree, rows = analyse(frame).rule_tree(6), shop.head(500)
    conditions, applied = tree.rules["condition"], tree.apply(rows)
    assert conditions.str.contains("missing").any() and tree.rules["share"].sum() == pytest.approx(
        1
    )
    for row, number in zip(rows.to_dict("records"), applied["rule"], strict=True):
        met = [
            k for k, text in conditions.items() if all(meets(row, c) for c in text.split(" and "))
        ]
        assert met == [number]
    assert (applied["treat"] == tree.rules["treat"][applied["rule"]].to_numpy()).all()


def test_the_tree_earns_most_of_what_can_be_earned_and_its_interval_says_so(shop, analysis):
    tree, worth = analysis.rule_tree(), 100 * shop["effect"] - 10
    earned = (worth * tree.apply(shop)["treat"]).mean()
    assert earned > 0.8 * worth.clip(lower=0).mean()
    rules, full, difference = tree.profit.to_dict("records")
    assert rules["conf_low"] < earned < rules["conf_high"]
    assert full["estimate"] == pytest.approx(analysis.verdict.profit["estimate"])
    assert difference["estimate"] == pytest.approx(rules["estimate"] - full["estimate"])
    assert difference["std_error"] < rules["std_error"]
    assert "Ms Rare" not in repr(tree)


@pytest.mark.parametrize("limits", [{}, {"capacity": 500, "budget": 4000}])
def test_no_rule_depends_on_the_outcomes_of_its_own_fold(shop, analyse, limits):
    folds = np.arange(len(shop)) % 4

    def means(frame):
        analysis = analyse(frame, folds=folds, **limits)
        scores = trees.held_out_rule(analysis, *trees.banded(analysis), 3).means
        return np.vstack([scores.effect, scores.treated])

    fold = folds == 2
    before, after = means(shop), means(shop.assign(y=np.where(fold, 1 - shop.y, shop.y)))
    np.testing.assert_array_equal(before[:, fold], after[:, fold])
    assert (before[1, ~fold] != after[1, ~fold]).all()


def test_a_learner_that_memorises_noise_shows_no_gain(shop, analyse, rng):
    noise = shop.assign(y=rng.integers(2, size=len(shop))).head(1500)
    learner = cd.TLearner(RandomForestClassifier(5))
    free = cd.CostBenefit(b11=100, b10=100)
    profit = analyse(noise, costs=free, learner=learner).rule_tree(6).profit.iloc[0]
    assert profit["conf_low"] < 0 < profit["conf_high"]


def test_limits_and_units_apply_to_the_tree_too(shop, analyse):
    tree = analyse(shop, capacity=300, unit="home").rule_tree()
    assert tree.profit["share"][:2].tolist() == pytest.approx([0.1, 0.1])
    assert "Add up ecp within each 'home'" in repr(tree) and "until the limit" in repr(tree)
    assert (tree.apply(shop)["treat"].groupby(shop["home"]).nunique() == 1).all()


def test_without_covariates_there_is_one_rule(shop, analyse):
    analysis = analyse(shop, covariates=[])
    assert analysis.rule_tree().rules["condition"].tolist() == ["every row"]
    with pytest.raises(cd.InputError, match="depth must be at most 6"):
        analysis.rule_tree(7)


def test_under_a_budget_the_rules_say_where_it_runs_out(shop, analyse):
    tree = analyse(shop, budget=6000).rule_tree()
    rules = tree.rules
    # A contact costs 10, so the budget pays for a tenth of the rows.
    assert rules["spend"].sum() == pytest.approx(1)
    assert rules["reached"] @ rules["share"] == pytest.approx(0.1)
    assert rules["reached"].is_monotonic_decreasing
    assert rules["reached"].between(0, 1, inclusive="neither").sum() == 1


def test_rules_name_the_arm_and_a_tight_budget_moves_them_to_the_cheap_one(offers):
    free = offers().rule_tree()
    assert set(free.rules["condition"][free.rules["arm"] == "dear"]) == {"vip = 1"}
    applied = free.apply(pd.DataFrame({"vip": [1, 0, 0], "young": [0, 1, 0]}))
    assert applied["arm"].tolist() == ["dear", "cheap", "none"]
    assert applied["treat"].tolist() == [True, True, False]
    assert "Give “dear” to vip = 1" in repr(free)
    # Half are VIPs, and a quarter young but not VIPs: they earn 6 and 2.
    profit = free.profit.iloc[0]
    assert profit["conf_low"] < 0.5 * 6 + 0.25 * 2 < profit["conf_high"]
    tight = offers(budget=0.4 * 3000).rule_tree().rules
    assert set(tight["arm"][tight["reached"] > 0]) == {"cheap"}


def test_rules_print_in_the_readers_words(shop, analyse):
    costs = cd.CostBenefit.outcomes("more", 0.1)
    text = repr(analyse(shop, costs=costs, row_name="patients", outcome_name="cures").rule_tree())
    assert "extra cures per 1,000 patients treated" in text
    assert not re.findall(r"(?i)\b(rows?|ecp|profit)\b", text)


def test_rules_that_are_not_advised_say_so(analysis):
    dear = analysis.with_costs(cd.CostBenefit.campaign(value=100, contact=500))
    assert "not advised" in repr(dear.rule_tree()) and analysis.rule_tree().warning is None


def test_shares_are_of_all_rows_though_the_tree_grew_on_some(shop, analysis, monkeypatch):
    monkeypatch.setattr(trees, "_GROWING_ROWS", 500)
    tree = analysis.rule_tree(2)
    weights = shop["weight"].groupby(tree.apply(shop)["rule"]).sum()
    assert len(weights) > 1
    np.testing.assert_allclose(tree.rules["share"], weights / weights.sum())
