"""The forecast, against the known profit of the list delivered."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import causaldecide as cd
from causaldecide.campaign.forecast import _Correction
from causaldecide.campaign.ridge import Ridge
from causaldecide.decision.costs import compile_payoff
from causaldecide.decision.estimates import Estimates


def covers(found, truth):
    return found["conf_low"] <= truth <= found["conf_high"]


def test_an_empty_list_earns_nothing(model, new):
    rejected = new[~model.decide(new).treat]
    for found in (
        model.decide(rejected),
        model.decide(new, "treat_none"),
        model.decide(new, budget=0),
    ):
        assert not found.treat.any()
        assert set(found.attrs["profit"].values()) == {0}
    assert model.decide(rejected, "treat_all").attrs["profit"]["conf_high"] < 0


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"capacity": 300},
        {"budget": 4000, "allocation": "paper"},
        {"ranker": "ite"},
        {"cautious": True},
        {"holdout": 0.5},
        {"eligible": "mail"},
        {"action": "treat_all"},
        {"unit": "home"},
    ],
)
def test_every_option_is_forecast_for_its_own_list(model, new, options):
    found = model.decide(new, **options)
    truth = (new.true * new.worth - found.expected_cost)[found.treat].sum()
    assert covers(found.attrs["profit"], truth)
    assert covers(found.attrs["extra_outcomes"], new.true[found.treat].sum())
    assert found.attrs["profit"]["std_error"] < 3.5 * found.treat.sum()


def test_new_costs_need_none_of_the_old_ones_columns(model, new):
    costs = cd.CostBenefit.campaign(value=50, contact=1, incentive=4)
    found = model.decide(new.drop(columns="worth"), costs=costs)
    treated = 0.3 + 0.01 * new.recency + new.true
    assert covers(found.attrs["profit"], (50 * new.true - 1 - 4 * treated)[found.treat].sum())


def test_on_the_studys_rows_it_agrees_with_the_verdict(shop_analysis):
    rows, judged = len(shop_analysis.study), shop_analysis.verdict.profit
    found = shop_analysis.decide(action="target").attrs["profit"]
    assert abs(found["estimate"] / rows - judged["estimate"]) < judged["std_error"] / 3
    assert 0.8 < found["std_error"] / rows / judged["std_error"] < 1.25
    everyone = shop_analysis.decide(action="treat_all").attrs["profit"]["estimate"] / rows
    assert everyone == pytest.approx(shop_analysis.verdict.everyone["estimate"], abs=0.05)


def test_segments_where_the_model_is_wrong_are_corrected(make_study, rng):
    """A logit sees no trend in either covariate, but the effect has a valley and a chessboard."""
    frame = pd.DataFrame(rng.uniform(-1, 1, (20_000, 3)), columns=list("abc"))
    effect = 0.3 * (frame.a.abs() - 0.5) + 0.1 * np.sign(frame.b * frame.c)
    frame["w"] = rng.integers(2, size=len(frame))
    frame["y"] = 1 * (rng.random(len(frame)) < 0.5 + frame.w * effect)
    costs = cd.CostBenefit.campaign(value=1)
    analysis = cd.analyze(
        make_study(frame, propensity=0.5), costs, learner=cd.TLearner(), compare=[]
    )
    for segment in (frame.a.abs() < 0.3, frame.a > 0.7, (frame.b > 0) & (frame.c > 0)):
        found, truth = analysis.decide(frame[segment], "treat_all"), effect[segment].sum()
        assert covers(found.attrs["profit"], truth)
        assert not covers(found.attrs["profit"], found.ecp.sum())


def test_choosing_on_noise_promises_nothing(make_study):
    """With no effect, the chosen rows' ecp still adds up to a gain."""
    claimed, errors = [], []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        frame = pd.DataFrame(rng.normal(size=(1000, 10))).add_prefix("x")
        frame = frame.assign(w=rng.integers(2, size=1000), y=rng.integers(2, size=1000))
        study, costs = make_study(frame, propensity=0.5), cd.CostBenefit.campaign(value=1)
        found = cd.analyze(study, costs, learner=cd.TLearner(), compare=[]).decide(action="target")
        profit = found.attrs["profit"]
        errors.append(profit["estimate"] / profit["std_error"])
        claimed.append(found.ecp[found.treat].sum() / profit["std_error"])
    assert np.mean(claimed) > 1.2
    assert abs(np.mean(errors)) < 0.6
    assert 0.45 < np.std(errors) < 1.4


def test_several_arms(offers):
    sim, model = offers
    truth = Estimates.read(sim.truth)
    ecp = pd.DataFrame(
        compile_payoff(sim.costs, truth.labels).ecp(truth.means).T, columns=truth.labels
    )
    for options in (
        {"action": "target", "budget": 8000},
        {"action": "treat_all", "arm": truth.labels[2]},
    ):
        found = model.decide(sim.data, **options)
        earned = sum(ecp[arm][found.arm == arm].sum() for arm in truth.labels)
        assert covers(found.attrs["profit"], earned)


def test_observed_revenue_takes_the_place_of_the_benefits(analyse_shop, shop, new):
    frame = shop(8000, 5)
    frame["paid"] = 300.0 * frame.buy
    costs = cd.CostBenefit.campaign(value=100, contact=5)
    found = analyse_shop(frame, costs, revenue="paid").decide(new, "target")
    assert covers(found.attrs["profit"], (300 * new.true - 5)[found.treat].sum())
    assert not covers(found.attrs["profit"], found.ecp[found.treat].sum())


