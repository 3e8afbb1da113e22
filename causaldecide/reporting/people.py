"""Plots of who gets treated, and of whom the treatment affects."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from causaldecide.core.errors import check_count
from causaldecide.core.words import arm_name
from causaldecide.evaluation.effects import Effects
from causaldecide.reporting import style, wording
from causaldecide.reporting.subject import Subject
from causaldecide.targeting import groups

_MOST_SEGMENTS = 16
_MOST_MARKS = 36


def profile(ax: Axes, subject: Subject, top: int = 12) -> None:
    """How those whom targeting treats, or gives each arm, differ from the rest."""
    subject.require_costs()
    table = groups.profile(subject.analysis)
    table["trait"] = [wording.trait_name(trait) for trait in table.itertuples()]
    traits = table["trait"].unique()[: check_count("top", top, 1)].tolist()
    parts = _by_arm(subject, table[table["trait"].isin(traits)])
    height = 0.7 / len(parts)
    for number, (name, own) in enumerate(parts.items()):
        at = pd.Index(traits).get_indexer(own["trait"]) + height * (number - (len(parts) - 1) / 2)
        ax.barh(at, own["difference"], height, color=style.series(number)["color"], label=name)
    if table.empty:
        style.say(ax, "The treated or the rest are too few to describe.")
    style.name_rows(ax, traits)
    style.zero_line(ax, vertical=True)
    style.finish(ax, ("Targeted less the rest, in standard deviations", "number"))


def _by_arm(subject: Subject, table: pd.DataFrame) -> dict[Any, pd.DataFrame]:
    """Each arm's rows under its name, which is None if there is one arm."""
    if "arm" not in table.columns:
        return {None: table}
    return {arm_name(arm): table[table["arm"] == arm] for arm in subject.sample.offers}


def segments(ax: Axes, subject: Subject, by: Any = None) -> None:
    """Held-out profit within segments, of targeting and of treating everyone."""
    subject.require_costs()
    analysis, words = subject.analysis, subject.words
    table = groups.segments(analysis, groups.leading_covariates(analysis)[:2] if by is None else by)
    parts = {"Targeting": table[table["list"] == "targeted"]}
    for name, own in _by_arm(subject, table[table["list"] == "treat_all"]).items():
        parts["Treating everyone" if name is None else f"{style.short(name, 18)} for all"] = own
    _by_segment(ax, table, parts, words.per)
    style.finish(ax, (wording.profit_heading(words), "number"))


def subgroups(ax: Axes, subject: Subject, by: Any = None) -> None:
    """Each arm's average effect within segments."""
    analysis, words = subject.analysis, subject.words
    table = groups.subgroups(
        analysis, groups.leading_covariates(analysis)[:2] if by is None else by
    )
    _by_segment(ax, table, _by_arm(subject, table), wording.effect_scale(words))
    style.finish(ax, (wording.effect_heading(words), "number"))


def _by_segment(ax: Axes, table: pd.DataFrame, parts: dict[Any, Any], times: float) -> None:
    most = int(np.clip(_MOST_MARKS // len(parts), 4, _MOST_SEGMENTS))
    names = table["segment"].unique()[:most]
    aligned = {name: own.set_index("segment").reindex(names) for name, own in parts.items()}
    style.interval_rows(ax, names, aligned, times)
    if table.empty:
        style.say(ax, "No segment is large enough to show.")


def effects(ax: Axes, subject: Subject) -> None:
    """Each arm's held-out effect: on average, and where the learner expects most and least."""
    table, words = Effects.of(subject.rule).table, subject.words
    named = {
        "highest_quarter": "Quarter predicted highest",
        "average_effect": "Average",
        "lowest_quarter": "Quarter predicted lowest",
    }
    parts = {text: table[table["metric"] == metric] for metric, text in named.items()}
    names = map(arm_name, subject.sample.offers)
    style.interval_rows(ax, names, parts, wording.effect_scale(words), first=3)
    style.finish(ax, (wording.effect_heading(words), "number"))
