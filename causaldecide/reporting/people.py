"""Plots of who gets treated."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from causaldecide.core.errors import check_count
from causaldecide.reporting import style
from causaldecide.reporting.curves import PROFIT
from causaldecide.reporting.subject import Subject
from causaldecide.reporting.wording import leading_covariates, trait_name

_MOST_SEGMENTS = 16


def profile(ax: Axes, subject: Subject, top: int = 12) -> None:
    """How the treated differ from the rest."""
    table = subject.analysis.profile().head(check_count("top", top, 1))
    colours = np.where(table["difference"] > 0, style.BLUE, style.ORANGE).tolist()
    ax.barh(range(len(table)), table["difference"], 0.65, color=colours)
    if table.empty:
        style.say(ax, "The treated or the rest are too few to describe.")
    style.name_rows(ax, map(trait_name, table.itertuples()))
    style.zero_line(ax, vertical=True)
    style.finish(ax, ("Treated less the rest, in SDs", "number"))


def segments(ax: Axes, subject: Subject, by: Any = None) -> None:
    """Held-out profit within segments, of targeting and of treating everyone."""
    analysis = subject.analysis
    table = analysis.segments(
        leading_covariates(analysis, analysis.profile())[:2] if by is None else by
    )
    lists = (("targeted", "Targeting", "o"), ("treat_all", "Treating everyone", "s"))
    for number, (name, label, marker) in enumerate(lists):
        own = table[table["list"] == name].head(_MOST_SEGMENTS)
        look = {"label": label, "fmt": marker, "color": style.series(number)["color"]}
        style.intervals(ax, own, np.arange(len(own)) + 0.3 * number - 0.15, across=True, **look)
    if table.empty:
        style.say(ax, "No segment is large enough to show.")
    style.name_rows(ax, own["segment"])
    style.zero_line(ax, vertical=True)
    style.finish(ax, PROFIT)