def test_clusters_widen_it(make_study, rng):
    shop = np.arange(4000) // 100
    frame = pd.DataFrame({"x": rng.normal(size=4000), "shop": shop, "w": shop % 2})
    frame["y"] = 1 * (rng.random(4000) < rng.uniform(0.1, 0.9, 40)[shop])
    study, costs = (
        make_study(frame, cluster="shop", propensity=0.5),
        cd.CostBenefit.campaign(value=1),
    )
    analysis = cd.analyze(study, costs, learner=cd.TLearner(), compare=[])
    found = analysis.decide(frame[frame.x > 0], "treat_all")
    means = frame.groupby("shop").y.mean()
    assert found.attrs["profit"]["std_error"] / len(found) == pytest.approx(
        means.std() / 10**0.5, rel=0.25
    )


def test_no_forecast_for_rows_that_the_study_never_treated(make_study, rng):
    frame = pd.DataFrame({"x": rng.normal(size=4000)})
    frame["chance"] = np.where(frame.x > 1, 0.002, 0.5)
    frame = frame.assign(w=1 * (rng.random(4000) < frame.chance), y=rng.integers(2, size=4000))
    study = make_study(frame, ["x"], propensity="chance")
    with pytest.warns(cd.StatisticalWarning):
        analysis = cd.analyze(
            study, cd.CostBenefit.campaign(value=1), learner=cd.TLearner(), compare=[]
        )
    attrs = analysis.decide(frame[frame.x > 1.2], "treat_all").attrs
    assert "profit" not in attrs
    assert "almost no chance" in attrs["no_forecast"]
    assert "profit" in analysis.decide(frame[frame.x < 0.5], "treat_all").attrs


def test_a_ranking_on_noise_is_as_unsure_as_the_verdict_finds_it(make_study, rng):
    """The model's instability adds as much again to the variance of the ranking's gain."""
    frame = pd.DataFrame(rng.normal(size=(2000, 20))).add_prefix("x")
    frame = frame.assign(w=rng.integers(2, size=2000), y=rng.integers(2, size=2000))
    study, costs = make_study(frame, propensity=0.5), cd.CostBenefit.campaign(value=1)
    analysis = cd.analyze(study, costs, learner=cd.TLearner(), compare=[])
    forecast = analysis.decide(action="target", capacity=400).attrs["profit"]
    judged = analysis.evaluation.verdict(share=0.2).profit
    assert forecast["std_error"] / 2000 == pytest.approx(judged["std_error"], rel=0.15)


def test_an_arm_that_few_rows_could_have_had_is_as_unsure_as_the_verdict_finds_it(make_study, rng):
    frame = pd.DataFrame({"x": rng.normal(size=2000), "y": rng.integers(2, size=2000)})
    frame["chance"] = np.where(frame.x > 1.6, 0.001, 0.5)
    frame["w"] = 1 * ((rng.random(2000) < 0.5) & (frame.x <= 1.6))
    study, costs = make_study(frame, ["x"], propensity="chance"), cd.CostBenefit.campaign(value=1)
    with pytest.warns(cd.StatisticalWarning):
        analysis = cd.analyze(study, costs, learner=cd.TLearner(), compare=[])
    forecast = analysis.decide(action="treat_all").attrs["profit"]
    judged = analysis.verdict.everyone
    assert forecast["std_error"] / 2000 == pytest.approx(judged["std_error"], rel=0.15)


def test_a_large_correction_is_itself_in_doubt(model):
    arm = model.evidence.arms[0]
    exposure = np.zeros((len(arm.noise), sum(arm.typical.shape)))
    exposure[0, -1] = 1
    large = replace(arm.segments, coefficients=arm.segments.coefficients + 100)
    assert _Correction.of(replace(arm, segments=large), exposure).segment_variance > 10**2


def test_a_corner_without_events_or_mistakes_is_still_in_doubt():
    corner, errors = 1.0 * (np.arange(1000) < 100), np.resize([1.0, -1.0], 1000)
    errors[:100] = 0
    ridge = Ridge.of(errors, np.full(1000, 0.001), None)
    prior = ridge.learn_prior(corner[None], errors[None], np.zeros(1, dtype=int))
    assert prior[0] > 1 / 100
    assert ridge.fit(corner[None], errors[None], np.array([1e6])).covariance[0, 0] > 0.1 / 100


def test_differences_between_folds_are_no_sign_of_miscalibration(make_study, rng):
    """Without covariates, a fold's estimate is low just when its own outcomes are high."""
    frame = pd.DataFrame({"w": rng.integers(2, size=1000), "y": rng.integers(2, size=1000)})
    study, costs = make_study(frame, [], propensity=0.5), cd.CostBenefit.campaign(value=1)
    (arm,) = cd.analyze(study, costs, learner=cd.TLearner(), compare=[]).model.evidence.arms
    np.testing.assert_allclose(arm.calibration.coefficients[:, 1:], 0, atol=1e-6)


def test_arms_in_the_same_clusters_share_the_control_s_error(rng):
    shop = np.arange(3000) // 50
    frame = pd.DataFrame({"x": rng.choice([-1, 1], 3000), "shop": shop, "w": shop % 3})
    lift = frame.x * np.array([0, 1, -1])[frame.w]
    frame["y"] = lift + rng.normal(size=60)[shop] + rng.normal(0, 0.1, 3000)
    study = cd.Study(
        frame, outcome="y", treatment="w", control=0, covariates=["x"], cluster="shop",
        propensity="randomized",
    )  # fmt: skip
    analysis = cd.analyze(
        study, cd.CostBenefit.campaign(value=1), learner=cd.TLearner(), compare=[]
    )
    forecast, judged = analysis.decide(action="target").attrs["profit"], analysis.verdict.profit
    assert forecast["std_error"] / 3000 == pytest.approx(judged["std_error"], rel=0.1)
