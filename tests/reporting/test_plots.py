import io
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure

import causaldecide as cd
from causaldecide.reporting import KINDS
from causaldecide.reporting.plots.kinds import chart


def draw(result, kind, **options):
    ax = Figure().subplots()
    assert cd.plot(result, kind, ax=ax, **options) is ax
    return ax


def line(ax, label):
    (drawn,) = [drawn for drawn in ax.lines if drawn.get_label() == label]
    return drawn.get_xydata().T


@pytest.mark.filterwarnings("ignore:Glyph")
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("case", ["awkward", "offers"])
def test_every_plot_draws_awkward_labels_as_text_or_is_refused_by_name(request, case, kind):
    analysis = request.getfixturevalue(case)
    if kind in {"awkward": ["arms"], "offers": ["boundary", "positives"]}[case]:
        with pytest.raises(cd.InputError, match=f"The '{kind}' plot .* Try '"):
            draw(analysis, kind)
        return
    ax = draw(analysis, kind, **{"compare": "learners"} if kind in ("profit", "qini") else {})
    # Read as mathematics, the label with \frac would raise here.
    ax.figure.savefig(io.BytesIO(), format="png", dpi=30)
    assert ax.get_xlabel() and ax.has_data()


def test_the_spend_curve_leads_under_a_budget_and_passes_through_the_advice(offers):
    ax, curve = draw(offers, None), offers.evaluation.spend_curve().query("ranker == 'ecp'")
    spend, profit = line(ax, "All arms")
    spent, earned = ax.containers[0].lines[0].get_xydata()[0]
    assert spent == pytest.approx(1500) and ax.get_ylabel() == "Profit (EUR)"
    assert earned == pytest.approx(3000 * offers.verdict.action_profit["estimate"])
    assert np.interp(spent, spend, profit) == pytest.approx(earned, rel=0.01)
    assert profit[-1] == pytest.approx(3000 * curve["profit"].iloc[-1])


def test_the_plot_of_arms_shows_what_each_adds_under_the_budget(offers):
    table = offers.evaluation.arms(budget_per_row=0.5).query("metric == 'adds'")
    drawn = draw(offers, "arms").containers[0].lines[0].get_xdata()
    assert list(drawn) == pytest.approx(table["estimate"].tolist())


def test_a_profile_is_drawn_where_an_arm_goes_to_nobody(offers):
    first, second = offers.costs
    costs = offers.costs | {second: offers.costs[second].replace(contact=99)}
    bars = draw(offers.with_costs(costs), "profile").containers
    assert {arm.get_label(): len(arm) for arm in bars} == {f"“{first}”": 1, f"“{second}”": 0}


def test_the_profit_plot_marks_the_action_and_not_the_rule(campaign):
    dear = campaign.with_costs(cd.CostBenefit.campaign(value=100, contact=60))
    (mark,) = draw(dear, "profit").containers
    assert mark.get_label() == "Advice: treat nobody" and not mark.lines[0].get_xydata().any()


def test_plots_of_money_are_refused_where_there_is_none(campaign):
    counted = campaign.with_costs(cd.CostBenefit.outcomes("more"))
    assert draw(counted, None).get_ylabel() == "Extra “outcome” events per 1,000 rows"
    with pytest.raises(cd.InputError, match="'spend' plot is about money"):
        draw(counted, "spend")
    bare = replace(counted, settings=replace(counted.settings, priced=False))
    assert draw(bare, None).get_xlabel().startswith("Effect on")
    for kind in ("profit", "spend", "budget", "costs", "boundary", "ecp", "profile", "segments"):
        with pytest.raises(cd.InputError, match=f"The '{kind}' plot needs costs"):
            draw(bare, kind)


def test_the_profit_curve_its_band_and_cut_off_are_the_evaluations(campaign):
    ax, curve = draw(campaign, "profit"), campaign.evaluation.curve().query("learner == 'TLearner'")
    for ranker, label in (("ite", "Ranked by effect"), ("ecp", "Ranked by profit")):
        ranked = curve[curve["ranker"] == ranker]
        np.testing.assert_allclose(line(ax, label), ranked[["share", "profit"]].T, atol=1e-9)
    heights = ax.collections[0].get_paths()[0].vertices[:, 1]
    assert (heights.min(), heights.max()) == (ranked["band_low"].min(), ranked["band_high"].max())
    marked = ax.containers[0].lines[0].get_xydata()[0]
    assert marked.tolist() == [campaign.verdict.share, campaign.verdict.profit["estimate"]]


def test_qini_and_positives_end_at_the_average_effect(campaign):
    effect = campaign.evaluation.treat_all()["estimate"].iloc[-1]
    assert line(draw(campaign.evaluation, "qini"), "Ranked by profit")[1, -1] == pytest.approx(
        effect
    )
    ax = draw(campaign, "positives")
    treated, control = (line(ax, f"If {arm}, by profit")[1, -1] for arm in ("treated", "not"))
    assert treated - control == pytest.approx(effect)


