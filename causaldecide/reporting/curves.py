"""Plots of held-out profit: by share treated, by budget, and under other costs."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from causaldecide.core.errors import InputError, check_number
from causaldecide.evaluation.policies import policy_statistics
from causaldecide.evaluation.rules import Rule
from causaldecide.evaluation.tables import curve_table
from causaldecide.inference.curves import GRID
from causaldecide.inference.gains import Gain
from causaldecide.reporting import style
from causaldecide.reporting.subject import Subject

PROFIT = ("Profit per row (money)", "number")
_SHARE = ("Share treated, best first", "share")
_STEPS = 9


def profit(ax: Axes, subject: Subject, compare: str | None = "rankers") -> None:
    """The profit curve, with its simultaneous band and the rule's cut-off."""
    _curves(ax, subject, subject.rule.sample.profit, compare)
    found = subject.verdict
    ax.axvline(found.share, color=style.INK, linewidth=0.8, linestyle=":")
    label = f"Cut-off: treat {found.share:.0%}"
    style.intervals(ax, pd.DataFrame([found.profit]), [found.share], color=style.INK, label=label)
    style.finish(ax, _SHARE, PROFIT)


def qini(ax: Axes, subject: Subject, compare: str | None = "rankers") -> None:
    """The same ranking, counted in outcomes."""
    sample, share = subject.rule.sample, subject.verdict.share
    _curves(ax, subject, sample.wanted_outcomes, compare)
    ax.axvline(
        share, color=style.INK, linewidth=0.8, linestyle=":", label=f"Cut-off: treat {share:.0%}"
    )
    what = "Avoided" if np.mean(sample.payoff.direction) < 0 else "Extra"
    style.finish(ax, _SHARE, (f"{what} outcomes per row", "share"))


def _curves(ax: Axes, subject: Subject, gain: Gain, compare: str | None) -> None:
    first, rules = subject.rule, subject.evaluation.rules
    choices = {
        "rankers": [r for r in rules if r.learner == first.learner or not r.learned],
        "learners": [r for r in rules if r.ranker == first.ranker or not r.learned],
        "all": rules,
        None: [],
    }
    if compare not in list(choices):
        raise InputError(
            f"compare must be 'rankers', 'learners', 'all' or None; found {compare!r}."
        )
    shown = [first, *(rule for rule in choices[compare] if rule is not first)]
    for number, rule in enumerate(shown):
        heights = rule.ranking.curve(rule.of_choice(gain).per_row, GRID)
        look = style.series(number, zorder=3 if rule is first else 2)
        ax.plot(GRID, heights, label=_name(rule, shown), **look)
    own = curve_table(first, gain, GRID, "height")
    style.band(ax, GRID, own["band_low"], own["band_high"], f"{subject.interval_name} band")
    ends = [0, own["height"].iloc[-1]]
    ax.plot([0, 1], ends, color=style.GREY, linewidth=1, label="Chosen at random")
    style.zero_line(ax)
    ax.set_xlim(-0.01, 1.01)


def _name(rule: Rule, shown: list[Rule]) -> str:
    learned = [other for other in shown if other.learned]
    # matplotlib leaves a label that starts with an underscore out of the legend.
    name = style.short(rule.learner).lstrip("_")
    if not rule.learned or len({other.ranker for other in learned}) == 1:
        return name
    by = "profit (ecp)" if rule.ranker == "ecp" else "effect (ite)"
    return f"Ranked by {by}" if len({o.learner for o in learned}) == 1 else f"{name}, {rule.ranker}"


def positives(ax: Axes, subject: Subject, ranker: str | None = None) -> None:
    """Cumulative positive outcomes under each treatment (the paper's Figures 3 and 5)."""
    first = subject.evaluation.rule(subject.learner, ranker)
    table = subject.evaluation.positives_by_arm().loc[lambda t: t["learner"] == first.learner]
    names = [first.ranker] if ranker else dict.fromkeys([first.ranker, *table["ranker"]])
    for name, dashes in zip(names, ("-", "--"), strict=False):
        own = table[table["ranker"] == name]
        for number, (arm, label) in enumerate((("treated", "If treated"), ("control", "If not"))):
            look = style.series(number, linestyle=dashes)
            ax.plot(own["share"], own[arm], label=f"{label}, ranked by {name}", **look)
    style.finish(ax, ("Top share of the ranking", "share"), ("Positives, of all rows", "share"))


def budget(ax: Axes, subject: Subject, budgets: Any = None) -> None:
    """Profit against the budget for a list the size of the study, beside a random list."""
    rule, (share, given) = subject.rule, subject.limits.values()
    sample, count = rule.sample, len(rule.sample.study)
    if budgets is None:
        spend = sample.payoff.spend(rule.means)[0] * sample.sampling.weights
        most = max(1.15 * (spend @ rule.treat), 0.2 * spend.sum(), 1.05 * (given or 0))
        budgets = count * np.linspace(0, min(most, spend.sum()), _STEPS)
        budgets = budgets if given is None else np.r_[budgets, count * given]
    amounts = np.unique([check_number("budgets", b, 0) for b in np.ravel(budgets).tolist()])
    rows = []
    for amount in amounts:
        found = policy_statistics(rule, subject.evaluation.limits(share, amount / count))
        random = {"random": found["random_profit"].estimate}
        rows.append(sample.sampling.interval(found["profit"]) | random)
    totals = count * pd.DataFrame(rows)
    if len(amounts) < 2:
        style.say(ax, "There is no range of budgets to compare.")
    else:
        _profits(ax, subject, amounts, totals, {"random": "Random list, equal spend"})
    if given is not None:
        ax.axvline(count * given, color=style.INK, linewidth=0.8, linestyle=":", label="The budget")
    style.finish(ax, (f"Budget for {count:,} rows (money)", "number"), ("Profit (money)", "number"))


def costs(ax: Axes, subject: Subject, **ranges: Any) -> None:
    """Profit as one cost or benefit varies: by default, the cost of a contact."""
    if len(ranges) > 1:
        raise InputError("The plot varies one entry at a time, such as contact=[5, 10, 15].")
    sample = subject.rule.sample
    contact = float(np.mean(sample.payoff.contact))
    if not ranges:
        typical = contact or float(np.abs(subject.rule.score()).mean()) or 1.0
        ranges = {"contact": np.linspace(0, 2 * typical, _STEPS)}
    (name,) = ranges
    table = subject.evaluation.cost_sensitivity(subject.learner, **subject.limits, **ranges)
    table = table.sort_values(name)
    others = {"unchanged_list": "Keeping today's list"}
    if not subject.verdict.constrained:
        others["treat_all"] = "Treating everyone"
    _profits(ax, subject, table[name], table, others)
    today = contact if name == "contact" else np.mean(sample.payoff.benefit.per_outcome)
    ax.axvline(today, color=style.INK, linewidth=0.8, linestyle=":", label="As assumed")
    label = {"contact": "Cost of a contact", "value": "Value of outcome 1"}.get(name, name)
    style.finish(ax, (f"{label} (money)", "number"), PROFIT)


def _profits(ax: Axes, subject: Subject, x: Any, table: Any, others: dict[str, str]) -> None:
    ax.plot(x, table["estimate"], label="Targeting", zorder=3, **style.series(0))
    style.band(ax, x, table["conf_low"], table["conf_high"], f"{subject.interval_name} interval")
    for number, (name, label) in enumerate(others.items(), 1):
        ax.plot(x, table[name], label=label, **style.series(number))
    style.zero_line(ax)
