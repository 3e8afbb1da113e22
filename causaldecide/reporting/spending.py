"""Plots of held-out profit against money: by spend, by budget, under other costs, and by arm."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from causaldecide.core.errors import InputError, check_number
from causaldecide.core.spelling import argument, literal
from causaldecide.core.words import arm_name
from causaldecide.decision.costs import each_of, replace_costs
from causaldecide.evaluation.arms import single_arms
from causaldecide.evaluation.policies import Limited
from causaldecide.evaluation.sensitivity import scenarios
from causaldecide.evaluation.spend import spend_table
from causaldecide.reporting import style, wording
from causaldecide.reporting.curves import mark_advice
from causaldecide.reporting.subject import Subject

_STEPS, _DRAWS = 9, 50
_MOST_ALONE = 5


def spend(ax: Axes, subject: Subject) -> None:
    """The spend curve with its band, for a list the size of the study, with no capacity.

    Beside it is a random list or, with several arms, targeting with each arm alone.
    """
    _require_spending(subject)
    rule, sample, words = subject.rule, subject.sample, subject.words
    count, arms = len(sample.study), range(len(sample.offers))
    alone = (
        [replace(rule, arms=(arm,), instability=None) for arm in arms]
        if 1 < len(arms) <= _MOST_ALONE
        else []
    )
    table = count * spend_table([rule, *alone], None).drop(columns=["learner", "ranker"])
    own, *others = (
        part for _, part in table.groupby(table.index // (len(table) // (1 + len(alone))))
    )
    name = "All arms" if len(arms) > 1 else "Targeting"
    ax.plot(own["spend"], own["profit"], label=name, zorder=3, **style.series(0))
    style.band(ax, own["spend"], own["band_low"], own["band_high"], f"{subject.interval_name} band")
    for number, (offer, part) in enumerate(zip(sample.offers, others, strict=False), 1):
        label = f"Only {style.short(arm_name(offer), 22)}"
        ax.plot(part["spend"], part["profit"], label=label, **style.series(number))
    if len(arms) == 1:
        spent, earned = (
            g.statistic(sample.everyone(0)).estimate for g in (sample.spend, sample.profit)
        )
        ends = np.array([0, own["spend"].max()])
        ax.plot(
            ends, ends * earned / spent, color=style.GREY, linewidth=1, label="Chosen at random"
        )
    found = subject.verdict
    spent = (found.action_policy * sample.payoff.spend(rule.means) * sample.sampling.weights).sum()
    mark_advice(ax, subject, count * spent, count)
    style.zero_line(ax)
    style.finish(
        ax,
        _money_axis(subject, f"Spent on a list of {words.count(count)}"),
        _money_axis(subject, "Profit"),
    )


def _require_spending(subject: Subject) -> None:
    subject.require_costs()
    if not subject.words.money:
        raise subject.refusal(f"is about money, and this counts outcomes. Try {literal('profit')}")
    if not subject.sample.payoff.spend(subject.rule.means).any():
        raise subject.refusal(f"needs a treatment that costs something. Try {literal('profit')}")


def _money_axis(subject: Subject, label: str) -> tuple[str, str]:
    return wording.with_currency(label, subject.words), "number"


def budget(ax: Axes, subject: Subject, budgets: Any = None) -> None:
    """Profit against the budget for a list the size of the study, beside a random list."""
    _require_spending(subject)
    rule, sample, limits = subject.rule, subject.sample, subject.limits
    count, given = len(sample.study), [limits.budget] * bool(np.isfinite(limits.budget))
    if budgets is None:
        spend = sample.payoff.spend(rule.means) * sample.sampling.weights
        whole = spend.max(axis=0).sum()
        most = max(1.15 * (spend * rule.policy).sum(), 0.2 * whole, 1.05 * sum(given))
        budgets = count * np.r_[np.linspace(0, min(most, whole), _STEPS), given]
    amounts = np.unique([check_number("budgets", b, 0) for b in np.ravel(budgets).tolist()])
    rows = []
    for amount in amounts:
        found = Limited.of(rule, replace(limits, budget=amount / count))
        random = {"random": found.at_random(sample.profit).estimate}
        rows.append(sample.sampling.interval(found.profit) | random)
    if len(amounts) < 2:
        style.say(ax, "There is no range of budgets to compare.")
    else:
        totals = count * pd.DataFrame(rows)
        _profits(ax, subject, amounts, totals, {"random": "Random list, equal spend"})
    for own in given:
        ax.axvline(count * own, color=style.INK, linewidth=0.8, linestyle=":", label="The budget")
    heading = f"Budget for a list of {subject.words.count(count)}"
    style.finish(ax, _money_axis(subject, heading), _money_axis(subject, "Profit"))


def costs(ax: Axes, subject: Subject, **ranges: Any) -> None:
    """Profit as one cost or benefit varies: by default, the cost of a contact."""
    subject.require_costs()
    if len(ranges) > 1:
        example = argument("contact", [5, 10, 15])
        raise InputError(f"The plot varies one entry at a time, such as {example}.")
    payoff, words = subject.sample.payoff, subject.words
    contact = float(np.mean(payoff.contact))
    if not ranges:
        typical = contact or float(np.abs(subject.rule.means.effect * payoff.plane.stake).mean())
        ranges = {"contact": np.linspace(0, 2 * (typical or 1.0), _STEPS)}
    (name,) = ranges
    today = subject.verdict.policy
    lines = [own | _under(subject, own, today) for own in scenarios(ranges, _DRAWS, 0)]
    table = pd.DataFrame(lines).sort_values(name)
    others = {"unchanged_list": "Keeping the same list"}
    if not subject.limits:
        several = len(subject.sample.offers) > 1
        others["treat_all"] = "The best arm for everyone" if several else "Treating everyone"
    _profits(ax, subject, table[name], words.per * table[[*wording.ENDS, *others]], others)
    if (assumed := _assumed(subject, name)) is not None:
        ax.axvline(assumed, color=style.INK, linewidth=0.8, linestyle=":", label="As assumed")
    labels = {
        "contact": "Cost of a contact" if words.money else "Least effect worth treating for",
        "value": f"Value of each {'of the' if words.binary else 'unit of'} {words.outcome}",
    }
    heading = (wording.profit_heading(words), "number")
    style.finish(ax, _money_axis(subject, labels.get(name, name)), heading)


def _under(subject: Subject, changes: dict[str, Any], today: Any) -> dict[str, float]:
    """The profits of `Evaluation.cost_sensitivity`, without the slow verdict for each scenario."""
    sample = replace(subject.sample, costs=replace_costs(subject.sample.costs, **changes))
    afresh = Limited.of(replace(subject.rule, sample=sample), subject.limits)
    return sample.sampling.interval(afresh.profit) | {
        "unchanged_list": sample.profit.statistic(today).estimate,
        "treat_all": max(own.estimate for own in single_arms(sample)),
    }


def _assumed(subject: Subject, name: str) -> float | None:
    """An entry's present value, if that is one number for all arms and rows."""
    if name == "contact":
        values = set(np.unique(subject.sample.payoff.contact)[:2])
    else:
        entries = ("b11", "b10") if name == "value" else (name,)
        values = {getattr(own, e) for own in each_of(subject.sample.costs) for e in entries}
    return only if len(values) == 1 and isinstance(only := values.pop(), float) else None


def _profits(ax: Axes, subject: Subject, x: Any, table: Any, others: dict[str, str]) -> None:
    ax.plot(x, table["estimate"], label="Targeting", zorder=3, **style.series(0))
    style.band(ax, x, table["conf_low"], table["conf_high"], f"{subject.interval_name} interval")
    for number, (name, label) in enumerate(others.items(), 1):
        ax.plot(x, table[name], label=label, **style.series(number))
    style.zero_line(ax)


def arms(ax: Axes, subject: Subject) -> None:
    """What each arm adds to targeting with the others, and what it earns alone."""
    subject.require_costs()
    offers, words = subject.sample.offers, subject.words
    if len(offers) == 1:
        raise subject.refusal(
            f"compares several treated arms; there is one. Try {literal('profit')}"
        )
    table = subject.evaluation.arms(subject.learner, **subject.limit_arguments)
    named = {"adds": "Adds to the other arms", "alone": "Alone, against nobody"}
    parts = {text: table[table["metric"] == metric] for metric, text in named.items()}
    style.interval_rows(ax, map(arm_name, offers), parts, words.per)
    style.finish(ax, (wording.profit_heading(words), "number"))