def test_budget_and_cost_plots_agree_with_the_policies_that_they_stand_for(campaign):
    at, profit = line(draw(campaign, "budget", budgets=[16_000, 4000]), "Targeting")
    verdicts = [campaign.evaluation.verdict(budget_per_row=b) for b in (0.5, 2)]
    assert at.tolist() == [4000, 16_000]
    assert profit == pytest.approx([8000 * v.profit["estimate"] for v in verdicts])
    contact, profit = line(draw(campaign, "costs"), "Targeting")
    dearest = campaign.with_costs(campaign.costs.replace(contact=24))
    assert contact[-1] == 24 and profit[-1] == pytest.approx(dearest.verdict.profit["estimate"])


def test_the_cost_plot_judges_the_verdicts_list_where_the_folds_models_would_treat_more_or_fewer():
    sim = cd.datasets.simulate("constant", 600, n_covariates=5)
    analysis = cd.analyze(sim.study(), sim.costs, learner=cd.TLearner(), compare=[], folds=3)
    contacts, profits = line(draw(analysis, "costs", contact=[0, 5, 30]), "Targeting")
    verdicts = [analysis.with_costs(sim.costs.replace(contact=c)).verdict for c in contacts]
    assert profits == pytest.approx([verdict.profit["estimate"] for verdict in verdicts])


@pytest.mark.parametrize(
    "costs",
    [
        cd.CostBenefit(b11=120, b10=100, c11=10, c01=10),
        cd.CostBenefit.prevention(loss=40, contact=2),
        cd.CostBenefit(b11=50, c11=10, c01=10),
    ],
)
def test_the_boundary_breaks_even_and_the_shaded_side_earns(costs):
    ax = draw(costs, "boundary")
    p11, ite = line(ax, "Break-even")
    assert costs.ecp(ite, p11) == pytest.approx(0)
    (shaded,) = [patch for patch in ax.patches if patch.get_label() == "Worth treating"]
    p11, ite = shaded.get_xy().mean(axis=0)
    assert costs.ecp(ite, p11) > 0


def test_an_ellipse_is_the_95_percent_region_of_its_covariance(campaign):
    known = {"ite": 0.1, "p11": 0.4, "ite_se": 0.03, "p11_se": 0.02, "ite_p11_cov": 0.0004}
    ax = draw(campaign.costs, "boundary", estimates=campaign.study.data.head(20).assign(**known))
    away = line(ax, "A typical 95% region").T - [0.4, 0.1]
    precision = np.linalg.inv([[0.0004, 0.0004], [0.0004, 0.0009]])
    assert np.einsum("ij,jk,ik->i", away, precision, away) == pytest.approx(5.9915, rel=1e-4)


def test_rows_are_pooled_unless_points_are_asked_for(campaign):
    ax = draw(campaign, "boundary")
    counts = ax.images[0].get_array()
    assert not ax.collections and counts.min() >= 5 and counts.sum() > 0.9 * 8000
    assert len(draw(campaign, "boundary", points=True).collections[0].get_offsets()) == 5000


def test_sorted_ecp_is_the_mean_of_slices_of_the_decisions(campaign):
    decided = cd.decide(campaign.held_out["TLearner"], campaign.costs)
    slices = decided.sort_values("rank")[["ecp", "ecp_high"]].to_numpy().reshape(100, -1, 2)
    drawn = [layer.table.iloc[::2, -1] for layer in chart(campaign, "ecp").layers]
    np.testing.assert_allclose(drawn, slices.mean(axis=1).T)


@pytest.mark.parametrize(
    ("kind", "options", "cause"),
    [
        ("proft", {}, "kind must be one of 'profit'"),
        ("profit", {"colour": "red"}, "takes 'learner', 'compare'; found 'colour'"),
        ("profit", {"learner": "Forest"}, "learner must be one of 'TLearner'"),
        ("costs", {"b11": [1], "b10": [2]}, "one entry at a time"),
        ("profile", {}, "needs an Analysis; found Evaluation"),
    ],
)
def test_mistakes_are_named(campaign, kind, options, cause):
    with pytest.raises(cd.InputError, match=cause):
        campaign.evaluation.plot(kind, ax=Figure().subplots(), **options)


def test_nothing_for_plots_is_loaded_before_the_first_plot():
    script = """
import sys, causaldecide as cd
cd.Analysis, cd.load
assert not {"matplotlib", "jinja2", "rpy2"} & set(sys.modules)
ax = cd.plot(cd.CostBenefit(b11=1, b10=1), "boundary")
assert sys.modules["matplotlib.pyplot"].gca() is ax
"""
    subprocess.run([sys.executable, "-c", script], check=True)
