"""Plots of held-out profit and outcomes, going down the ranking."""

from dataclasses import replace

import numpy as np
import pandas as pd

from causaldecide.core.errors import InputError
from causaldecide.core.spelling import literal
from causaldecide.core.words import capital, percent
from causaldecide.evaluation.rules import Rule
from causaldecide.evaluation.tables import curve_table
from causaldecide.inference.curves import GRID
from causaldecide.inference.gains import Gain
from causaldecide.reporting import wording
from causaldecide.reporting.plots.chart import GUIDE, MARK, Axis, Chart, series, short
from causaldecide.reporting.plots.subject import Subject


def profit(subject: Subject, compare: str | None = "rankers") -> Chart:
    """The profit curve, with its simultaneous band and the advised action."""
    share, words = subject.verdict.action_share, subject.words
    height = Axis(wording.profit_heading(words))
    chart = _curves(subject, height, subject.sample.profit, compare, words.per)
    mark_advice(chart, subject, share, words.per)
    return chart


def mark_advice(chart: Chart, subject: Subject, at: float, times: float) -> None:
    chart.add("mark", None, MARK, x=at)
    interval = pd.DataFrame([subject.verdict.action_profit])
    chart.add_intervals(_advice(subject), MARK, interval, at, times)


def _advice(subject: Subject) -> str:
    verdict, words = subject.verdict, subject.words
    if verdict.action == "treat_none":
        return (
            f"Advice: {short(words.control, 20)} for all"
            if words.control
            else "Advice: treat nobody"
        )
    if verdict.action == "target":
        return f"Advice: target {percent(verdict.action_share)}"
    whom = "all" if verdict.action_share > 1 - 1e-9 else percent(verdict.action_share)
    name = words.treatment_names(subject.sample.offers)[verdict.arm]
    return f"Advice: {short(name, 20)} for {whom}"


def qini(subject: Subject, compare: str | None = "rankers") -> Chart:
    """The same ranking, counted in outcomes."""
    sample = subject.sample
    words = replace(sample.words, want="fewer" if np.mean(sample.payoff.direction) < 0 else "more")
    height = Axis(capital(f"{words.change} per {words.row}"), words.binary)
    chart = _curves(subject, height, sample.wanted_outcomes, compare, 1)
    if subject.priced:
        chart.add("mark", _advice(subject), MARK, x=subject.verdict.action_share)
    return chart


def _curves(subject: Subject, y: Axis, gain: Gain, compare: str | None, times: float) -> Chart:
    first, shown = subject.rule, _rules_to_show(subject, compare)
    chart = Chart(Axis(f"Share of {subject.words.rows} treated, best first", percent=True), y)
    for number, rule in enumerate(shown):
        heights = times * rule.ranking.curve(rule.of_choice(gain).per_row, GRID)
        chart.add("line", _name(rule, shown), series(number), x=GRID, y=heights)
    curve = curve_table(first, gain, GRID, "height")
    low, high = times * curve["band_low"], times * curve["band_high"]
    chart.add("band", f"{subject.level} band", series(0), x=GRID, low=low, high=high)
    chart.add("line", "In random order", GUIDE, x=[0, 1], y=[0, times * curve["height"].iloc[-1]])
    return chart


def _rules_to_show(subject: Subject, compare: str | None) -> list[Rule]:
    first, rules = subject.rule, subject.evaluation.rules
    same_ranker = [rule for rule in rules if rule.ranker == first.ranker or not rule.learned]
    if not subject.words.money and not subject.words.net:
        # Without costs or a threshold, both rankers give the same order.
        rules = same_ranker
    choices = {
        "rankers": [rule for rule in rules if rule.learner == first.learner or not rule.learned],
        "learners": same_ranker,
        "all": rules,
        None: [],
    }
    if compare not in list(choices):
        raise InputError(
            f"compare must be one of {', '.join(map(literal, choices))}; found {literal(compare)}.",
            argument="compare",
        )
    return [first, *(rule for rule in choices[compare] if rule is not first)]


def _name(rule: Rule, shown: list[Rule]) -> str:
    learned, name = [other for other in shown if other.learned], short(rule.learner)
    if rule.learned and len(shown) == 1:
        return "In the model's order"
    if not rule.learned or len({other.ranker for other in learned}) == 1:
        return name
    by = _ranked_by(rule.ranker, rule.sample.words.profit)
    one_learner = len({other.learner for other in learned}) == 1
    return f"Ranked by {by}" if one_learner else f"{name}, by {by}"


def _ranked_by(ranker: str, profit_name: str) -> str:
    return {"ecp": profit_name, "ite": "effect"}.get(ranker, ranker)


def positives(subject: Subject, ranker: str | None = None) -> Chart:
    """Cumulative positive outcomes under each treatment (the paper's Figures 3 and 5)."""
    subject.require_binary("qini")
    first, words = subject.evaluation.rule(subject.learner, ranker), subject.words
    table = subject.evaluation.positives_by_arm().loc[lambda t: t["learner"] == first.learner]
    rankers = [first.ranker] if ranker else dict.fromkeys([first.ranker, *table["ranker"]])
    height = Axis(capital(f"{words.outcome}, as a share of all {words.rows}"), percent=True)
    chart = Chart(Axis("Top share of the ranking", percent=True), height, zero_line=False)
    for name, dashes in zip(rankers, ("solid", "dashed"), strict=False):
        curve = table[table["ranker"] == name]
        by = f", by {_ranked_by(name, words.profit)}" * (len(rankers) > 1)
        for number, (arm, label) in enumerate((("treated", "If treated"), ("control", "If not"))):
            look = replace(series(number), dashes=dashes)
            chart.add("line", label + by, look, x=curve["share"], y=curve[arm])
    return chart
