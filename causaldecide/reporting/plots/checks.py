"""Plots of the diagnostics: calibration, balance, overlap and P11 by arm."""

from dataclasses import replace

import numpy as np
import pandas as pd

from causaldecide.core.errors import check_choice, check_count
from causaldecide.core.spelling import call
from causaldecide.data.covariates import Category
from causaldecide.data.family import AMOUNT, BINARY, Family
from causaldecide.evaluation.diagnostics.diagnose import IMBALANCE, Diagnostics
from causaldecide.evaluation.sample import Sample
from causaldecide.reporting.plots.chart import (
    GUIDE,
    Axis,
    Chart,
    arm_label,
    corners,
    or_say,
    series,
    short,
)
from causaldecide.reporting.plots.subject import Subject
from causaldecide.targeting.bands import Levels


def _of_learner(subject: Subject, table: pd.DataFrame | None) -> pd.DataFrame:
    if table is None:
        raise subject.refusal(f"needs estimates: {call('diagnose', 'study', 'estimates')}")
    names = list(table["learner"].unique())
    name = names[0] if subject.learner is None else check_choice("learner", subject.learner, names)
    return table[table["learner"] == name]


def _family(subject: Subject) -> Family:
    """Read from the tables, which may be all there is."""
    quantities = _of_learner(subject, subject.diagnostics.calibration)["quantity"]
    return BINARY if (quantities == BINARY.treated).any() else AMOUNT


def _treated_mean(family: Family) -> str:
    return "chance if treated (P11)" if family.binary else "mean if treated"


def calibration(subject: Subject, quantity: str = "ite") -> Chart:
    """Observed against predicted, in fifths of the held-out rows."""
    table, family = _of_learner(subject, subject.diagnostics.calibration), _family(subject)
    table = table[table["quantity"] == check_choice("quantity", quantity, ("ite", family.treated))]
    what = "effect (ite)" if quantity == "ite" else _treated_mean(family)
    x, y = (Axis(f"{side} {what}", family.binary) for side in ("Predicted", "Observed"))
    chart, parts = Chart(x, y, zero_line=False), [("Groups, with intervals", table)]
    if "arm" in table.columns:
        parts = [(arm_label(arm), groups) for arm, groups in table.groupby("arm", sort=False)]
    for number, (label, groups) in enumerate(parts):
        chart.add_intervals(label, series(number), groups, groups["predicted"])
    ends = table["predicted"].agg(["min", "max"])
    chart.add("line", "Perfect agreement", GUIDE, x=ends, y=ends)
    return chart


def balance(subject: Subject, top: int = 12) -> Chart:
    """The covariates in which the arms differ most, before and after weighting.

    Of several arms, each mark is that of the one furthest from the control.
    """
    table = subject.diagnostics.balance
    if not isinstance(subject.result, Diagnostics):
        table = table[~table["covariate"].isin(_rare_levels(subject.sample))]
    observed, weighted = (
        table.sort_values(name, key=abs, ascending=False)
        .drop_duplicates("covariate")
        .set_index("covariate")[name]
        for name in ("difference", "weighted_difference")
    )
    names = observed.index[: check_count("top", top, 1)]
    who = "Furthest arm" if "arm" in table.columns else "Treated"
    chart, at = Chart(Axis(f"{who} less control, in SDs"), [*map(short, names)]), range(len(names))
    chart.add("band", None, GUIDE, x=[-IMBALANCE, IMBALANCE], low=-1, high=len(names))
    behind = replace(series(1), marker_size=7)
    chart.add("points", "As observed", behind, x=observed.loc[names], y=at)
    chart.add("points", "Weighted", series(0), x=weighted.loc[names], y=at)
    return or_say(chart, "There are no covariates to compare.")


def _rare_levels(sample: Sample) -> list[str]:
    """A level of a few rows could name someone, and its imbalance is chance."""
    study, rare = sample.study.adjusted, []
    for covariate in study.encoder.covariates:
        if isinstance(covariate, Category):
            codes = covariate.read(study.data[covariate.name], study.encoder.missing)
            named = Levels.learn(covariate, codes[sample.rows], sample).named
            levels = enumerate(covariate.levels)
            rare += [f"{covariate.name}={level}" for i, level in levels if i not in named]
    return rare


def overlap(subject: Subject) -> Chart:
    """The chance of treatment in each arm."""
    table = subject.diagnostics.propensity_by_arm
    return _histograms(table, Axis("Chance of treatment (propensity)", percent=True))


def p11(subject: Subject) -> Chart:
    """The predicted outcome under treatment, in each arm (the paper's Figure 4)."""
    table, family = _of_learner(subject, subject.diagnostics.p11_by_arm), _family(subject)
    x = Axis(f"Predicted {_treated_mean(family)}", family.binary)
    return _histograms(table.drop(columns="learner"), x)


def _histograms(table: pd.DataFrame, x: Axis) -> Chart:
    chart = Chart(x, Axis("Share of the arm", percent=True))
    at = corners(np.r_[table["low"], table["high"].iloc[-1]])
    arms = table.drop(columns=["low", "high"])
    for number, (arm, shares) in enumerate(arms.items()):
        label = str(arm).capitalize() if arms.shape[1] == 2 else arm_label(arm)
        look, heights = replace(series(number), opacity=0.24 / arms.shape[1]), shares.repeat(2)
        chart.add("line", label, look, x=at, y=heights)
        chart.add("band", None, look, x=at, low=0, high=heights)
    return chart
