"""Plots of a planned trial, and of a measured campaign."""

import pandas as pd
from matplotlib.axes import Axes

from causaldecide.campaign.plan import Sizing
from causaldecide.core.errors import check_choice
from causaldecide.core.words import Words, capital
from causaldecide.reporting.plots.chart import MARK, Axis, Chart, series, short
from causaldecide.reporting.plots.drawing import draw
from causaldecide.reporting.wording import with_currency

_CHANCES = {"power": "To detect the effect", "chance_settled": "To settle the choice"}
_FORECAST = {"forecast": "estimate", "forecast_low": "conf_low", "forecast_high": "conf_high"}


def plot_plan(plan: Sizing, kind: str | None, ax: Axes | None) -> Axes:
    return draw(plan_chart(plan, kind), ax)


def plan_chart(plan: Sizing, kind: str | None = None) -> Chart:
    """What a trial is worth, or its power, against its size."""
    kinds = ["gain", "power"] if "gain" in plan.curve else ["power"]
    words, sizes = plan.words, plan.curve[plan.sized]
    x = Axis(capital(words.rows) + (" kept back" if plan.sized == "control" else " in the trial"))
    if check_choice("kind", kinds[0] if kind is None else kind, kinds) == "gain":
        gain = with_currency(f"Expected gain in {words.measure}", words)
        chart = Chart(x, Axis(f"{gain}, against no trial"))
        # Far beyond its peak the gain only falls, which would flatten the peak.
        shown = plan.curve[sizes <= (5 * plan.size or sizes.max())]
        chart.add("line", None, series(0), x=shown[plan.sized], y=shown["gain"])
    else:
        chart = Chart(x, Axis("Chance", percent=True, limits=(0, 1.02)), zero_line=False)
        for number, name in enumerate(plan.curve.columns.intersection(list(_CHANCES))):
            chart.add("line", _CHANCES[name], series(number), x=sizes, y=plan.curve[name])
    if plan.size:
        chart.add("mark", f"Advised: {plan.size:,}", MARK, x=plan.size)
    return chart


def plot_measurement(summary: pd.DataFrame, words: Words, ax: Axes | None = None) -> Axes:
    return draw(measurement_chart(summary, words), ax)


def measurement_chart(summary: pd.DataFrame, words: Words) -> Chart:
    """From `Measurement.summary`, whose first row is the whole list's profit."""
    profit = summary[summary["quantity"] == "profit"]
    forecast = profit[list(_FORECAST)].rename(columns=_FORECAST).dropna()
    names = ["Forecast"] * len(forecast) + ["Measured"]
    names += [short(f"of which {arm}") for arm in profit.get("arm", [None])[1:]]
    total = with_currency(f"Total {words.measure}", words)
    chart = Chart(Axis(f"{total}, against {words.nobody}"), names)
    chart.add_intervals(None, series(1), forecast, range(len(forecast)))
    chart.add_intervals(None, series(0), profit, range(len(forecast), len(names)))
    return chart
