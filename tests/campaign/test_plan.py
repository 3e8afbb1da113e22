"""Planned sizes against closed forms, statsmodels and simulated trials."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from statsmodels.stats.proportion import power_proportions_2indep, proportion_confint

import causaldecide as cd

COSTS = cd.CostBenefit.campaign(value=100, contact=1)


def goal(plan, name):
    return plan.summary().set_index("goal").loc[name]


@pytest.mark.parametrize(
    ("population", "s", "sigma"), [(100_000, 0.466, 0.03), (10**6, 103.8, 4.4), (5000, 1, 0.02)]
)
def test_the_most_profitable_size_is_feit_and_bermans(population, s, sigma):
    """Their equation 10 is for each of two arms whose means have a prior deviation of sigma."""
    each = (np.sqrt(9 * s**4 + 4 * population * s**2 * sigma**2) - 3 * s**2) / (4 * sigma**2)
    plan = cd.plan(10, 0, sd=s, effect_sd=sigma * 2**0.5, population=population)
    assert goal(plan, "profit")["rows"] == pytest.approx(2 * each, abs=1)


@pytest.mark.parametrize(("rate", "effect", "share"), [(0.1, 0.02, 0.5), (0.02, -0.01, 0.8)])
def test_power_is_that_of_statsmodels(rate, effect, share):
    size = goal(cd.plan(rate, effect, treated_share=share, power=0.9), "power")
    ratio = size["control"] / size["treated"]
    power = power_proportions_2indep(effect, rate, size["treated"], ratio).power
    assert power == pytest.approx(0.9, abs=0.002)


@pytest.mark.parametrize(
    "options",
    [{}, {"treated_share": 0.85}, {"holdout": True, "population": 60_000}],
)
@pytest.mark.parametrize(("name", "cost"), [("power", 0), ("break_even", 1)])
def test_power_matches_simulated_trials(options, name, cost, rng):
    size = goal(cd.plan(0.05, 0.02, COSTS, **options), name)
    counts = np.array([[size["treated"]], [size["control"]]], dtype=int)
    rates = rng.binomial(counts, [[0.07], [0.05]], (2, 20_000)) / counts
    low, high = proportion_confint(rates * counts, counts, method="wilson")
    newcombe = rates[0] - rates[1] - np.hypot(rates[0] - low[0], high[1] - rates[1])
    assert (newcombe > cost / 100).mean() == pytest.approx(0.8, abs=0.03)


def test_power_for_a_skewed_amount(rng):
    size = goal(cd.plan(np.exp(0.5), 0.3, sd=np.sqrt((np.e - 1) * np.e)), "power")
    arms = rng.lognormal(size=(2, 1000, int(size["control"]))) + np.reshape([0.3, 0], (2, 1, 1))
    error = np.sqrt(arms.var(axis=2).sum(axis=0) / size["control"])
    shown = arms[0].mean(axis=1) - arms[1].mean(axis=1) > 1.96 * error
    assert shown.mean() == pytest.approx(0.8, abs=0.05)


@pytest.mark.parametrize("holdout", [False, True])
def test_the_gain_matches_simulated_campaigns(holdout, rng):
    plan = cd.plan(
        5,
        0.3,
        cd.CostBenefit.campaign(value=1, contact=0.2),
        sd=4,
        population=20_000,
        holdout=holdout,
        cost_per_row=0.01,
    )
    size, profit = goal(plan, "profit"), rng.normal(0.1, 0.3, 400_000)
    noise = 16 / size["treated"] + 16 / size["control"]
    seen = rng.normal(profit, np.sqrt(noise))
    roll = 0.1 / 0.09 + seen / noise > 0
    later = 20_000 if holdout else 20_000 - size["rows"]
    with_test = (size["treated"] + later * roll) * profit - 0.01 * plan.size
    without = (size["rows"] + later) * profit
    assert size["gain"] == pytest.approx((with_test - without).mean(), rel=0.03)


def test_a_plan_says_when_nothing_will_do():
    plan = cd.plan(0.1, 0.001, COSTS, population=1000, holdout=True, fixed_cost=1000)
    assert (plan.size, len(plan.summary())) == (0, 0)
    assert plan.headline == "No hold-out is expected to be worthwhile."
    assert plan.plot(ax=Figure().subplots()).lines


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"base_rate": 5, "effect": 1}, "Write 5% as 0.05"),
        ({"effect": 0}, "how large the effect might be"),
        ({"holdout": True}, "needs population="),
        ({"holdout": 0.1, "population": 1000}, "holdout=True"),
        ({"costs": {"a": COSTS}}, "one CostBenefit"),
        ({"costs": cd.CostBenefit.campaign(value="basket")}, "'basket'"),
    ],
)
def test_bad_input_is_explained(arguments, message):
    with pytest.raises(cd.InputError, match=message):
        cd.plan(**{"base_rate": 0.1, "effect": 0.02} | arguments)


@pytest.fixture(scope="module")
def undecided():
    """With no covariates there are two choices, and the profit is half an error above 0."""
    study = cd.datasets.simulate("constant", 2000, n_covariates=5).study(
        covariates=[], propensity=0.5
    )
    analysis = cd.analyze(study, learner=cd.TLearner(), compare=[], folds=3, row_name="<q>")
    effect = analysis.summary().iloc[0]
    contact = effect["estimate"] - effect["std_error"] / 2
    return analysis.with_costs(cd.CostBenefit.campaign(value=1, contact=contact))


def test_another_trial_matches_simulated_trials(undecided, rng):
    verdict, curve = undecided.verdict, undecided.plan(10**6).curve
    truth, seen = rng.choice(verdict.comparison.draws[:, 1], 20_000), verdict.everyone
    rate = undecided.study.y[undecided.study.arm == 0].mean()
    effect = truth + undecided.costs.c01
    for row in curve[curve["rows"].between(2000, 100_000)].iloc[::6].itertuples():
        half = row.rows // 2
        new = (rng.binomial(half, rate + effect) - rng.binomial(half, rate, len(truth))) / half
        pooled = (2000 * seen["estimate"] + row.rows * (new - undecided.costs.c01)) / (
            2000 + row.rows
        )
        settled = np.abs(pooled) > 1.96 * seen["std_error"] * np.sqrt(2000 / (2000 + row.rows))
        assert row.chance_settled == pytest.approx(settled.mean(), abs=0.05)
        learnt = np.mean(truth * (pooled > 0) - truth)
        assert row.gain + row.cost == pytest.approx((10**6 - row.rows) * learnt, rel=0.12)


def test_another_trial_pays_only_for_a_large_population_at_a_fair_cost(undecided):
    large = undecided.plan(10**6)
    assert 2000 < large.size < 200_000 and "is worth running" in large.headline
    assert "<q>" not in large._repr_html_()
    assert large.plot("power", ax=Figure().subplots()).get_ylabel() == "Chance"
    for plan in (undecided.plan(500), undecided.plan(10**6, fixed_cost=10**5)):
        assert plan.size == 0 and "not worthwhile" in plan.headline
