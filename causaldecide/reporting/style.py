"""The one look of all plots: Okabe and Ito's colour-blind-safe palette, money and shares."""

import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter, MaxNLocator

from causaldecide.core.errors import InputError
from causaldecide.core.spelling import kind_of

BLUE, ORANGE, GREEN, RED, PURPLE, SKY = (
    "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9",
)  # fmt: skip
INK, GREY, FAINT = "#222222", "#707070", "#E6E6E6"
SIZE = (5.2, 3.7)
# Series differ in dashes as well, for print in black and white.
_SERIES = [(BLUE, "-"), (ORANGE, "--"), (GREEN, "-."), (PURPLE, ":"), (RED, "-"), (SKY, "--")]
_MARKERS = "osD^v"


def _number(value: float, _: Any) -> str:
    """Such as 0.25, 25,000, 250k or 2.5M."""
    size, unit = (1e6, "M") if abs(value) >= 1e6 else (1e3, "k") if abs(value) >= 1e5 else (1, "")
    return f"{round(value / size, 12):z,.10g}{unit}".replace("-", "\N{MINUS SIGN}")


_FORMATS = {"number": _number, "share": lambda value, at: f"{_number(100 * value, at)}%"}


@contextmanager
def canvas(ax: Any) -> Iterator[Axes]:
    """The user's axes, or those of a new pyplot figure, which is closed if drawing fails."""
    if ax is not None:
        if not isinstance(ax, Axes):
            raise InputError(f"ax must be one matplotlib Axes; found {kind_of(ax)}.", argument="ax")
        yield ax
        return
    from matplotlib import pyplot

    figure, ax = pyplot.subplots(figsize=SIZE, layout="constrained")
    try:
        yield ax
    except BaseException:
        pyplot.close(figure)
        raise


def series(number: int, **changes: Any) -> dict[str, Any]:
    colour, dashes = _SERIES[number % len(_SERIES)]
    return {"color": colour, "linestyle": dashes, "linewidth": 1.8, **changes}


def short(text: Any, width: int = 34) -> str:
    """A user's label on one line, without the control characters that SVG forbids."""
    line = " ".join("".join(c if c.isprintable() else " " for c in str(text)).split())
    return line if len(line) <= width else f"{line[: width // 2]}…{line[1 - width // 2 :]}"


def band(ax: Axes, x: Any, low: Any, high: Any, label: str | None, colour: str = BLUE) -> None:
    ax.fill_between(x, low, high, color=colour, alpha=0.16, linewidth=0, label=label)


def intervals(ax: Axes, table: Any, at: Any, across: bool = False, **look: Any) -> None:
    """Points with whiskers, from a table with ``estimate``, ``conf_low`` and ``conf_high``."""
    middle = table["estimate"]
    reach = [abs(middle - table["conf_low"]), abs(table["conf_high"] - middle)]
    look = {"fmt": "o", "color": BLUE, "markersize": 5, "linewidth": 1.5, **look}
    if across:
        ax.errorbar(middle, at, xerr=reach, **look)
    else:
        ax.errorbar(at, middle, yerr=reach, **look)


def interval_rows(
    ax: Axes, names: Any, parts: dict[Any, Any], times: float = 1, first: int = 0
) -> None:
    """A named row for each line of the tables in ``parts``, with a mark from each table.

    Colours start at the series ``first``.
    """
    step = min(0.3, 0.7 / len(parts))
    for number, (name, table) in enumerate(parts.items()):
        at = np.arange(len(table)) + step * (number - (len(parts) - 1) / 2)
        look = {"fmt": _MARKERS[number % len(_MARKERS)], "color": series(first + number)["color"]}
        scaled = times * table[["estimate", "conf_low", "conf_high"]].astype(float)
        intervals(ax, scaled, at, across=True, label=name and short(name), **look)
    name_rows(ax, names)
    zero_line(ax, vertical=True)


def zero_line(ax: Axes, vertical: bool = False) -> None:
    (ax.axvline if vertical else ax.axhline)(0, color=GREY, linewidth=0.8, zorder=1)


def name_rows(ax: Axes, names: Any) -> None:
    """Label the positions 0, 1, 2... from the top down."""
    labels = [short(name) for name in names]
    ax.set_yticks(range(len(labels)), labels)
    ax.set_ylim(max(len(labels), 1) - 0.4, -0.6)


def say(ax: Axes, message: str) -> None:
    """Explain why there is nothing to draw."""
    ax.text(0.5, 0.5, textwrap.fill(message, 40), ha="center", va="center", transform=ax.transAxes)


def finish(ax: Axes, x: tuple[str, str], y: tuple[str, str] | None = None) -> None:
    """Style the axes. ``x`` and ``y`` are a label and a format; no ``y`` means named rows."""
    for axis, described, width in ((ax.xaxis, x, 44 if y is None else 56), (ax.yaxis, y, 42)):
        if described is not None:
            axis.set_label_text(textwrap.fill(short(described[0], 110), width), fontsize=10)
            axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10], min_n_ticks=3))
            axis.set_major_formatter(FuncFormatter(_FORMATS[described[1]]))
            axis.grid(True, color=FAINT, linewidth=0.6)
    ax.set_axisbelow(True)
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0, labelsize=9.5)
    handles, labels = ax.get_legend_handles_labels()
    if handles:
        # Above the axes, where it covers no data.
        ax.legend(
            handles, labels, loc="lower center", bbox_to_anchor=(0.5, 1), frameon=False,
            ncols=2 if max(map(len, labels)) <= 30 else 1, fontsize=9.5, borderaxespad=0.2,
            columnspacing=1.2, handlelength=1.8, labelspacing=0.3,
        )  # fmt: skip
    for text in ax.findobj(Text):
        text.set(parse_math=False, usetex=False)
