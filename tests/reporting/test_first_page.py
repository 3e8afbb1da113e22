"""The sentences that a manager reads first."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import causaldecide as cd
from causaldecide.reporting import first_page, pages, pricing
from causaldecide.reporting.advice import Advice

pytestmark = pytest.mark.filterwarnings("ignore::causaldecide.StatisticalWarning")
Costs = cd.CostBenefit


@pytest.fixture
def report(tmp_path, read_page, monkeypatch):
    monkeypatch.setitem(pages.environment().globals, "picture", lambda *_, **__: "#")
    return lambda analysis: read_page(analysis.report(tmp_path / "a.html").read_text("utf-8")).text


@pytest.fixture(scope="module")
def drugs():
    """A new drug that adds 10 days to an old one, in everyone."""
    rng, n = np.random.default_rng(0), 1000
    frame = pd.DataFrame({"age": rng.normal(size=n), "arm": rng.choice(["old", "new"], n)})
    frame["time"] = 100 + 10 * (frame["arm"] == "new") + rng.normal(0, 20, n)
    study = cd.Study(
        frame.assign(fee=rng.uniform(1, 2, n)), outcome="time", treatment="arm", control="old",
        covariates=["age"], propensity="randomized",
    )  # fmt: skip
    return cd.analyze(
        study, Costs.outcomes("more"), learner=cd.TLearner(), compare=[], folds=3,
        row_name="patients", currency="$",
    )  # fmt: skip


@pytest.mark.parametrize(
    ("costs", "text"),
    [
        (Costs.campaign(value=0.4, contact=0.1),
         "Each unit of “time” is worth $0.40 (a 40% margin). “new” costs $0.10 per patient."),
        (Costs.campaign(value=12.5, contact=("fee", 0.005), incentive=3),
         "Each unit of “time” is worth $12.50. “new” costs “fee” plus $0.005 per patient, plus $3 "
         "for each unit of “time”."),
        (Costs.prevention(loss=40), "Each unit of “time” loses $40. “new” costs nothing."),
        (Costs(b11=120, b10=100, b01=5, c11=1, c01=11),
         "Each unit of “time” is worth $100. “new” costs $11 per patient, less $10 for each unit "
         "of “time”, and brings $5 per patient whatever the outcome; with it, each unit of “time” "
         "is worth $115 instead."),
        (Costs.outcomes("fewer", 2.5),
         "The aim is lower “time”. “new” is worth giving only where its effect is more than 2.5. "
         "No other benefit or harm is counted."),
    ],
)  # fmt: skip
def test_costs_are_given_in_words(drugs, costs, text):
    assert pricing.in_words(drugs.with_costs(costs)) == text


@pytest.mark.parametrize("threshold", [0, 50])
def test_an_active_control_goes_by_its_name(drugs, report, threshold):
    analysis = drugs.with_costs(Costs.outcomes("more", threshold))
    text = f"{report(analysis)} {analysis!r}"
    assert text.startswith("Who should get “old” or “new”?")
    assert analysis.verdict.headline.startswith(f"Give “{'old' if threshold else 'new'}” to every")
    assert "against “old” for everyone" in text
    assert not re.findall(r"(?i)treat(?:ing)? nobody|no treatment|\d of increase|Follow-up", text)


def test_an_amount_that_is_not_money_is_never_totalled_and_no_chance_is_certain(drugs, report):
    table = report(drugs).split("Choice Given")[1].split("Each figure")[0]
    figures = [
        float(figure.replace(",", "")) for figure in re.findall(r"\d[\d,.]*(?![\d%])", table)
    ]
    assert "Increase in “time”, per patient" in table and "Expected loss, per patient" in table
    assert max(figure for figure in figures if figure != 1000) < 20
    assert "over 99%" in table and "under 1%" in table and not re.findall(r"\b(?:10)?0%", table)


def test_the_prompt_gives_the_number_needed_to_treat_once(campaign):
    text = repr(campaign.with_costs(Costs.outcomes("more")))
    assert text.lower().count("number needed to treat") == 1 and "\nHow sure: The chance" in text


def test_an_empty_list_has_no_interval_and_a_trace_of_a_lead_is_no_upset(drugs):
    analysis = drugs.with_costs(Costs.outcomes("more", 50))
    choices = analysis.verdict.choices.copy()
    figures = ["share", "estimate", "conf_low", "conf_high"]
    for share, estimate, upset in ((0, 1, False), (0.1, 7e-6, False), (0.1, 1, True)):
        choices.loc[choices["action"] == "target", figures] = share, estimate, -5, 3
        advice = Advice(analysis, replace(analysis.verdict, choices=choices))
        (target,) = [choice for choice in advice.choices if choice.name == "Target"]
        assert (target.profit is None, bool(advice.upset)) == (share == 0, upset)


def test_what_a_budget_forgoes_is_the_difference_between_the_two_analyses(offers):
    free = offers.with_costs(budget=None)
    assert offers.settings.budget == 1500 and free.evaluation is offers.evaluation
    gain = 3000 * (
        free.verdict.action_profit["estimate"] - offers.verdict.action_profit["estimate"]
    )
    text = first_page.decision_facts(Advice(offers, offers.verdict))["What the budget forgoes"]
    stated, spend = re.search(r"About ([\d,]+) .* spending ([\d,]+)", text).groups()
    assert float(stated.replace(",", "")) == pytest.approx(gain, rel=0.02)
    assert spend == f"{free.decide()['expected_cost'][free.decide()['treat']].sum():,.0f}"
    assert "What the budget forgoes: Nothing" in repr(offers.with_costs(budget=1e6))


def test_new_limits_are_checked_kept_and_obeyed(offers):
    capped = offers.with_costs(capacity=40).with_costs(offers.costs)
    assert capped.settings.budget == 1500 and capped.decide()["treat"].sum() == 40
    with pytest.raises(cd.InputError, match="budget"):
        offers.with_costs(budget=-1)
    with pytest.raises(cd.InputError, match="needs costs"):
        replace(offers, settings=replace(offers.settings, priced=False)).with_costs(budget=5)


def test_findings_are_listed_once_with_the_overruled_first_and_no_row_named(report):
    rng, n = np.random.default_rng(1), 600
    frame = pd.DataFrame({"w": rng.integers(2, size=n), "sex": rng.integers(2, size=n)})
    frame = frame.assign(visits=rng.poisson(3 + 2 * frame["w"]), y=rng.normal(100, 10, n))
    frame.loc[77, "y"] = 98765
    study = cd.Study(
        frame, outcome="y", treatment="w", covariates=["visits"], adjust_for="sex",
        propensity="randomized", accept="assignment",
    )  # fmt: skip
    analysis = cd.analyze(study, Costs.outcomes("more"), learner=cd.TLearner(), compare=[], folds=3)
    (overruled,) = [finding for finding in study.findings if finding.status == "accepted"]
    first, rest = report(analysis).split("What counts", 1)
    assert f"Overruled: {overruled.text}" in first and rest.count(overruled.message) == 1
    assert repr(analysis).splitlines()[1] == f"Overruled: {overruled.text}"
    assert "adjusts for “sex”" in rest and "All 600 rows were held out" in rest
    assert "One extreme value of 'y'" in rest and "98,765" not in rest
    assert "98,765" in repr(analysis)


def test_a_report_on_events_says_that_follow_up_must_be_equal(campaign, report):
    assert "Follow-up must be equal in all arms" in report(campaign)


def test_an_analysis_gives_reasons_for_its_own_rows(drugs):
    rows = drugs.study.data.head(3)
    pd.testing.assert_frame_equal(drugs.reasons(top=1).head(3), drugs.model.reasons(rows, 1))
