import re
import subprocess
import sys

import numpy as np
import pytest

import causaldecide as cd
from causaldecide.reporting.wording import rounded

pytestmark = pytest.mark.filterwarnings("ignore::causaldecide.StatisticalWarning")


@pytest.fixture
def report(tmp_path, read_page):
    def write(analysis, **options):
        return read_page(analysis.report(tmp_path / "report.html", **options).read_text("utf-8"))

    return write


def amounts(pattern, text):
    figures = re.search(pattern.replace("#", r"(−?[\d,.]*\d)"), text).groups()
    return [float(figure.replace(",", "").replace("−", "-")) for figure in figures]


def test_hillstrom_is_small_self_contained_and_leads_with_held_out_totals(hillstrom, report):
    costs = cd.CostBenefit.campaign(value=100, contact=3, incentive=5)
    analysis = cd.analyze(hillstrom, costs, learner=cd.TLearner(), compare=[])
    page, verdict = report(analysis), analysis.verdict
    assert len(page.source.encode()) < 2_000_000 and len(page.pictures) == 10
    assert all(address.startswith(("data:", "#")) for address in page.addresses)
    assert not page.tags & {"script", "link", "iframe"} and "url(" not in page.source
    assert page.text.index(verdict.headline) < 150
    *totals, each = amounts(r"a profit of # \(# to #\) .*? That is #", page.text)
    assert each == pytest.approx(totals[0] / analysis.decide()["treat"].sum(), rel=0.03)
    expected = [42_693 * verdict.profit[key] for key in ("estimate", "conf_low", "conf_high")]
    assert totals == pytest.approx(expected, abs=500)
    for fact in (
        "more often have “womens = 1”",
        "Unit of assignment the row",
        "Womens E-Mail treated 21,387 3,238",
        "21,307 rows of other arms were excluded",
        f"numpy {np.__version__}",
        "Seed (random_state) 0",
    ):
        assert fact in page.text


def test_awkward_text_stays_text_and_no_row_shows(awkward, awkward_names, report):
    page = report(awkward, title="</title><script>")
    assert "script" not in page.tags and all(name in page.text for name in awkward_names)
    drawn = " ".join(page.pictures)
    assert awkward_names[0] in drawn and awkward_names[2] in drawn and "東京 Привет" in drawn
    for private in ("customer", "Ms Rare", "6.543"):
        assert private not in page.text + drawn
    assert max(image.count("<use ") for image in page.images) < 40


def test_an_overruled_finding_comes_before_the_figures_and_a_limit_shapes_the_verdict(report):
    sim = cd.datasets.simulate("confounded", 3000, n_covariates=5)
    study = sim.study(propensity="randomized", accept="assignment")
    analysis = cd.analyze(study, sim.costs, learner=cd.TLearner(), compare=[], budget=6000)
    text = report(analysis).text
    assert text.index("Overruled: The data contradict") < text.index("a budget of 6,000")
    assert "random list of equal spend" in text
    assert amounts("Target (?:advised )?#", text.split("Choice")[1]) == [500]


def test_the_barest_analysis_has_a_report(report):
    sim = cd.datasets.simulate("clustered", 400, n_covariates=5)
    test = cd.datasets.simulate("clustered", 200, n_covariates=5, random_state=1).data
    analysis = cd.analyze(
        sim.study(covariates=[]), cd.CostBenefit.prevention(loss=10, contact=50),
        learner=cd.TLearner(), compare=[], test=test, unit="cluster", budget=0,
    )  # fmt: skip
    text = report(analysis).text
    for fact in (
        "Treat nobody:",
        "separate test sample",
        "clusters of “cluster”",
    ):
        assert fact in text
    assert not re.search(r"\b(nan|inf|None)\b", text)


def test_with_several_arms_it_says_what_each_adds_and_where_the_money_runs_out(
    offers, awkward_names, report
):
    page = report(offers)
    assert "script" not in page.tags and "The decision boundary" not in page.text
    assert all(f"Give “{awkward_names[k]}”" in page.text for k in (0, 2))
    assert re.search("the budget (runs out here|has run out) ?(1,500 EUR)?", page.text)
    given = offers.decide()["arm"].value_counts()
    table = page.text.split("What each arm adds")[1]
    for arm in offers.study.labels[1:]:
        assert amounts(f"“{re.escape(arm)}” #", table) == pytest.approx([given[arm]], abs=1)


def test_a_cost_that_is_lower_with_the_outcome_has_a_report(campaign, report):
    costs = cd.CostBenefit(b01=200, b00=200, c11=1, c01=11)
    frame = campaign.study.data.assign(outcome=lambda rows: 1 - rows["outcome"])
    study = cd.Study(frame, **campaign.study.settings())
    text = report(cd.analyze(study, costs, learner=cd.TLearner(), compare=[], folds=3)).text
    assert "If the costs are wrong" in text and "It is taken to be 1." in text


def test_without_costs_it_reports_effects_and_tells_nobody_what_to_do(campaign, report):
    analysis = cd.analyze(campaign.study, learner=cd.TLearner(), compare=[], folds=3)
    page, average = report(analysis), analysis.effects.table["estimate"].iloc[0]
    assert page.text.index(analysis.effects.headline) < 150 and "By subgroup" in page.text
    shown = amounts("Top less bottom Treatment #", page.text)
    assert shown == pytest.approx([100 * average], abs=0.05)
    everything = " ".join([page.text, *page.pictures])
    assert not re.findall(r"(?i)treat (?:nobody|everyone)|target|profit|cost|advi[cs]e", everything)


def test_figures_keep_only_the_digits_that_the_interval_warrants():
    interval = {"estimate": 1.78912, "conf_low": -0.25123, "conf_high": 3.8291}
    assert rounded(interval) == ("1.8", "−0.3 to 3.8")
    assert rounded(interval, 10_000) == ("18,000", "−3,000 to 38,000")


def test_the_demo_writes_its_report_and_says_when_grf_is_missing(tmp_path, read_page):
    script = "import sys; sys.modules['rpy2'] = None; from causaldecide import demo; demo.main()"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True, capture_output=True)
    text = read_page((tmp_path / "demo.html").read_text("utf-8")).text
    assert text.index("decides alone") < text.index("Profit by share treated")
