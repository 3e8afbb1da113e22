"""Rendering the templates that the report and the notebook displays share."""

import base64
import io
import warnings
from functools import cache
from typing import Any

import pandas as pd

from causaldecide.core import display
from causaldecide.core.words import arm_name, capital, percent
from causaldecide.reporting import sections, wording
from causaldecide.reporting.advice import Advice
from causaldecide.targeting.source import picks_rows


def render(template: str, **context: Any) -> str:
    return environment().get_template(template).render(context)


def context_of(analysis: Any) -> dict[str, Any]:
    """What every template about an analysis reads. Without costs there is no advice."""
    advice = Advice(analysis) if analysis.settings.priced else None
    picks = advice is not None and picks_rows(analysis)
    return {"analysis": analysis, "words": analysis.words, "advice": advice, "picks": picks}


@cache
def environment() -> Any:
    found = display.environment(__package__)
    found.filters |= {
        "share": percent,
        "sentence": capital,
        "arm_name": arm_name,
        "trait_name": wording.trait_name,
    }
    found.tests["absent"] = pd.isna
    found.globals |= {
        "picture": picture,
        "scale": scale,
        "sections": sections,
        "wording": wording,
    }
    return found


def scale(intervals: Any) -> Any:
    """A function from a profit to its place, in percent, on an axis that holds these and 0."""
    ends = [0, *(one[end] for one in intervals if one for end in ("conf_low", "conf_high"))]
    low, width = min(ends), max(ends) - min(ends) or 1
    return lambda value: round(4 + 92 * (value - low) / width, 1)


def picture(result: Any, *kind: str, **options: Any) -> str:
    """A plot as the address of an SVG image. Its text stays text, set in the reader's fonts."""
    from matplotlib import style as styles
    from matplotlib.figure import Figure

    from causaldecide.reporting import style

    stream = io.BytesIO()
    own = {"svg.fonttype": "none", "svg.hashsalt": "causaldecide"}
    with styles.context(["default", own]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(style.SIZE, layout="constrained")
        result.plot(*kind, ax=figure.subplots(), **options)
        blank = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(stream, format="svg", metadata=blank)
    return "data:image/svg+xml;base64," + base64.b64encode(stream.getvalue()).decode()
