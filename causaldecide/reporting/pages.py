"""Rendering the templates that the report and the notebook displays share."""

import base64
import io
import threading
import warnings
from collections.abc import Callable, Iterable
from functools import cache
from typing import TYPE_CHECKING

import pandas as pd

from causaldecide.core import display
from causaldecide.core.words import ENDS, Interval, arm_name, capital, listed, percent
from causaldecide.reporting import first_page, sections, wording
from causaldecide.reporting.advice import Advice
from causaldecide.reporting.plots.campaigns import plan_chart
from causaldecide.reporting.plots.chart import Chart, series
from causaldecide.reporting.plots.kinds import chart
from causaldecide.reporting.results import Reported

if TYPE_CHECKING:
    import jinja2

# matplotlib's settings are shared by all threads.
_DRAWING = threading.Lock()


def render(template: str, **context: object) -> str:
    return environment().get_template(template).render(context)


def context_of(analysis: Reported) -> dict[str, object]:
    """What every template about an analysis reads. Without costs there is no advice."""
    advice = Advice(analysis, analysis.verdict) if analysis.settings.priced else None
    return {
        "analysis": analysis,
        "words": analysis.words,
        "advice": advice,
        "picks": advice is not None and analysis.verdict.picks_rows,
        "several": analysis.study.n_arms > 2,
    }


@cache
def environment() -> jinja2.Environment:
    templates = display.environment(__package__)
    templates.filters |= {
        "share": percent,
        "sentence": capital,
        "arm_name": arm_name,
        "listed": listed,
    }
    templates.tests["absent"] = pd.isna
    templates.globals |= {
        "Alert": display.Alert,
        "chart": chart,
        "first_page": first_page,
        "picture": picture,
        "plan_chart": plan_chart,
        "scale": scale,
        "sections": sections,
        "series": series,
        "wording": wording,
    }
    return templates


def scale(intervals: Iterable[Interval | None]) -> Callable[[float], float]:
    """A function from a profit to its place, in percent, on an axis that holds these and 0."""
    ends = [0, *(shown[end] for shown in filter(None, intervals) for end in ENDS)]
    low, width = min(ends), max(ends) - min(ends) or 1
    return lambda value: round(4 + 92 * (value - low) / width, 1)


def picture(shown: Chart) -> str:
    """A plot as the address of an SVG image. Its text stays text, set in the reader's fonts."""
    from matplotlib import style as styles
    from matplotlib.figure import Figure

    from causaldecide.reporting.plots.drawing import SIZE, draw

    stream = io.BytesIO()
    settings = {"svg.fonttype": "none", "svg.hashsalt": "causaldecide"}
    with _DRAWING, styles.context(["default", settings]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(SIZE, layout="constrained")
        draw(shown, figure.subplots())
        blank = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(stream, format="svg", metadata=blank)
    return "data:image/svg+xml;base64," + base64.b64encode(stream.getvalue()).decode()
