"""Plots of the diagnostics: calibration, balance, overlap and P11 by arm."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from causaldecide.core.errors import InputError, check_choice, check_count
from causaldecide.data.covariates import Category
from causaldecide.evaluation.diagnostics.diagnose import IMBALANCE, Diagnostics
from causaldecide.reporting import style
from causaldecide.reporting.subject import Subject
from causaldecide.targeting.bands import Levels


def _own_rows(subject: Subject, table: pd.DataFrame | None) -> pd.DataFrame:
    if table is None:
        raise InputError(f"The {subject.kind!r} plot needs estimates. Pass them to diagnose too.")
    names = list(table["learner"].unique())
    name = names[0] if subject.learner is None else check_choice("learner", subject.learner, names)
    return table[table["learner"] == name]


def calibration(ax: Axes, subject: Subject, quantity: str = "ite") -> None:
    """Observed against predicted, in fifths of the held-out rows."""
    table = _own_rows(subject, subject.diagnostics.calibration)
    table = table[table["quantity"] == check_choice("quantity", quantity, ("ite", "p11"))]
    style.intervals(ax, table, table["predicted"], label="Groups, with intervals")
    middle = table["predicted"].mean()
    ax.axline((middle, middle), slope=1, color=style.GREY, linewidth=1, label="Perfect agreement")
    what = "effect (ite)" if quantity == "ite" else "chance if treated (P11)"
    style.finish(ax, (f"Predicted {what}", "share"), (f"Observed {what}", "share"))


def balance(ax: Axes, subject: Subject, top: int = 12) -> None:
    """The covariates in which the arms differ most, before and after weighting."""
    table = subject.diagnostics.balance
    if not isinstance(subject.result, Diagnostics):
        table = table[~table["covariate"].isin(_rare_levels(subject))]
    table = table.sort_values("difference", key=abs, ascending=False)
    table = table.head(check_count("top", top, 1))
    at = np.arange(len(table))
    ax.axvspan(-IMBALANCE, IMBALANCE, color=style.FAINT, alpha=0.6, linewidth=0, zorder=0)
    ax.plot(table["difference"], at, "s", color=style.ORANGE, label="As observed")
    ax.plot(table["weighted_difference"], at, "o", color=style.BLUE, markersize=4, label="Weighted")
    if table.empty:
        style.say(ax, "There are no covariates to compare.")
    style.name_rows(ax, table["covariate"])
    style.zero_line(ax, vertical=True)
    style.finish(ax, ("Treated less control, in SDs", "number"))


def _rare_levels(subject: Subject) -> list[str]:
    """A level of a few rows could name someone, and its imbalance is chance."""
    sample, rare = subject.evaluation.sample, []
    study = sample.study
    for covariate in study.encoder.covariates:
        if isinstance(covariate, Category):
            codes = covariate.read(study.data[covariate.name], study.encoder.missing)
            named = Levels.learn(covariate, codes[sample.rows], sample).named
            levels = enumerate(covariate.levels)
            rare += [f"{covariate.name}={level}" for i, level in levels if i not in named]
    return rare


def overlap(ax: Axes, subject: Subject) -> None:
    """The chance of treatment in each arm."""
    _by_arm(ax, subject.diagnostics.propensity_by_arm, "Chance of treatment (propensity)")


def p11(ax: Axes, subject: Subject) -> None:
    """P11 in each arm (the paper's Figure 4). In a trial the two agree."""
    table = _own_rows(subject, subject.diagnostics.p11_by_arm)
    _by_arm(ax, table, "Chance of outcome 1 if treated (P11)")


def _by_arm(ax: Axes, table: pd.DataFrame, label: str) -> None:
    edges = np.r_[table["low"], table["high"].iloc[-1]]
    for number, arm in enumerate(("treated", "control")):
        look = style.series(number)
        ax.stairs(table[arm], edges, label=f"{arm.capitalize()} rows", **look)
        ax.stairs(table[arm], edges, fill=True, color=look["color"], alpha=0.12)
    style.finish(ax, (label, "share"), ("Share of the arm", "share"))
