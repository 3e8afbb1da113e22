"""Drawing a `Chart` with matplotlib. The R package's ``plot.R`` does the same with ggplot2."""

import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, PowerNorm
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter, MaxNLocator

from causaldecide.core.errors import InputError
from causaldecide.core.spelling import kind_of
from causaldecide.reporting.plots.chart import BLUE, FAINT, GREY, Axis, Chart, Layer, short

SIZE = (5.2, 3.7)
_DENSITY = LinearSegmentedColormap.from_list("density", ["#B9DCF2", BLUE, "#003452"])


def draw(chart: Chart, ax: Axes | None) -> Axes:
    """On the user's axes, or on a new pyplot figure."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=SIZE, layout="constrained")[1]
    elif not isinstance(ax, Axes):
        raise InputError(f"ax must be one matplotlib Axes; found {kind_of(ax)}.", argument="ax")
    named_rows = not isinstance(chart.y, Axis)
    for layer in chart.layers:
        _draw_layer(ax, layer, named_rows)
    if chart.zero_line:
        (ax.axvline if named_rows else ax.axhline)(0, color=GREY, linewidth=0.8, zorder=1)
    if chart.message:
        wrapped = textwrap.fill(chart.message, 40)
        ax.text(0.5, 0.5, wrapped, ha="center", va="center", transform=ax.transAxes)
    _style_axis(ax, "x", chart.x, 44 if named_rows else 56)
    if isinstance(chart.y, Axis):
        _style_axis(ax, "y", chart.y, 42)
    else:
        ax.set_yticks(range(len(chart.y)), chart.y)
        ax.set_ylim(max(len(chart.y), 1) - 0.4, -0.6)
    ax.set_axisbelow(True)
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0, labelsize=9.5)
    _add_legend(ax)
    for text in ax.findobj(Text):
        text.set(parse_math=False, usetex=False)
    return ax


def _draw_layer(ax: Axes, layer: Layer, named_rows: bool) -> None:
    table, look, x = layer.table, layer.look, layer.table["x"].to_numpy()
    # matplotlib leaves a label that starts with an underscore out of the legend.
    named = {"label": layer.label.lstrip("_") if layer.label else "_", "color": look.colour}
    stroke: dict[str, object] = named | {"linestyle": look.dashes, "linewidth": look.size}
    shade: dict[str, object] = named | {"alpha": look.opacity, "linewidth": 0}
    match layer.geom:
        case "line":
            ax.plot(x, table["y"])[0].set(**stroke)
        case "mark":
            ax.axvline(x[0]).set(**stroke)
        case "band":
            ax.fill_between(x, table["low"], table["high"]).set(**shade)
        case "area":
            ax.fill(x, table["y"], zorder=0)[0].set(**shade)
        case "dots":
            ax.scatter(x, table["y"], s=7).set(**shade)
        case "bars":
            ax.barh(table["y"], x, table["height"], color=look.colour, label=named["label"])
        case "points":
            whiskers = None
            if "low" in table:
                middle = table["x" if named_rows else "y"]
                whiskers = np.abs([middle - table["low"], table["high"] - middle])
            ax.errorbar(
                x, table["y"], None if named_rows else whiskers, whiskers if named_rows else None,
                fmt=look.marker, color=look.colour, label=named["label"],
                markersize=look.marker_size, linewidth=1.5, zorder=4,
            )  # fmt: skip
        case "cells":
            _draw_cells(ax, layer)
            ax.fill([], [])[0].set(**named)


def _draw_cells(ax: Axes, layer: Layer) -> None:
    """As one image, which keeps a report small."""
    grid = layer.table.pivot(index="y", columns="x", values="count")
    (left, right), (bottom, top) = (
        at[[0, -1]] + (at[1] - at[0]) * np.array([-0.5, 0.5]) for at in (grid.columns, grid.index)
    )
    shading = PowerNorm(0.6, 0, grid.fillna(0).to_numpy().max() + 1)
    ax.imshow(
        grid, _DENSITY, shading, aspect="auto", interpolation="none", origin="lower",
        extent=(left, right, bottom, top), alpha=0.85, zorder=1.5,
    )  # fmt: skip


def _style_axis(ax: Axes, name: str, described: Axis, width: int) -> None:
    axis = ax.xaxis if name == "x" else ax.yaxis
    times, sign = (100, "%") if described.percent else (1, "")
    axis.set_label_text(textwrap.fill(short(described.label, 110), width), fontsize=10)
    axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10], min_n_ticks=3))
    axis.set_major_formatter(FuncFormatter(lambda value, _: _tick(times * value) + sign))
    axis.grid(True, color=FAINT, linewidth=0.6)
    if described.limits is not None:
        ax.set(**{f"{name}lim": described.limits})


def _tick(value: float) -> str:
    """Such as 0.25, 25,000, 250k or 2.5M."""
    size, unit = (1e6, "M") if abs(value) >= 1e6 else (1e3, "k") if abs(value) >= 1e5 else (1, "")
    return f"{round(value / size, 12):z,.10g}{unit}".replace("-", "\N{MINUS SIGN}")


def _add_legend(ax: Axes) -> None:
    """Above the axes, where it covers no data."""
    handles, labels = ax.get_legend_handles_labels()
    if handles:
        ax.legend(
            handles, labels, loc="lower center", bbox_to_anchor=(0.5, 1), frameon=False,
            ncols=2 if max(map(len, labels)) <= 30 else 1, fontsize=9.5, borderaxespad=0.2,
            columnspacing=1.2, handlelength=1.8, labelspacing=0.3,
        )  # fmt: skip
