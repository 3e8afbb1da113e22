"""The report's tables, as plain rows for its templates."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from causaldecide.core.words import Interval, Words, capital, percent
from causaldecide.reporting import wording
from causaldecide.reporting.results import Reported
from causaldecide.targeting import groups
from causaldecide.targeting.tree import RuleTree

# What fits a page: covariates that are cut into segments, segments of each, and traits.
_SEGMENTED, MOST_SEGMENTS, _MOST_TRAITS = 3, 8, 5
_Line = dict[Any, Any]


def profiles(analysis: Reported) -> list[tuple[str, str, pd.DataFrame]]:
    """For each arm that the list gives: a heading, a sentence, and the traits that stand out."""
    table, verdict = groups.profile(analysis), analysis.verdict
    table["name"] = wording.trait_names(table)
    sections = []
    for arm, share in verdict.arm_shares.items():
        traits = table[table["arm"] == arm]
        # The profile is of the fold models' lists, which say little about an arm seldom given.
        if len(traits) and share >= verdict.action_share / 20:
            treatment = analysis.words.for_arm(arm, verdict.arm_shares).treatment
            who = f"given {treatment}" if treatment else "treated"
            sentence = wording.whom(traits, f"those {who}")
            sections.append((capital(who), sentence, traits.head(_MOST_TRAITS)))
    return sections


def _by_segment(table: pd.DataFrame) -> list[list[_Line]]:
    kept = table.drop_duplicates("segment").groupby("covariate", sort=False).head(MOST_SEGMENTS)
    return [table[table["segment"] == name].to_dict("records") for name in kept["segment"]]


def segments(analysis: Reported) -> list[list[_Line]]:
    """Each segment's line for targeting, then that for treating everyone with the best arm."""
    table = groups.segments(analysis, groups.leading_covariates(analysis)[:_SEGMENTED])
    shown = (table["list"] == "targeted") | (table["arm"] == analysis.verdict.best_arm)
    return _by_segment(table[shown])


def subgroups(analysis: Reported) -> list[list[_Line | None]]:
    """Each segment's line for each arm, or None where too few of its rows could have that arm."""
    table = groups.subgroups(analysis, groups.leading_covariates(analysis)[:_SEGMENTED])
    offers = analysis.evaluation.sample.offers
    by_arm = [{line["arm"]: line for line in lines} for lines in _by_segment(table)]
    return [[lines.get(offer) for offer in offers] for lines in by_arm]


def by_arm(analysis: Reported, table: pd.DataFrame) -> dict[str, dict[Any, Interval]]:
    """From a table with ``arm`` and ``metric``: each arm's metrics, under its name."""
    names = analysis.words.treatment_names(analysis.evaluation.sample.offers)
    arms = table.set_index("metric").groupby("arm", sort=False)
    return {capital(names[arm]): lines.to_dict("index") for arm, lines in arms}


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
    rules, lines = tree.rules, []
    spent = rules["spend"].cumsum() if tree.limited else pd.Series(np.nan, rules.index)
    for leaf, rule, so_far in zip(tree.leaves, rules.itertuples(), spent, strict=True):
        used_up = budget_per_row is not None and so_far >= budget_per_row * (1 - 1e-6)
        limit = "the budget" if used_up else "the capacity"
        reached = rule.reached if tree.limited and rule.treat and tree.unit is None else 1
        name = words.for_arm(tree.labels[leaf.arm], tree.labels[1:]).treatment
        action = f"Give {name}" if name else "Treat"
        remark = f"{percent(reached)} of them: {limit} runs out here" if reached < 1 else ""
        if not (treated := bool(rule.treat and reached > 0)):
            action = f"Give {words.control}" if words.control else "Do not treat"
            remark = f"{limit} has run out" if rule.treat else ""
        worth = ", ".join(wording.about(words.per * ecp, words) for ecp in leaf.ecp)
        shown = so_far if treated and budget_per_row is not None else None
        lines.append(Step(rule.condition, action, remark, rule.share, treated, shown, worth))
    return lines
