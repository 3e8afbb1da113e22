import numpy as np
import pandas as pd
import pytest

import causaldecide as cd


@pytest.fixture(scope="module")
def judged(shop, analysis):
    """The held-out rows with their decision and doubly robust gain, worked out by hand."""
    rows = shop.join(analysis.held_out["TLearner"]).join(analysis.evaluation.scores[["s11", "s10"]])
    return rows.dropna(subset="ite").assign(
        treat=lambda t: 100 * t["ite"] > 10, gain=lambda t: 100 * (t["s11"] - t["s10"]) - 10
    )


def test_the_profile_gives_weighted_means_of_the_held_out_lists(analysis, judged):
    table = analysis.profile().fillna({"level": ""}).set_index(["covariate", "level"])
    traits = {
        ("income", ""): judged["income"],
        ("income", "(missing)"): judged["income"].isna(),
        ("region", "north"): judged["region"] == "north",
        ("member", "1"): judged["member"],
    }
    for key, values in traits.items():
        for side, rows in (("treated", judged["treat"]), ("rest", ~judged["treat"])):
            rows = rows & values.notna()
            mean = np.average(values[rows], weights=judged["weight"][rows])
            assert table.loc[key, side] == pytest.approx(mean, rel=1e-6)
    assert set(table.index.get_level_values(0)[:3]) == {"age", "region"}
    assert ("region", "Ms Rare") not in table.index


def test_the_profile_is_empty_when_nobody_is_treated(analysis):
    dear = analysis.with_costs(cd.CostBenefit.campaign(value=100, contact=500))
    assert dear.profile().empty


def test_segments_match_means_worked_out_by_hand(analysis, judged):
    table = analysis.segments("region").set_index(["segment", "list"])
    assert set(table.index.get_level_values(0)) == {"region is north", "region is south"}
    north = judged[judged["region"] == "north"]
    weights = north["weight"] / north["weight"].sum()
    for name, gain in (("targeted", north["gain"] * north["treat"]), ("treat_all", north["gain"])):
        line, mean = table.loc["region is north", name], weights @ gain
        assert line["rows"] == len(north) and line["estimate"] == pytest.approx(mean, rel=1e-5)
        error = np.sqrt(((weights * (gain - mean)) ** 2).sum())
        assert line["std_error"] == pytest.approx(error, rel=0.02)
    south = table.loc["region is south", "treat_all"]
    assert south["conf_low"] < -10 < south["conf_high"]


def test_segments_of_a_number_add_up_to_the_limited_rule(shop, analyse):
    limited = analyse(shop, capacity=600)
    table = limited.segments("income").query("list == 'targeted'")
    assert len(table) == 5 and table["segment"].iloc[-1] == "income is missing"
    whole = np.average(table[["estimate", "share"]], axis=0, weights=table["rows"])
    assert whole == pytest.approx([limited.verdict.profit["estimate"], 0.1])


def test_segments_refuse_what_is_unknown_or_came_after_treatment(shop, analyse):
    analysis = analyse(shop.assign(paid=shop["y"] * 25.0), covariates=["age"])
    assert len(analysis.segments("member")) == 4
    for name, cause in (("y", "is the outcome"), ("paid", "gives away"), ("aeg", "Did you mean")):
        with pytest.raises(cd.InputError, match=cause):
            analysis.segments(name)


def test_a_level_that_is_one_cluster_is_not_named(shop, analyse):
    frame = shop.assign(home=shop.index // 100, owner=[f"Mr {i // 100}" for i in shop.index])
    analysis = analyse(frame, covariates=["age"], unit="home")
    assert set(analysis.segments("owner")["segment"]) == {"owner is (other)"}


def test_each_arm_has_its_profile_and_its_line_in_a_segment(offers):
    analysis = offers()
    vip = analysis.profile().query("covariate == 'vip'").set_index("arm")
    assert vip["treated"].to_dict() == pytest.approx({"dear": 1, "cheap": 0})
    table = analysis.segments("vip").query("segment == 'vip = 1'")
    profits = dict(zip(table["arm"], table["estimate"], strict=True))
    assert profits == pytest.approx({None: 6, "cheap": 2, "dear": 6}, abs=0.2)


def test_without_costs_segments_are_effects_and_nobody_is_profiled(offers):
    analysis = offers(costs=None)
    effects = analysis.segments("vip").set_index(["segment", "arm"])["estimate"].to_dict()
    expected = {(0, "cheap"): 1.5, (0, "dear"): 0, (1, "cheap"): 3, (1, "dear"): 10}
    assert effects == pytest.approx(
        {(f"vip = {vip}", arm): effect for (vip, arm), effect in expected.items()}, abs=0.2
    )
    for call in (analysis.profile, analysis.rule_tree):
        with pytest.raises(cd.InputError, match="needs costs"):
            call()


def test_a_factors_levels_keep_their_order(shop, analyse):
    frame = shop.assign(region=pd.Categorical(shop["region"], ["south", "Ms Rare", "north"]))
    segments = analyse(frame, covariates=["region"]).segments()["segment"]
    assert list(segments.unique()) == ["region is south", "region is north"]
