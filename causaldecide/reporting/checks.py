"""Plots of the diagnostics: calibration, balance, overlap and P11 by arm."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from causaldecide.core.errors import check_choice, check_count
from causaldecide.core.spelling import call
from causaldecide.core.words import arm_name
from causaldecide.data.covariates import Category
from causaldecide.data.family import AMOUNT, BINARY, Family
from causaldecide.evaluation.diagnostics.diagnose import IMBALANCE, Diagnostics
from causaldecide.reporting import style
from causaldecide.reporting.subject import Subject
from causaldecide.targeting.bands import Levels


def _own_rows(subject: Subject, table: pd.DataFrame | None) -> pd.DataFrame:
    if table is None:
        raise subject.refusal(f"needs estimates: {call('diagnose', 'study', 'estimates')}")
    names = list(table["learner"].unique())
    name = names[0] if subject.learner is None else check_choice("learner", subject.learner, names)
    return table[table["learner"] == name]


def _family(subject: Subject) -> Family:
    """Read from the tables, which may be all there is."""
    quantities = _own_rows(subject, subject.diagnostics.calibration)["quantity"]
    return BINARY if (quantities == BINARY.treated).any() else AMOUNT


def _treated_mean(family: Family) -> str:
    return "chance if treated (P11)" if family.bounded else "mean if treated"


def calibration(ax: Axes, subject: Subject, quantity: str = "ite") -> None:
    """Observed against predicted, in fifths of the held-out rows."""
    table, family = _own_rows(subject, subject.diagnostics.calibration), _family(subject)
    table = table[table["quantity"] == check_choice("quantity", quantity, ("ite", family.treated))]
    parts = [("Groups, with intervals", table)]
    if "arm" in table.columns:
        parts = [(arm_name(arm), own) for arm, own in table.groupby("arm", sort=False)]
    for number, (name, own) in enumerate(parts):
        colour = style.series(number)["color"]
        style.intervals(ax, own, own["predicted"], label=style.short(name, 27), color=colour)
    middle = table["predicted"].mean()
    ax.axline((middle, middle), slope=1, color=style.GREY, linewidth=1, label="Perfect agreement")
    what = "effect (ite)" if quantity == "ite" else _treated_mean(family)
    unit = "share" if family.bounded else "number"
    style.finish(ax, (f"Predicted {what}", unit), (f"Observed {what}", unit))


def balance(ax: Axes, subject: Subject, top: int = 12) -> None:
    """The covariates in which the arms differ most, before and after weighting.

    Of several arms, each mark is that of the one furthest from the control.
    """
    table = subject.diagnostics.balance
    if not isinstance(subject.result, Diagnostics):
        table = table[~table["covariate"].isin(_rare_levels(subject))]
    observed, weighted = (
        table.sort_values(name, key=abs, ascending=False)
        .drop_duplicates("covariate")
        .set_index("covariate")[name]
        for name in ("difference", "weighted_difference")
    )
    names = observed.index[: check_count("top", top, 1)]
    at = np.arange(len(names))
    ax.axvspan(-IMBALANCE, IMBALANCE, color=style.FAINT, alpha=0.6, linewidth=0, zorder=0)
    ax.plot(observed.loc[names], at, "s", color=style.ORANGE, label="As observed")
    ax.plot(weighted.loc[names], at, "o", color=style.BLUE, markersize=4, label="Weighted")
    if table.empty:
        style.say(ax, "There are no covariates to compare.")
    style.name_rows(ax, names)
    style.zero_line(ax, vertical=True)
    who = "Furthest arm" if "arm" in table.columns else "Treated"
    style.finish(ax, (f"{who} less control, in SDs", "number"))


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
    table = subject.diagnostics.propensity_by_arm
    _by_arm(ax, table, ("Chance of treatment (propensity)", "share"))


def p11(ax: Axes, subject: Subject) -> None:
    """The predicted outcome under treatment, in each arm (the paper's Figure 4)."""
    table, family = _own_rows(subject, subject.diagnostics.p11_by_arm), _family(subject)
    axis = f"Predicted {_treated_mean(family)}", "share" if family.bounded else "number"
    _by_arm(ax, table.drop(columns="learner"), axis)


def _by_arm(ax: Axes, table: pd.DataFrame, axis: tuple[str, str]) -> None:
    edges = np.r_[table["low"], table["high"].iloc[-1]]
    arms = table.drop(columns=["low", "high"])
    for number, (arm, shares) in enumerate(arms.items()):
        look = style.series(number)
        name = str(arm).capitalize() if arms.shape[1] == 2 else style.short(arm_name(arm), 27)
        ax.stairs(shares, edges, label=name, **look)
        ax.stairs(shares, edges, fill=True, color=look["color"], alpha=0.24 / arms.shape[1])
    style.finish(ax, axis, ("Share of the arm", "share"))
