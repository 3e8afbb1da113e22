"""`Chart`: a plot as tables and labels, in Okabe and Ito's colour-blind-safe palette."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from causaldecide.core.arrays import Floats
from causaldecide.core.types import Label
from causaldecide.core.words import ENDS, arm_name

BLUE, ORANGE, GREEN, RED, PURPLE, SKY = (
    "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9",
)  # fmt: skip
INK, GREY, FAINT = "#222222", "#707070", "#E6E6E6"
# Of the space between two named rows, how much their marks may fill.
ROW_HEIGHT = 0.7


@dataclass(frozen=True)
class Look:
    """``size`` is a line's width in points. ``opacity`` is that of shading, and of dots."""

    colour: str
    dashes: str = "solid"
    marker: str = "o"
    size: float = 1.8
    opacity: float = 0.16
    marker_size: float = 5


# Series differ in dashes and markers as well, for print in black and white.
SERIES = [
    Look(BLUE), Look(ORANGE, "dashed", "s"), Look(GREEN, "dashdot", "D"),
    Look(PURPLE, "dotted", "^"), Look(RED, "solid", "v"), Look(SKY, "dashed"),
]  # fmt: skip
GUIDE, MARK = Look(GREY, size=1), Look(INK, "dotted", size=0.8)


def series(number: int) -> Look:
    return SERIES[number % len(SERIES)]


@dataclass(frozen=True)
class Axis:
    label: str
    percent: bool = False
    limits: tuple[float, float] | None = None


@dataclass(frozen=True)
class Layer:
    """The columns of ``table`` depend on ``geom``.

    - "line", "dots" and "area", a polygon: ``x`` and ``y``.
    - "band": ``x``, ``low`` and ``high``.
    - "points": ``x`` and ``y``, with ``low`` and ``high`` for whiskers. These run along ``y``,
      unless that names rows.
    - "bars": ``x``, ``y`` and ``height``.
    - "mark", a vertical line: ``x``.
    - "cells", a whole grid by rows: ``x``, ``y`` and ``count``, which is NaN to leave a cell out.
    """

    geom: str
    table: pd.DataFrame
    label: str | None
    look: Look


@dataclass(frozen=True)
class Chart:
    """``y`` is an axis, or the names of the rows at 0, 1, 2... from the top down.

    ``zero_line`` marks 0 on the axis of values. ``message`` says why there is nothing to draw.
    """

    x: Axis
    y: Axis | list[str]
    zero_line: bool = True
    message: str | None = None
    layers: list[Layer] = field(default_factory=list)

    def add(self, geom: str, label: str | None, look: Look, **columns: ArrayLike) -> None:
        arrays = np.broadcast_arrays(*map(np.atleast_1d, columns.values()))
        table = pd.DataFrame(dict(zip(columns, arrays, strict=True)), dtype=float)
        self.layers.append(Layer(geom, table, label and short(label, 48), look))

    def add_intervals(
        self, label: str | None, look: Look, table: pd.DataFrame, at: ArrayLike, times: float = 1
    ) -> None:
        """From a table with ``estimate``, ``conf_low`` and ``conf_high``."""
        estimate, low, high = (times * table[end].to_numpy(float) for end in ENDS)
        x, y = (at, estimate) if isinstance(self.y, Axis) else (estimate, at)
        self.add("points", label, look, x=x, y=y, low=low, high=high)


def interval_rows(
    x: Axis, names: Iterable[object], tables: Mapping[str | None, pd.DataFrame], times: float
) -> Chart:
    """A named row for each line of the tables, with a mark from each table."""
    chart = Chart(x, [short(name) for name in names])
    # Closer than bars would be, so that a pair of marks reads as one row.
    step = min(0.3, ROW_HEIGHT / len(tables))
    for number, (label, table) in enumerate(tables.items()):
        at = np.arange(len(table)) + step * (number - (len(tables) - 1) / 2)
        chart.add_intervals(label, series(number), table, at, times)
    return chart


def or_say(chart: Chart, message: str) -> Chart:
    """The chart, with ``message`` if it names no rows."""
    return chart if chart.y else replace(chart, message=message)


def corners(edges: ArrayLike) -> Floats:
    """The ``x`` of a staircase. Its ``y`` is each step's height, twice."""
    return np.repeat(edges, 2)[1:-1]


def short(text: object, width: int = 34) -> str:
    """A user's label on one line, without the control characters that SVG forbids."""
    line = " ".join("".join(c if c.isprintable() else " " for c in str(text)).split())
    return line if len(line) <= width else f"{line[: width // 2]}…{line[1 - width // 2 :]}"


def arm_label(arm: Label) -> str:
    """Short enough for a legend in two columns."""
    return short(arm_name(arm), 25)
