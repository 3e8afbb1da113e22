"""The report's tables, as plain rows for its templates."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from causaldecide.core.words import Interval, Words, arm_name, capital, percent
from causaldecide.data.coding import by_arm as by_label
from causaldecide.decision.costs import CostBenefit
from causaldecide.reporting import wording
from causaldecide.targeting import groups
from causaldecide.targeting.tree import RuleTree

_SEGMENTED, _MOST_SEGMENTS, _MOST_TRAITS = 3, 8, 6


def profiles(analysis: Any) -> list[tuple[str, str, pd.DataFrame]]:
    """For each arm that targeting gives: a heading, a sentence, and the traits that stand out."""
    table, offers = groups.profile(analysis), analysis.evaluation.sample.offers
    if len(offers) == 1:
        return [("Treated", wording.whom(table), table.head(_MOST_TRAITS))] * (len(table) > 0)
    # The profile is of the fold models' lists, which say little about an arm that is seldom given.
    shares = analysis.verdict.arm_shares
    common = [arm for arm in offers if shares.get(arm, 0) >= 0.05 * analysis.verdict.action_share]
    named = [(f"given {arm_name(arm)}", table[table["arm"] == arm]) for arm in common]
    return [
        (capital(name), wording.whom(own, f"those {name}"), own.head(4))
        for name, own in named
        if len(own)
    ]


def _by_segment(table: pd.DataFrame) -> list[list[dict[Any, Any]]]:
    kept = table.drop_duplicates("segment").groupby("covariate", sort=False).head(_MOST_SEGMENTS)
    return [table[table["segment"] == name].to_dict("records") for name in kept["segment"]]


def segments(analysis: Any) -> list[list[dict[Any, Any]]]:
    """Each segment's line for targeting, then that for treating everyone with the best arm."""
    table = groups.segments(analysis, groups.leading_covariates(analysis)[:_SEGMENTED])
    if "arm" in table.columns:
        table = table[(table["list"] == "targeted") | (table["arm"] == analysis.verdict.best_arm)]
    return _by_segment(table)


def subgroups(analysis: Any) -> list[list[dict[Any, Any] | None]]:
    """Each segment's line for each arm, or None where too few of its rows could have that arm."""
    table = groups.subgroups(analysis, groups.leading_covariates(analysis)[:_SEGMENTED])
    offers = analysis.evaluation.sample.offers
    by_arm = [{own.get("arm", offers[0]): own for own in lines} for lines in _by_segment(table)]
    return [[own.get(offer) for offer in offers] for own in by_arm]


def by_arm(table: pd.DataFrame) -> dict[str, dict[Any, Interval]]:
    """From a table with ``arm`` and ``metric``: each arm's metrics, under its name."""
    unnamed = table["arm"].nunique() == 1 and not isinstance(table["arm"].iloc[0], str)
    return {
        "Treatment" if unnamed else capital(arm_name(arm)): own.set_index("metric").to_dict("index")
        for arm, own in table.groupby("arm", sort=False)
    }


def number_needed(effect: Interval, words: Words) -> str:
    """From an effect on the outcome, whichever way is wanted."""
    sign = -1 if words.want == "fewer" else 1
    low, high = sorted((sign * effect["conf_low"], sign * effect["conf_high"]))
    return words.number_needed(
        {"estimate": sign * effect["estimate"], "conf_low": low, "conf_high": high}
    )


@dataclass(frozen=True)
class Step:
    """A line of the rules. ``spent`` is per row of the list, for this rule and those before it."""

    condition: str
    action: str
    remark: str
    share: float
    treated: bool
    spent: float | None
    worth: str


def steps(tree: RuleTree, words: Words, budget_per_row: float | None) -> list[Step]:
    rules, found = tree.rules, []
    spent = rules["spend"].cumsum() if tree.limited else pd.Series(np.nan, rules.index)
    for leaf, rule, so_far in zip(tree.leaves, rules.itertuples(), spent, strict=True):
        used_up = budget_per_row is not None and so_far >= budget_per_row * (1 - 1e-6)
        limit = "the budget" if used_up else "the capacity"
        reached = rule.reached if tree.limited and rule.treat and tree.unit is None else 1
        arm = arm_name(tree.labels[leaf.arm])
        action = "Treat" if len(tree.labels) == 2 else f"Give {arm}"
        remark = f"{percent(reached)} of them: {limit} runs out here" if reached < 1 else ""
        if not (treated := bool(rule.treat and reached > 0)):
            action, remark = "Leave", f"{limit} has run out" if rule.treat else ""
        worth = ", ".join(wording.about(words.per * own, words) for own in leaf.ecp)
        shown = so_far if treated and budget_per_row is not None else None
        found.append(Step(rule.condition, action, remark, rule.share, treated, shown, worth))
    return found


def _costs_by_arm(analysis: Any) -> dict[str, CostBenefit]:
    """Under one heading if all arms have the same."""
    costs, offers = analysis.costs, analysis.study.labels[1:]
    if not isinstance(costs, Mapping):
        return {"treated": costs}
    return dict(zip(map(arm_name, offers), by_label(costs, offers, "costs"), strict=True))


def thresholds(analysis: Any) -> str:
    """The least effect worth treating for, of each arm."""
    words, found = analysis.words, []
    for name, own in _costs_by_arm(analysis).items():
        size = _entry(own.c01, wording.effect_scale(words))
        points = " percentage points" * (words.binary and isinstance(own.c01, float))
        found.append(size + points + f" for {name}" * isinstance(analysis.costs, Mapping))
    return wording.listed(found)


def cost_table(analysis: Any) -> pd.DataFrame:
    """A line for each arm, with its benefit and cost at the outcomes 1 and 0."""
    named, outcome = _costs_by_arm(analysis), analysis.study.outcome
    lines = [(name, own, 1) for name, own in named.items()]
    lines.append(("not treated", lines[0][1], 0))
    when = (
        ("with the event", "without it")
        if analysis.words.binary
        else (f"if {outcome} is 1", "if it is 0")
    )
    table = {
        capital(name): {
            wording.with_currency(f"{word} {text}", analysis.words): _entry(
                getattr(own, f"{word[0].lower()}{y}{w}")
            )
            for word in ("Benefit", "Cost")
            for y, text in zip((1, 0), when, strict=True)
        }
        for name, own, w in lines
    }
    return pd.DataFrame(table).T


def _entry(entry: Any, times: float = 1) -> str:
    terms = entry if isinstance(entry, tuple) else (entry,)
    return " + ".join(f"“{t}”" if isinstance(t, str) else f"{times * t:,.10g}" for t in terms)
