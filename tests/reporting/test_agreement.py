"""The headline, the figures, the list and the report say one thing."""

import re
from functools import cache

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import causaldecide as cd
from causaldecide.core.words import ENDS
from causaldecide.reporting import pages

pytestmark = pytest.mark.filterwarnings("ignore::causaldecide.StatisticalWarning")

ROWS = 1200
MONEY = re.compile(r"(?i)\b(profit|money|cost|earn|budget|spen[dt]|revenue)|\$")
SYMBOLS = re.compile(r"(?i)\b(ecp|ite|p1[01]|qini|AP|MP|SDs?|[bc][01][01]|rows?)\b")


@cache
def fitted(world):
    sim = cd.datasets.simulate(world, ROWS, n_covariates=5)
    return cd.analyze(
        sim.study(propensity="randomized"), learner=cd.TLearner(), compare=[], folds=3,
        row_name="guest", outcome_name="replies", currency="$",
    )  # fmt: skip


def numbers(text):
    figures = re.findall(r"−?\$?[\d,.]*\d", text)
    return [float(re.sub("[$,]", "", figure).replace("−", "-")) for figure in figures]


def part(page, read_page, pattern):
    match = re.search(f"(?s){pattern}", page.source)
    return match and read_page(match[0])


@settings(max_examples=10)
@given(
    world=st.sampled_from(["smooth", "constant", "offers", "measurement"]),
    money=st.booleans(),
    sign=st.sampled_from([1, 1, -1]),
    price=st.sampled_from([0, 0.5, 1, 2, 20]),
    limit=st.sampled_from([None, None, "budget", "capacity"]),
)
@example(world="constant", money=True, sign=1, price=0, limit=None)
@example(world="offers", money=True, sign=1, price=20, limit=None)
@example(world="smooth", money=True, sign=1, price=1, limit="budget")
@example(world="equal_offers", money=True, sign=1, price=0, limit="capacity")
@example(world="smooth", money=False, sign=1, price=1, limit=None)
def test_headline_figures_list_and_report_agree(
    tmp_path_factory, read_page, world, money, sign, price, limit
):
    bare = fitted(world)
    least = float(f"{price * abs(bare.effects.table['estimate'].iloc[0]):.2g}")
    costs = cd.CostBenefit.outcomes("more" if sign > 0 else "fewer", least)
    if money:
        costs = cd.CostBenefit.campaign(value=100 * sign, contact=100 * least)
    limits = {"budget": {"budget": 20 * least * ROWS} if money else {}, "capacity": {limit: 300}}
    analysis = bare.with_costs(costs, **limits.get(limit, {}))
    verdict, decisions = analysis.verdict, analysis.decide()
    with pytest.MonkeyPatch.context() as patch:
        # The pictures are slow to draw, and have tests of their own.
        patch.setitem(pages.environment().globals, "picture", lambda *_, **__: "#")
        path = analysis.report(tmp_path_factory.mktemp("report") / "report.html")
        notebook = read_page(analysis._repr_html_())
    page = read_page(path.read_text("utf-8"))

    for shown in (page, notebook):
        assert verdict.headline in shown.text[:300] and verdict.risk in shown.text
        assert shown.source.count('<tr class="advised">') == 1
    advised = part(page, read_page, '<tr class="advised">.*?</tr>').text
    name, figures = advised.split(" advised ")
    treated, *totals = numbers(figures)
    assert abs(treated - decisions["treat"].sum()) <= 1
    if verdict.action == "treat_none":
        assert verdict.headline.startswith(name)
        assert not decisions["treat"].any() and totals[0] == 0
    else:
        profit = np.array([verdict.action_profit[end] for end in ENDS])
        profit *= ROWS if money or world != "measurement" else 1
        assert totals[:3] == pytest.approx(profit, abs=0.03 * np.ptp(profit))
        assert (name == "Target") == (verdict.action == "target")
    if verdict.action == "treat_all" and "arm" in decisions:
        assert set(decisions["arm"][decisions["treat"]]) == {verdict.arm} and verdict.arm in name
    chances = numbers(
        " ".join(re.findall(r"\d+%", part(page, read_page, 'id="choices">.*?</table>').text))
    )
    assert sum(chances) == pytest.approx(100, abs=len(chances) + 1)

    picked = verdict.action == "target" or 0 < decisions["treat"].mean() < 1
    assert ('id="rules"' in page.source) == picked
    if picked and verdict.action == "treat_all":
        rules = analysis.rule_tree().rules
        assert rules["reached"] @ rules["share"] == pytest.approx(verdict.action_share, abs=0.02)
        assert "arm" not in rules or set(rules["arm"]) == {verdict.arm}
    last = re.findall('<section id="(\\w+)"', page.source)[-1]
    assert (last == "next") == (verdict.recommendation == "undecided")
    technical = page.text[page.text.index("For the analyst") : page.text.index("no row-level data")]
    assert not SYMBOLS.findall(page.text.replace(technical + "no row-level", ""))
    assert not re.findall(r"\b(nan|inf|None)\b", page.text.replace(technical, ""))
    if not money:
        assert not MONEY.findall(page.text + notebook.text)
        needed = world != "measurement"
        assert ("Number needed to treat" in page.text) == needed
