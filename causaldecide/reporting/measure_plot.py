"""A campaign's measured profit, beside its forecast."""

from typing import Any

import pandas as pd

from causaldecide.core.words import Words
from causaldecide.reporting import style

_FORECAST = {"forecast": "estimate", "forecast_low": "conf_low", "forecast_high": "conf_high"}


def plot_measurement(summary: pd.DataFrame, words: Words, ax: Any = None) -> Any:
    """From `Measurement.summary`, whose first row is the whole list's profit."""
    profit = summary[summary["quantity"] == "profit"]
    forecast = profit[list(_FORECAST)].rename(columns=_FORECAST).dropna()
    names = ["Forecast"] * len(forecast) + ["Measured"]
    names += [f"of which {arm}" for arm in profit.get("arm", [None])[1:]]
    with style.canvas(ax) as axes:
        style.intervals(axes, forecast, range(len(forecast)), True, color=style.ORANGE, fmt="s")
        style.intervals(axes, profit, range(len(forecast), len(names)), True)
        style.name_rows(axes, names)
        style.zero_line(axes, vertical=True)
        unit = f" ({words.currency})" if words.money and words.currency else ""
        style.finish(axes, (f"Total {words.measure}{unit}, against treating nobody", "number"))
        return axes
