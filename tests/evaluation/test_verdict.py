"""The action, its risk, and the agreement of everything that reports them."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

import causaldecide as cd
from causaldecide.evaluation.posterior import Normal

QUICK = {"learner": cd.TLearner(), "compare": [], "folds": 3}
pytestmark = pytest.mark.filterwarnings("ignore::causaldecide.StatisticalWarning")


@pytest.fixture(scope="module")
def fitted():
    """Analyses whose costs and limits the tests then vary, which refits nothing."""
    analyses = {}
    for world in ("step", "constant", "offers", "equal_offers", "measurement"):
        sim = cd.datasets.simulate(world, 1500, n_covariates=5)
        sim.data["adult"] = sim.data["x5"] > -1
        eligible = "adult" if world in ("constant", "offers") else None
        study = sim.study(propensity="randomized")
        analyses[world] = cd.analyze(study, sim.costs, eligible=eligible, **QUICK)
    return analyses


def varied(analysis, rng):
    rows, scale = len(analysis.study), analysis.study.y.std() * 100
    contact = scale * rng.choice([0.001, 0.05, 0.1, 0.2, 0.4, 1.5])
    costs = cd.CostBenefit.campaign(value=100, contact=contact, incentive=rng.choice([0, 5]))
    limits = [{}, {}, {"capacity": rows // 5}, {"budget": contact * rows * rng.choice([0, 0.3, 5])}]
    settings = replace(analysis.settings, **limits[rng.integers(4)])
    return replace(analysis, settings=settings).with_costs(costs)


@pytest.mark.parametrize("seed", range(40))
def test_headline_figures_and_list_agree(fitted, seed):
    analysis = varied(list(fitted.values())[seed % 5], np.random.default_rng(seed))
    verdict, decisions = analysis.verdict, analysis.decide()
    action, treated = verdict.action, decisions["treat"]

    assert verdict.recommendation in (action, "undecided")
    assert verdict.headline.startswith("Treat nobody") == (action == "treat_none")
    assert repr(analysis).startswith(verdict.headline)
    assert treated.mean() == pytest.approx(verdict.action_share, abs=0.005)
    assert treated.any() == (action != "treat_none")
    assert (verdict.arm is not None) == (action == "treat_all")
    if counts := re.findall(r"(?:Treat|to) (?:all )?(\d[\d,]*)", verdict.instruction):
        stated = sum(int(count.replace(",", "")) for count in counts)
        assert stated == pytest.approx(treated.sum(), abs=5)
    else:
        assert action != "target"
    if re.match("(Treat|Give .* to) everyone", verdict.headline):
        assert treated.equals(analysis.study.data["adult"].rename("treat")) or treated.all()
    if action == "treat_all" and "arm" in decisions:
        assert set(decisions["arm"][treated]) == {verdict.arm}

    # No figure shows another choice to be better.
    assert verdict.action_profit["conf_high"] >= 0
    if action == "treat_none":
        assert verdict.profit["conf_low"] <= 0
    if not verdict.constrained:
        assert action != "treat_all" or verdict.advantage["conf_low"] <= 0
        assert action != "target" or verdict.advantage["conf_high"] >= 0
        assert action != "treat_none" or verdict.everyone["conf_low"] <= 0
    if verdict.recommendation == "target":
        assert min(verdict.profit["conf_low"], verdict.advantage["conf_low"]) > 0
    assert verdict.choices["chance_best"].sum() == pytest.approx(1)
    assert verdict.expected_loss == pytest.approx(
        (1 - verdict.chance_best) * verdict.loss_if_wrong, abs=1e-9
    )
    assert all("against" in name for name in verdict.figures())
    assert not re.search(r"\b(ecp|ite|p11|nan|inf)\b", str(verdict))


def test_the_verdict_does_not_depend_on_the_unit_of_money(fitted):
    for analysis in (fitted["constant"], fitted["equal_offers"]):
        small, large = (
            analysis.with_costs(cd.CostBenefit.campaign(value=100 * unit, contact=4 * unit)).verdict
            for unit in (1e-4, 1e7)
        )
        assert (small.action, small.arm) == (large.action, large.arm)
        assert small.chance_best == pytest.approx(large.chance_best, abs=0.005)
        assert 1e11 * small.expected_loss == pytest.approx(large.expected_loss, rel=0.02)


def test_without_covariates_the_chance_is_that_of_a_t_test():
    sim = cd.datasets.simulate("constant", 2000, n_covariates=5)
    study = sim.study(covariates=[], propensity="randomized")
    by_arm = sim.data.groupby("treated")["outcome"]
    effect, error = by_arm.mean().diff().iloc[1], np.sqrt((by_arm.sem() ** 2).sum())
    analysis = cd.analyze(study, **QUICK)
    for z, action in ((1.0, "treat_all"), (-1.0, "treat_none")):
        costs = cd.CostBenefit.campaign(value=1, contact=effect - z * error)
        verdict = analysis.with_costs(costs).verdict
        assert (verdict.action, verdict.recommendation) == (action, "undecided")
        assert verdict.chance_best == pytest.approx(ndtr(1), abs=0.02)


def test_an_update_matches_importance_sampling(rng):
    seen, errors = np.array([[1.0, 0.5], [0.0, 2.0]]), np.array([[1.0, 0.6], [0.6, 4.0]])
    observed, spreads = np.array([1.5, -1.0]), (np.diag([2.0, 0.0]), np.diag([1.0, 3.0]))
    found, likelihoods = (
        [Normal(0, np.ones(2), s).updated(seen, observed, errors) for s in spreads],
        [],
    )
    for spread, posterior in zip(spreads, found, strict=True):
        draws = rng.multivariate_normal(np.ones(2), spread, 200_000)
        misses = observed - draws @ seen.T
        weights = np.exp(-np.einsum("di,ij,dj->d", misses, np.linalg.inv(errors), misses) / 2)
        likelihoods.append(weights.mean())
        np.testing.assert_allclose(posterior.mean, np.average(draws, 0, weights), atol=0.01)
        np.testing.assert_allclose(
            posterior.covariance, np.cov(draws.T, aweights=weights), atol=0.01
        )
    ratio = np.exp(found[0].log_weight - found[1].log_weight)
    assert ratio == pytest.approx(likelihoods[0] / likelihoods[1], rel=0.02)


def test_an_arm_that_is_best_by_chance_is_pulled_in(rng):
    """Eight arms with one effect: the best-looking one's held-out profit runs high."""
    seen, believed = [], []
    for _ in range(8):
        arm = rng.integers(9, size=2700)
        data = pd.DataFrame({"arm": arm, "y": rng.normal(0.5 * (arm > 0)), "x": rng.random(2700)})
        study = cd.Study(
            data, outcome="y", treatment="arm", control=0, covariates=[], propensity="randomized"
        )
        flat = pd.DataFrame({"arm": np.tile(np.arange(1, 9), 2700)}, data.index.repeat(8))
        flat = flat.assign(ite=0.0, mean_treated=0.0)
        verdict = cd.evaluate(study, flat, cd.CostBenefit.outcomes(), method="paper").verdict()
        arms = verdict.choices.query("action == 'treat_all'")
        seen.append(arms["estimate"].max() - arms["estimate"].mean())
        believed.append(arms["expected_profit"].max() - arms["estimate"].mean())
    assert np.mean(believed) < np.mean(seen) / 2


