"""Each rule by which the verdict chooses, on trials whose held-out figures are known exactly."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr, ndtri

import causaldecide as cd
from causaldecide.decision.limits import Limits
from causaldecide.evaluation.posterior import ProfitPosterior, covariance
from causaldecide.evaluation.predictions import PredictedProfit

N = 1000
X = np.repeat(ndtri((np.arange(N // 2) + 0.5) / (N // 2)), 2)
# The standard error of one arm's effect. Effects and predictions below are in this unit.
SE = np.sqrt(2 / N)
pytestmark = pytest.mark.filterwarnings("ignore::causaldecide.StatisticalWarning")


def judged(true, predicted=None, *, labels=None, costs=None, unit=None, **columns):
    """Every arm has the same values of `X`, each with noise of 1 and of -1, so any list's measured
    profit is its true one. ``true`` and the rest have an entry for each treated arm."""
    labels, count = labels or ["none", *"abcde"[: len(true)]], len(true)
    y = np.concatenate([SE * effect + np.resize([1, -1], N) for effect in [0, *true]])
    data = pd.DataFrame({"arm": np.repeat(labels, N), "y": y})
    if unit:
        data[unit] = np.arange(len(data)) // 2
    study = cd.Study(
        data, outcome="y", treatment="arm", control=labels[0], covariates=[], outcome_type="amount"
    )
    table = pd.DataFrame({"arm": np.tile(labels[1:], len(data))}, data.index.repeat(count))
    for name, by_arm in (columns | {"ite": true if predicted is None else predicted}).items():
        values = np.transpose([np.resize(SE * np.asarray(v), len(data)) for v in by_arm]).ravel()
        table[name] = values
        table.loc[:, name.replace("ite", "mean_treated")] = values
    costs = costs or cd.CostBenefit.campaign(value=1 / SE)
    table = table if count > 1 else table.drop(columns="arm")
    return cd.evaluate(study, table, costs, method="paper", rankers=["ecp"], unit=unit)


def test_an_arm_picked_from_several_is_settled_only_beyond_bonferronis_bound():
    """The bound is 1.96 standard errors for one arm, and 2.58 for five."""
    assert judged([2.3]).verdict().recommendation == "treat_all"
    assert judged([2.8, 0, 0, 0, 0]).verdict().recommendation == "treat_all"
    verdict = judged([2.3, 0, 0, 0, 0]).verdict()
    assert (verdict.action, verdict.arm, verdict.recommendation) == ("treat_all", "a", "undecided")
    assert verdict.action_profit["conf_low"] == pytest.approx(2.3 - 2.58, abs=0.03)
    assert verdict.action_effect["conf_low"] / SE == pytest.approx(2.3 - 2.58, abs=0.03)
    assert verdict.choices["conf_low"][verdict.place] == pytest.approx(2.3 - 1.96, abs=0.03)


def test_treating_nobody_is_settled_only_if_every_arm_does_worse():
    assert judged([-2.3, -2.3]).verdict().recommendation == "treat_none"
    verdict = judged([-2.3, -1.5]).verdict()
    assert (verdict.action, verdict.recommendation) == ("treat_none", "undecided")
    assert verdict.best_arm == "b"


@pytest.mark.parametrize(("level", "settled"), [(0, True), (5, False), (-5, False)])
def test_targeting_is_settled_only_if_it_beats_both_simple_choices(level, settled):
    verdict = judged([level + 6 * X]).verdict()
    assert verdict.action == "target"
    assert (verdict.recommendation == "target") == settled
    assert ("not shown to beat “a” for everyone" in verdict.headline) == (level > 0)


def test_the_simpler_choice_wins_a_near_tie():
    verdict = judged([0.1], [0.1 + 0.5 * X]).verdict()
    target, everyone, _ = verdict.choices["expected_profit"]
    assert (verdict.action, verdict.near_tie) == ("treat_all", True)
    assert 0 < target - everyone < 0.15
    assert "targeting is expected to add too little" in verdict.headline
    assert verdict.choices["contending"].all()


def test_a_material_gain_is_targeted_at_less_than_even_odds():
    verdict = judged([0.8 * X], [1.2 * X]).verdict()
    assert (verdict.action, verdict.near_tie) == ("target", False)
    assert verdict.chance_best < 0.5
    assert "best bet" not in verdict.headline


def test_a_small_gain_is_targeted_if_it_is_likely():
    verdict = judged([4.5 + 3 * X]).verdict()
    target, everyone, _ = verdict.choices["expected_profit"]
    assert verdict.action == "target"
    assert 0 < target - everyone < 0.15


@pytest.mark.parametrize(("sign", "action"), [(1, "treat_all"), (-1, "treat_none")])
def test_a_list_that_gives_nearly_everyone_one_arm_is_called_that(sign, action):
    verdict = judged([sign * (9 + 5 * X)]).verdict()
    assert 0.03 < min(verdict.share, 1 - verdict.share) < 0.05
    assert verdict.action == action
    assert not verdict.choices["contending"][0]
    assert verdict.chance_best > 0.99


def test_a_short_list_that_gains_much_is_kept():
    verdict = judged([np.where(X > 1.9, 40, -3)]).verdict()
    assert verdict.action == "target"
    assert verdict.instruction == "Give “a” to 56 of the 2,000 rows"


def test_a_high_chance_must_be_borne_out_by_the_printed_interval():
    """The slope is six standard errors, but the rows left out lose little."""
    for level in (6.0, 3.0):
        verdict = judged([level + 6 * X]).verdict()
        z = verdict.advantage["estimate"] / verdict.advantage["std_error"]
        assert verdict.chance_best == pytest.approx(max(0.9, ndtr(z)), abs=0.005)
        assert 0 < verdict.loss_if_wrong < verdict.advantage["std_error"]
        assert (z < 1.28) == (level == 6)


def test_a_choice_that_is_beaten_on_the_held_out_rows_is_never_advised():
    """The order is right but for the rows that the list leaves out, which gain the most."""
    verdict = judged([np.where(X < -1.3, 12, 12 * X + 12)], [10 * X + 13]).verdict()
    assert verdict.choices["expected_profit"].idxmax() == 0
    assert verdict.advantage["conf_high"] < 0
    assert (verdict.action, verdict.near_tie) == ("treat_all", False)
    assert verdict.headline.endswith("and targeting does worse.")


@pytest.mark.parametrize("scale", [0.01, 1, 3])
def test_predictions_on_another_scale_are_weighed_by_what_was_measured(scale):
    verdict = judged([12 * X], [12 * scale * X]).verdict()
    assert verdict.choices["expected_profit"][0] == pytest.approx(12 * X.clip(0).mean(), rel=0.06)


def test_predictions_that_the_rows_refute_are_noise():
    verdict = judged([1.0], [1 + 8 * X]).verdict()
    assert verdict.action == "treat_all"
    assert verdict.chance_best == pytest.approx(ndtr(1), abs=0.04)
    assert verdict.choices["expected_profit"][0] == pytest.approx(verdict.share, abs=0.05)


def test_a_difference_that_all_arms_share_does_not_vouch_for_their_own():
    wave = 6 * np.sign(np.sin(40 * X))
    verdict = judged([30 + 8 * X] * 2, [30 + 8 * X + wave, 30 + 8 * X - wave]).verdict()
    assert verdict.share == 1
    assert verdict.action == "treat_all"


def test_equal_arms_may_tie_and_costs_set_them_apart():
    assert 0.6 < judged([8, 8, 8]).verdict().chance_best < 0.95
    contacts = {"a": 1.5, "b": 1.0}
    costs = {k: cd.CostBenefit.campaign(value=1 / SE, contact=c) for k, c in contacts.items()}
    verdict = judged([8.8, 8], costs=costs).verdict()
    assert verdict.choices["estimate"][1:3].idxmax() == 1
    assert verdict.arm == "b"
    apart = judged([60, 5, -40]).verdict().choices["expected_profit"][1:4]
    np.testing.assert_allclose(apart, [60, 5, -40], atol=0.1)


@pytest.mark.parametrize(("effect", "arm"), [(10, "a"), (40, "b")])
def test_an_arm_that_was_hardly_tried_needs_more_than_a_higher_estimate(effect, arm):
    data = pd.DataFrame({"arm": np.repeat(["none", "a", "b"], [N, N, 12])})
    data["y"] = SE * data["arm"].map({"none": 0, "a": 5, "b": effect}) + np.resize(
        [1, -1], len(data)
    )
    study = cd.Study(data, outcome="y", treatment="arm", control="none", covariates=[])
    table = pd.DataFrame({"arm": ["a", "b"] * len(data)}, data.index.repeat(2))
    table = table.assign(ite=0.0, mean_treated=0.0)
    verdict = cd.evaluate(study, table, cd.CostBenefit.outcomes(), method="paper").verdict()
    assert verdict.choices["expected_profit"].idxmax() == 2
    assert verdict.arm == arm


def test_what_only_the_final_model_sees_gets_no_credit():
    verdict = judged([0.1], [0.1 + 0.01 * X], ite_final=[0.1 + 3 * X]).verdict()
    assert verdict.action == "treat_all"


@pytest.mark.parametrize(("shift", "matched"), [(-2.3, True), (2.3, True), (-0.3, False)])
def test_the_interval_is_for_a_list_of_the_deployed_size(shift, matched):
    verdict = judged([4 * X], ite_final=[4 * (X + shift)]).verdict()
    measured = -shift * matched < X
    assert verdict.share == pytest.approx(ndtr(shift), abs=0.002)
    assert verdict.exposure.mean() == pytest.approx(measured.mean(), abs=0.002)
    assert verdict.profit["estimate"] == pytest.approx((4 * X * measured).mean(), abs=0.02)


def test_an_empty_list_has_no_figure():
    verdict = judged([-1.0], [X], ite_final=[X - 9]).verdict()
    assert (verdict.share, verdict.profit["estimate"], verdict.exposure.sum()) == (0, 0, 0)
    assert list(verdict.figures()) == ["“a” for everyone, against treating nobody"]


@pytest.mark.parametrize(("slope", "low", "high"), [(6, 0.99, 1), (0, 0, 0.1)])
def test_under_a_limit_the_chance_is_against_a_random_list(slope, low, high):
    verdict = judged([30 + slope * X], [30 + 6 * X]).verdict(share=0.3)
    assert (verdict.action, verdict.against_random) == ("treat_all", True)
    assert low <= verdict.chance_best <= high
    assert "list beats both a random list of equal spend and treating nobody" in verdict.risk
    assert ("order beats a random one" in verdict.grounds) == bool(slope)
    lead = 6 * (X * (np.quantile(X, 0.7) < X)).mean() * bool(slope)
    assert verdict.over_random["estimate"] == pytest.approx(lead, abs=0.05)
    assert [name[:9] for name in verdict.figures()] == ["This list", "A random ", "This list"]
    table = verdict.choices.set_index("action")
    assert list(table.index[table["contending"]]) == ["treat_all", "treat_none", "random"]
    assert table.loc["random", "expected_profit"] == pytest.approx(9, abs=0.05)
    assert table.loc["random", "estimate"] == pytest.approx(9, abs=0.05)


def test_a_limited_list_is_named_for_what_it_would_be_without_the_limit():
    assert judged([2 + 6 * X]).verdict(share=0.3).action == "target"
    assert judged([-2 + 6 * X]).verdict(share=0.02).action == "target"
    assert not judged([2 + 6 * X]).verdict(share=0.9).against_random
    assert not judged([5.0]).verdict(share=0.3).against_random
    few = np.where(np.arange(N) >= N - 6, 0.1, -20)
    verdict = judged([4 + 6 * X, 4 + 6 * X + few]).verdict(share=0.3)
    assert verdict.targeting.deployed[1].any()
    assert (verdict.action, verdict.arm, verdict.against_random) == ("treat_all", "a", True)
    assert verdict.instruction == "Give “a” to 900 of the 3,000 rows"


@pytest.mark.parametrize(
    ("true", "share", "instruction", "figures"),
    [
        ([5.0], None, "Give “a” to everyone", {"Targ": 5, "“a” ": 5, "lead": 0}),
        ([-3 + X], None, "Treat nobody", {"Targ": 0, "“a” ": -3}),
        ([1.0, 9.0], None, "Give “b” to everyone", {"This": 9, "Choo": 9, "lead": 0}),
        ([9 * X, -9.0], None, "Give “a” to 1,500", {"Targ": 3.6, "The ": 0, "lead": 3.6}),
        ([9 * X], 0.9, "Give “a” to 1,000", {"Targ": 3.6, "A ra": 0, "lead": 3.6}),
        ([-9.0, 20 + X], 0.5, "Give “b” to 1,500", {"This": 10.4, "A ra": 10, "lead": 0.4}),
    ],
)
def test_each_figure_is_named_for_what_it_measures(true, share, instruction, figures):
    verdict = judged(true).verdict(share=share)
    assert verdict.instruction.startswith(instruction)
    assert verdict.picks_rows == instruction[-1].isdigit()
    printed = {
        name[:4] if name.endswith("against treating nobody") else "lead": float(text.split()[0])
        for name, text in verdict.figures().items()
    }
    assert printed == pytest.approx(figures, abs=0.06)
    if share == 0.5:
        assert verdict.grounds.startswith("on average it beats treating nobody, ")


def test_what_each_row_s_own_cost_adds_is_taken_as_known(rng):
    data = pd.DataFrame({"w": np.arange(N) % 2, "y": np.arange(N) // 2 % 2, "fee": rng.random(N)})
    study = cd.Study(data, outcome="y", treatment="w", covariates=[], propensity=0.5)
    table = pd.DataFrame({"ite": 0.0, "p11": 0.5}, data.index)
    rule = cd.evaluate(
        study, table, cd.CostBenefit.campaign(value=10, contact="fee"), method="paper"
    ).rule()
    cheap = 1.0 * (data["fee"] < 0.5).to_numpy()[None]
    mean, _ = ProfitPosterior.of(rule).profits([cheap, 1 - cheap])
    assert mean[0] - mean[1] == pytest.approx((data["fee"] * (1 - 2 * cheap[0])).mean(), rel=0.2)


def test_arms_open_to_few_rows_do_not_set_the_scale_of_a_near_tie():
    rule = judged([5.0, 5.0, 5.0]).rule()
    few = np.arange(4 * N) % N < N // 10
    sample = replace(rule.sample, eligible=np.array([few | True, few, few]))
    assert ProfitPosterior.of(replace(rule, sample=sample)).arm_error == pytest.approx(1, rel=0.1)


def test_an_active_control_goes_by_its_name():
    for effect in (-4.0, 4.0, 6 * X):
        text = str(judged([effect], labels=["ZDV", "ddI"]).verdict())
        assert "“ZDV” for everyone" in text
        assert "nobody" not in text
    assert judged([-4.0], labels=["ZDV", "ddI"]).verdict().instruction == "Give “ZDV” to everyone"


def test_a_list_of_units_counts_units():
    verdict = judged([6 * X], unit="id").verdict()
    assert verdict.instruction == "Give “a” to 500 of the 1,000 groups of rows"


def test_the_errors_are_those_of_the_intervals():
    """Rare events and an unstable rule both widen them."""
    wave = np.sin(40 * X)
    evaluation = judged([X], ite_shift_1=[wave], ite_shift_2=[-wave])
    sampling, unstable = evaluation.sample.sampling, evaluation.verdict().targeting.profit
    stable = replace(unstable, instability=0.0)
    few = evaluation.sample.profit.statistic(1.0 * (np.arange(2 * N) < 3))
    errors = covariance(sampling, [unstable, stable, few])
    sds, intervals = np.sqrt(np.diag(errors)), list(map(sampling.interval, [unstable, stable, few]))
    np.testing.assert_allclose(
        sds, [(i["conf_high"] - i["conf_low"]) / 3.92 for i in intervals], 1e-4
    )
    assert sds[2] > 1.1 * intervals[2]["std_error"]
    assert errors[0, 1] == pytest.approx(sds[1] ** 2, rel=0.01)


def test_an_unstable_model_s_slope_is_less_sure():
    wave = 3 * np.sin(40 * X)
    steady, unsteady = (
        judged([3 * X], **shifts).verdict().comparison.posterior.draws[:, 1].std()
        for shifts in ({}, {"ite_shift_1": [wave], "ite_shift_2": [-wave]})
    )
    assert unsteady > 1.15 * steady


def test_levels_that_differ_between_folds_say_nothing_of_the_order():
    rule = judged([X]).rule()
    fold = np.arange(2 * N) % 2
    moved = replace(rule.means, effect=rule.means.effect + fold, treated=rule.means.treated + fold)
    parts = [PredictedProfit(r).parts[0] for r in (rule, replace(rule, means=moved, fold=fold))]
    assert np.abs(parts[0] - parts[1]).mean() < 0.01


def test_a_verdict_saved_by_an_older_version_keeps_its_action():
    evaluation = judged([1, 8, 1])
    verdict = evaluation.verdict()
    old = replace(verdict, arm="c", choices=verdict.choices.drop(columns=["advised", "contending"]))
    restored = old.restored(evaluation.rule(), Limits())
    assert restored.action_policy.mean(axis=1).tolist() == [0, 0, 1]
    assert restored.choices["contending"].tolist() == [False, False, True, True, False]


def test_the_risk_gives_a_loss_only_where_there_is_one_to_speak_of():
    verdict = judged([1.0]).verdict()
    assert verdict.risk == (
        "The chance that this is the best choice is 84%. "
        f"If it is not, expect it to fall short by {verdict.loss_if_wrong:.2f} per row."
    )
    # The mean of a normal tail beyond one standard error.
    assert verdict.loss_if_wrong == pytest.approx(0.525, abs=0.05)
    assert replace(verdict, loss_if_wrong=0.005).risk.endswith("expect next to no difference.")
    assert judged([4.0]).verdict().risk == "The chance that this is the best choice is over 99%."


def test_a_targeted_list_of_several_arms_gives_their_shares_and_takes_no_bound():
    verdict = judged([9 * X, -9 * X]).verdict()
    assert "Share of rows by treatment: “a” 50%, “b” 50%." in verdict.lines()
    assert verdict.action_profit == verdict.profit
    assert "Share of" not in str(judged([1.0, 9.0]).verdict())


@pytest.mark.parametrize(("low", "shown"), [(0.1, True), (-0.1, False)])
def test_the_order_is_judged_by_the_advised_list_s_own_lead(low, shown):
    verdict = judged([30 + 6 * X]).verdict(share=0.3)
    of_list, of_targeting = (verdict.advantage | {"conf_low": end} for end in (low, -low))
    grounds = replace(verdict, over_random=of_list, advantage=of_targeting).grounds
    assert ("order beats a random one" in grounds) == shown


@pytest.mark.parametrize("growth", [2, 4])
def test_the_final_model_is_credited_with_up_to_twice_the_tested_spread(growth):
    verdict = judged([12 * X], ite_final=[12 * growth * X]).verdict()
    tested = 12 * X.clip(0).mean()
    assert verdict.choices["expected_profit"][0] == pytest.approx(2 * tested, rel=0.03)


def test_a_slope_that_the_rows_cannot_measure_is_0_in_a_third_of_draws_and_else_near_1():
    slopes = ProfitPosterior.of(judged([0.0], [0.01 * X]).rule()).draws[:, 1]
    noise, on_scale = np.abs(slopes) < 1e-9, slopes < 5
    assert noise[on_scale].mean() == pytest.approx(1 / 3, abs=0.04)
    assert slopes[on_scale & ~noise].mean() == pytest.approx(1, abs=0.05)


def test_arms_of_equal_effect_are_seen_as_such_under_unequal_incentives():
    """Half of what “b” brings is given away, so its profit is then just half that of “a”."""
    costs = {
        arm: cd.CostBenefit.campaign(value=1 / SE, incentive=share / SE)
        for arm, share in (("a", 0.0), ("b", 0.5))
    }
    draws = ProfitPosterior.of(judged([8.0, 8.0], costs=costs).rule()).draws
    assert np.isclose(draws[:, 0], 2 * draws[:, 1], atol=1e-4).mean() > 0.4


def test_nothing_can_be_lost_under_costs_that_cancel_the_benefits():
    data = pd.DataFrame({"w": np.arange(400) % 2, "y": np.arange(400) // 2 % 2})
    study = cd.Study(data, outcome="y", treatment="w", covariates=[], propensity=0.5)
    table = pd.DataFrame({"ite": 0.0, "p11": 0.5}, data.index)
    verdict = cd.evaluate(study, table, cd.CostBenefit(b11=1, c11=1), method="paper").verdict()
    assert (verdict.action, verdict.chance_best, verdict.expected_loss) == ("treat_none", 1, 0)
