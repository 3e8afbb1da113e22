"""Plots of who gets treated, and of whom the treatment affects."""

import numpy as np
import pandas as pd

from causaldecide.core.errors import check_count
from causaldecide.core.types import ColumnNames
from causaldecide.core.words import arm_name
from causaldecide.evaluation.effects import Effects
from causaldecide.reporting import wording
from causaldecide.reporting.plots.chart import (
    ROW_HEIGHT,
    Axis,
    Chart,
    interval_rows,
    or_say,
    series,
    short,
)
from causaldecide.reporting.plots.subject import Subject
from causaldecide.targeting import groups

# What a figure of the usual height has room for.
_MOST_SEGMENTS, _MOST_MARKS = 16, 36
_Tables = dict[str | None, pd.DataFrame]


def profile(subject: Subject, top: int = 12) -> Chart:
    """How those whom targeting treats, or gives each arm, differ from the rest."""
    subject.require_costs()
    table = groups.profile(subject.analysis)
    table["trait"] = wording.trait_names(table)
    traits = pd.Index(table["trait"].unique()[: check_count("top", top, 1)])
    chart = Chart(Axis("Targeted less the rest, in standard deviations"), [*map(short, traits)])
    by_arm = _by_arm(subject, table[table["trait"].isin(traits)])
    height = ROW_HEIGHT / len(by_arm)
    for number, (label, bars) in enumerate(by_arm.items()):
        at = traits.get_indexer(bars["trait"]) + height * (number - (len(by_arm) - 1) / 2)
        chart.add("bars", label, series(number), x=bars["difference"], y=at, height=height)
    return or_say(chart, "The treated or the rest are too few to describe.")


def _by_arm(subject: Subject, table: pd.DataFrame) -> _Tables:
    """Each arm's rows under its name, which is None if there is one arm."""
    if len(offers := subject.sample.offers) == 1:
        return {None: table}
    return {arm_name(arm): table[table["arm"] == arm] for arm in offers}


def _columns(subject: Subject, by: ColumnNames | None) -> ColumnNames:
    return groups.leading_covariates(subject.analysis)[:2] if by is None else by


def segments(subject: Subject, by: ColumnNames | None = None) -> Chart:
    """Held-out profit within segments, of targeting and of treating everyone."""
    subject.require_costs()
    table, words = groups.segments(subject.analysis, _columns(subject, by)), subject.words
    lists: _Tables = {"Targeting": table[table["list"] == "targeted"]}
    for name, lines in _by_arm(subject, table[table["list"] == "treat_all"]).items():
        lists["Treating everyone" if name is None else f"{name} for all"] = lines
    return _by_segment(wording.profit_heading(words), table, lists, words.per)


def subgroups(subject: Subject, by: ColumnNames | None = None) -> Chart:
    """Each arm's average effect within segments."""
    table, words = groups.subgroups(subject.analysis, _columns(subject, by)), subject.words
    heading, times = wording.effect_heading(words), wording.effect_scale(words)
    return _by_segment(heading, table, _by_arm(subject, table), times)


def _by_segment(heading: str, table: pd.DataFrame, parts: _Tables, times: float) -> Chart:
    names = table["segment"].unique()[: np.clip(_MOST_MARKS // len(parts), 4, _MOST_SEGMENTS)]
    aligned = {label: part.set_index("segment").reindex(names) for label, part in parts.items()}
    chart = interval_rows(Axis(heading), names, aligned, times)
    return or_say(chart, "No segment is large enough to show.")


def effects(subject: Subject) -> Chart:
    """Each arm's held-out effect: on average, and where the learner expects most and least."""
    labels = {
        "highest_quarter": "Quarter predicted highest",
        "average_effect": "Average",
        "lowest_quarter": "Quarter predicted lowest",
    }
    table, words = Effects.of(subject.rule).table, subject.words
    heading, times = wording.effect_heading(words), wording.effect_scale(words)
    return metrics_by_arm(subject, table, labels, heading, times)


def metrics_by_arm(
    subject: Subject, table: pd.DataFrame, labels: dict[str, str], heading: str, times: float
) -> Chart:
    """A row for each arm, with a mark for each value of ``metric`` that has a label."""
    marks: _Tables = {label: table[table["metric"] == metric] for metric, label in labels.items()}
    names = subject.words.treatment_names(subject.sample.offers).values()
    return interval_rows(Axis(heading), names, marks, times)
