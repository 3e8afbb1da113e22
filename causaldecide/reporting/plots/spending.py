"""Plots of held-out profit against money: by spend, by budget, under other costs, and by arm."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from causaldecide.core.errors import InputError, check_number
from causaldecide.core.spelling import argument, literal
from causaldecide.core.words import ENDS
from causaldecide.decision.costs import each_of
from causaldecide.evaluation.policies import Limited
from causaldecide.evaluation.sensitivity import scenarios, under_costs
from causaldecide.evaluation.spend import spend_table
from causaldecide.reporting import wording
from causaldecide.reporting.plots.chart import GUIDE, MARK, SERIES, Axis, Chart, arm_label, series
from causaldecide.reporting.plots.curves import mark_advice
from causaldecide.reporting.plots.people import metrics_by_arm
from causaldecide.reporting.plots.subject import Subject

# Each point of a curve takes an allocation, so there are few: steps, or draws from a distribution.
_STEPS, _DRAWS = 9, 50


def spend(subject: Subject) -> Chart:
    """The spend curve with its band, for a list the size of the study, with no capacity.

    Beside it is a random list or, with several arms, targeting with each arm alone.
    """
    chart = _against_money(subject, "Spent on")
    rule, sample = subject.rule, subject.sample
    count, several = sample.study.headcount, len(sample.offers) > 1
    # An arm is drawn alone if there is a colour for each.
    arms = range(len(sample.offers) if several and len(sample.offers) < len(SERIES) else 0)
    alone = [replace(rule, arms=(arm,), instability=None) for arm in arms]
    table = count * spend_table([rule, *alone], None).drop(columns=["learner", "ranker"])
    whole, *parts = (table.iloc[rows] for rows in np.split(np.arange(len(table)), 1 + len(alone)))
    x, label = whole["spend"], "All arms" if several else "Targeting"
    chart.add("line", label, series(0), x=x, y=whole["profit"])
    low, high = whole["band_low"], whole["band_high"]
    chart.add("band", f"{subject.level} band", series(0), x=x, low=low, high=high)
    for arm, part in enumerate(parts):
        label = f"Only {arm_label(sample.offers[arm])}"
        chart.add("line", label, series(arm + 1), x=x, y=part["profit"])
    if not several:
        spent, earned = (
            gain.statistic(sample.everyone(0)).estimate for gain in (sample.spend, sample.profit)
        )
        ends = np.array([0, x.max()])
        chart.add("line", "Chosen at random", GUIDE, x=ends, y=ends * earned / spent)
    by_row = subject.verdict.action_policy * sample.payoff.spend(rule.means)
    mark_advice(chart, subject, count * (by_row * sample.sampling.weights).sum(), count)
    return chart


def _against_money(subject: Subject, heading: str) -> Chart:
    """An empty chart of total profit, for a list the size of the study."""
    subject.require_costs()
    words = subject.words
    if not words.money:
        raise subject.refusal(f"is about money, and this counts outcomes. Try {literal('profit')}")
    if not subject.spends:
        raise subject.refusal(f"needs a treatment that costs something. Try {literal('profit')}")
    heading += f" a list of {words.count(subject.sample.study.headcount)}"
    x, y = (Axis(wording.with_currency(label, words)) for label in (heading, "Profit"))
    return Chart(x, y)


def budget(subject: Subject, budgets: ArrayLike | None = None) -> Chart:
    """Profit against the budget for a list the size of the study, beside a random list."""
    chart = _against_money(subject, "Budget for")
    rule, sample = subject.rule, subject.sample
    count, arguments = sample.study.headcount, subject.limit_arguments
    given = arguments.get("budget_per_row")
    if budgets is None:
        spend = sample.payoff.spend(rule.means) * sample.sampling.weights
        whole = spend.max(axis=0).sum()
        # A little past the point where the curve turns flat, and past the budget given.
        most = max(1.15 * (spend * rule.policy).sum(), 0.2 * whole, 1.05 * (given or 0))
        budgets = count * np.r_[np.linspace(0, min(most, whole), _STEPS), given or 0]
    amounts = np.unique([check_number("budgets", total, 0) for total in np.ravel(budgets).tolist()])
    if len(amounts) < 2:
        return replace(chart, message="There is no range of budgets to compare.")
    lines = []
    for amount in amounts:
        limits = subject.evaluation.limits(**arguments | {"budget_per_row": amount / count})
        limited = Limited.of(rule, limits)
        random = {"random": limited.at_random(sample.profit).estimate}
        lines.append(sample.sampling.interval(limited.profit) | random)
    others = {"random": "Random list, equal spend"}
    _add_profits(chart, subject, amounts, count * pd.DataFrame(lines), others)
    if given is not None:
        chart.add("mark", "The budget", MARK, x=count * given)
    return chart


def costs(subject: Subject, **ranges: object) -> Chart:
    """Profit as one cost or benefit varies: by default, the cost of a contact."""
    subject.require_costs()
    if len(ranges) > 1:
        example = argument("contact", [5, 10, 15])
        raise InputError(f"The plot varies one entry at a time, such as {example}.")
    payoff, words = subject.sample.payoff, subject.words
    if not ranges:
        at_stake = np.abs(subject.rule.means.effect * payoff.plane.stake).mean()
        ranges = {"contact": np.linspace(0, 2 * (np.mean(payoff.contact) or at_stake or 1), _STEPS)}
    (name,) = ranges
    limits = subject.evaluation.limits(**subject.limit_arguments)
    changed = scenarios(ranges, _DRAWS, 0)
    table = pd.DataFrame(under_costs(subject.rule, changed, limits, advise=False)).sort_values(name)
    others = {"unchanged_list": "Keeping the same list"}
    if not subject.verdict.constrained:
        several = len(subject.sample.offers) > 1
        others["treat_all"] = "The best arm for everyone" if several else "Treating everyone"
    heading = {
        "contact": "Cost of a contact" if words.money else "Least effect worth treating for",
        "value": f"Value of {words.each_outcome}",
    }.get(name, name)
    chart = Chart(Axis(wording.with_currency(heading, words)), Axis(wording.profit_heading(words)))
    _add_profits(chart, subject, table[name], words.per * table[[*ENDS, *others]], others)
    if (assumed := _assumed(subject, name)) is not None:
        chart.add("mark", "As assumed", MARK, x=assumed)
    return chart


def _assumed(subject: Subject, name: str) -> float | None:
    """An entry's present value, if that is one number for all arms and rows."""
    if name == "contact":
        values = set(np.unique(subject.sample.payoff.contact)[:2])
    else:
        entries = ("b11", "b10") if name == "value" else (name,)
        tables = each_of(subject.sample.costs)
        values = {getattr(table, entry) for table in tables for entry in entries}
    return only if len(values) == 1 and isinstance(only := values.pop(), float) else None


def _add_profits(
    chart: Chart, subject: Subject, x: ArrayLike, table: pd.DataFrame, others: dict[str, str]
) -> None:
    chart.add("line", "Targeting", series(0), x=x, y=table["estimate"])
    low, high = table["conf_low"], table["conf_high"]
    chart.add("band", f"{subject.level} interval", series(0), x=x, low=low, high=high)
    for number, (column, label) in enumerate(others.items(), 1):
        chart.add("line", label, series(number), x=x, y=table[column])


def arms(subject: Subject) -> Chart:
    """What each arm adds to targeting with the others, and what it earns alone."""
    subject.require_costs()
    if len(subject.sample.offers) == 1:
        raise subject.refusal(
            f"compares several treated arms; there is one. Try {literal('profit')}"
        )
    words = subject.words
    table = subject.evaluation.arms(subject.learner, **subject.limit_arguments)
    labels = {"adds": "Adds to the other arms", "alone": "Targeting with it alone"}
    return metrics_by_arm(subject, table, labels, wording.profit_heading(words), words.per)
