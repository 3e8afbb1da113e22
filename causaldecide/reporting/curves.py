"""Plots of held-out profit and outcomes, going down the ranking."""

from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from causaldecide.core.errors import InputError
from causaldecide.core.spelling import literal
from causaldecide.core.words import arm_name, capital, percent
from causaldecide.evaluation.rules import Rule
from causaldecide.evaluation.tables import curve_table
from causaldecide.inference.curves import GRID
from causaldecide.inference.gains import Gain
from causaldecide.reporting import style, wording
from causaldecide.reporting.subject import Subject


def profit(ax: Axes, subject: Subject, compare: str | None = "rankers") -> None:
    """The profit curve, with its simultaneous band and the advised action."""
    found, words = subject.verdict, subject.words
    _curves(ax, subject, subject.sample.profit, compare, words.per)
    mark_advice(ax, subject, found.action_share, words.per)
    style.finish(ax, _share_axis(subject), (wording.profit_heading(words), "number"))


def mark_advice(ax: Axes, subject: Subject, at: float, times: float) -> None:
    found = subject.verdict
    point = times * pd.DataFrame([found.action_profit])
    ax.axvline(at, color=style.INK, linewidth=0.8, linestyle=":")
    style.intervals(ax, point, [at], color=style.INK, label=_advice(subject), zorder=4)


def _advice(subject: Subject) -> str:
    found = subject.verdict
    if found.action == "treat_none":
        return "Advice: treat nobody"
    if found.action == "target":
        return f"Advice: target {percent(found.action_share)}"
    whom = "everyone" if found.action_share > 1 - 1e-9 else percent(found.action_share)
    if len(subject.sample.offers) > 1:
        return (
            f"Advice: {style.short(arm_name(found.arm), 14)} for {whom.replace('everyone', 'all')}"
        )
    return f"Advice: treat {whom}"


def _share_axis(subject: Subject) -> tuple[str, str]:
    return f"Share of {subject.words.rows} treated, best first", "share"


def qini(ax: Axes, subject: Subject, compare: str | None = "rankers") -> None:
    """The same ranking, counted in outcomes."""
    sample = subject.sample
    words = replace(sample.words, want="fewer" if np.mean(sample.payoff.direction) < 0 else "more")
    _curves(ax, subject, sample.wanted_outcomes, compare, 1)
    if subject.priced:
        at, label = subject.verdict.action_share, _advice(subject)
        ax.axvline(at, color=style.INK, linewidth=0.8, linestyle=":", label=label)
    heading = capital(f"{words.change} per {words.row}")
    style.finish(ax, _share_axis(subject), (heading, "share" if words.binary else "number"))


def _curves(ax: Axes, subject: Subject, gain: Gain, compare: str | None, times: float) -> None:
    first, rules = subject.rule, subject.evaluation.rules
    if not subject.words.money and not subject.words.net:
        # Without costs or a threshold, both rankers give the same order.
        rules = [rule for rule in rules if rule.ranker == first.ranker or not rule.learned]
    choices = {
        "rankers": [r for r in rules if r.learner == first.learner or not r.learned],
        "learners": [r for r in rules if r.ranker == first.ranker or not r.learned],
        "all": rules,
        None: [],
    }
    if compare not in list(choices):
        raise InputError(
            f"compare must be one of {', '.join(map(literal, choices))}; found {literal(compare)}.",
            argument="compare",
        )
    shown = [first, *(rule for rule in choices[compare] if rule is not first)]
    for number, rule in enumerate(shown):
        heights = times * rule.ranking.curve(rule.of_choice(gain).per_row, GRID)
        look = style.series(number, zorder=3 if rule is first else 2)
        ax.plot(GRID, heights, label=_name(rule, shown), **look)
    own = times * curve_table(first, gain, GRID, "height")[["height", "band_low", "band_high"]]
    style.band(ax, GRID, own["band_low"], own["band_high"], f"{subject.interval_name} band")
    ends = [0, own["height"].iloc[-1]]
    ax.plot([0, 1], ends, color=style.GREY, linewidth=1, label="In random order")
    style.zero_line(ax)
    ax.set_xlim(-0.02, 1.02)


def _name(rule: Rule, shown: list[Rule]) -> str:
    learned = [other for other in shown if other.learned]
    # matplotlib leaves a label that starts with an underscore out of the legend.
    name = style.short(rule.learner).lstrip("_")
    if rule.learned and len(shown) == 1:
        return "In the model's order"
    if not rule.learned or len({other.ranker for other in learned}) == 1:
        return name
    by = ranked_by(rule.ranker, rule.sample.words.profit)
    return f"Ranked by {by}" if len({o.learner for o in learned}) == 1 else f"{name}, by {by}"


def ranked_by(ranker: str, profit_name: str) -> str:
    return {"ecp": profit_name, "ite": "effect"}.get(ranker, ranker)


def positives(ax: Axes, subject: Subject, ranker: str | None = None) -> None:
    """Cumulative positive outcomes under each treatment (the paper's Figures 3 and 5)."""
    subject.require_binary("qini")
    first, words = subject.evaluation.rule(subject.learner, ranker), subject.words
    table = subject.evaluation.positives_by_arm().loc[lambda t: t["learner"] == first.learner]
    names = [first.ranker] if ranker else dict.fromkeys([first.ranker, *table["ranker"]])
    for name, dashes in zip(names, ("-", "--"), strict=False):
        own = table[table["ranker"] == name]
        by = f", by {ranked_by(name, words.profit)}" * (len(names) > 1)
        for number, (arm, label) in enumerate((("treated", "If treated"), ("control", "If not"))):
            look = style.series(number, linestyle=dashes)
            ax.plot(own["share"], own[arm], label=label + by, **look)
    heading = capital(f"{words.outcome}, as a share of all {words.rows}")
    style.finish(ax, ("Top share of the ranking", "share"), (heading, "share"))