def test_noise_is_not_targeted_where_the_effect_is_clear_and_the_same_for_all():
    actions = []
    for seed in range(4):
        sim = cd.datasets.simulate("constant", 3000, random_state=seed)
        analysis = cd.analyze(sim.study(propensity="randomized"), **QUICK)
        for contact in (0.01, 11):
            own = analysis.with_costs(cd.CostBenefit.campaign(value=100, contact=contact))
            assert 0.02 < own.decide(action="target")["treat"].mean() < 0.98
            actions.append(own.verdict.action == ("treat_all" if contact < 5 else "treat_none"))
    assert sum(actions) >= 6


def test_a_trial_that_counts_outcomes_is_told_nothing_of_money():
    sim = cd.datasets.simulate("constant", 6000, n_covariates=5)
    study = sim.study(propensity="randomized", positive=0)
    names = {"row_name": "patients", "outcome_name": "deaths", "currency": "$"}
    analysis = cd.analyze(study, cd.CostBenefit.outcomes("fewer", 0.001), **names, **QUICK)
    text = f"{analysis}\n{analysis.verdict}\n{analysis.plan(100_000)}"
    assert not re.search(r"money|profit|\bearn|spend|cost|\$|\brows?\b", text, re.IGNORECASE)
    prevented = -sim.data.groupby("treated")["outcome"].mean().rsub(1).diff().iloc[1]
    effect = analysis.verdict.action_effect
    assert analysis.verdict.action == "treat_all"
    assert effect["estimate"] == pytest.approx(prevented, abs=effect["std_error"])
    assert f"Number needed to treat: {np.ceil(1 / effect['estimate']):.0f} (" in text
    assert "Deaths prevented" in text and "per 1,000 patients" in text


def test_one_wild_estimate_does_not_sway_the_verdict(fitted):
    analysis = fitted["measurement"]
    table = analysis.held_out["TLearner"].copy()
    table.loc[0, ["ite_final", "mean_treated_final"]] = 1e30
    table.loc[1, ["ite", "mean_treated"]] = -1e30
    calm, wild = (
        cd.evaluate(
            analysis.study, own, analysis.costs, scores=analysis.evaluation.scores
        ).verdict()
        for own in (analysis.held_out, table)
    )
    assert wild.action == calm.action
    assert wild.chance_best == pytest.approx(calm.chance_best, abs=0.02)


def test_an_outcome_that_never_differs_by_arm_gives_a_verdict(rng):
    data = pd.DataFrame({"w": np.arange(400) % 2, "x": rng.random(400)})
    data["y"] = np.arange(400) // 2 % 2
    study = cd.Study(data, outcome="y", treatment="w", covariates=["x"], propensity=0.5)
    verdict = cd.analyze(study, cd.CostBenefit(c11=1, c01=1), **QUICK).verdict
    assert (verdict.action, verdict.chance_best, verdict.expected_loss) == ("treat_none", 1, 0)
