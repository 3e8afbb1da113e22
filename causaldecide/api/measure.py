"""`measure`: what a delivered list earned, beside what was forecast."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from causaldecide import reporting
from causaldecide.campaign.delivered import FEWEST_UNITS, read_delivered
from causaldecide.campaign.realised import realised
from causaldecide.core.display import Alert, display
from causaldecide.core.errors import InputError, check_level, check_number, listing
from causaldecide.core.spelling import argument
from causaldecide.core.types import ColumnName, Frame, Label
from causaldecide.core.words import ENDS, Interval, RowName, Words, capital, spell
from causaldecide.data.family import Family
from causaldecide.data.frames import as_frame
from causaldecide.decision.costs import Costs, check_costs
from causaldecide.evaluation.sample import words_for
from causaldecide.inference.intervals import INTERVAL_COLUMNS

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False, eq=False)
class Measurement:
    """The result of `measure`. Figures are totals, against treating nobody.

    Attributes
    ----------
    profit, extra_outcomes, holdout_cost : dict
        Each with its ``estimate``, ``std_error``, ``conf_low`` and ``conf_high``. The hold-out's
        cost is the profit that its rows would have added.
    forecast : dict or None
        The profit that was forecast for the list.
    """

    table: pd.DataFrame
    forecasts: dict[str, Interval]
    words: Words
    level: float
    notes: list[str]
    no_forecast: str

    def _whole(self, quantity: str) -> Interval:
        line = self.table[self.table["quantity"] == quantity].iloc[0]
        return {name: float(line[name]) for name in INTERVAL_COLUMNS}

    @property
    def profit(self) -> Interval:
        return self._whole("profit")

    @property
    def extra_outcomes(self) -> Interval:
        return self._whole("extra_outcomes")

    @property
    def holdout_cost(self) -> Interval:
        return self._whole("holdout_cost")

    @property
    def forecast(self) -> Interval | None:
        return self.forecasts.get("profit")

    def summary(self) -> pd.DataFrame:
        """A row for each quantity, with its forecast. With several arms, each one's rows follow."""
        table, whole = self.table.copy(), self.table["arm"].isna()
        for end, name in zip(ENDS, ("forecast", "forecast_low", "forecast_high"), strict=True):
            figures = {quantity: forecast[end] for quantity, forecast in self.forecasts.items()}
            table[name] = table["quantity"].map(figures).astype(float).where(whole)
        table.attrs["notes"] = self.notes
        return table.drop(columns="arm") if whole.all() else table

    def plot(self, *, ax: Axes | None = None) -> Axes:
        """Draw the measured profit beside the forecast, and each arm's. Returns the axes."""
        return reporting.plot_measurement(self.summary(), self.words, ax)

    @property
    def headline(self) -> str:
        profit, words = self.profit, self.words
        earned = f"The list's {words.measure}: {words.interval(profit)}."
        if profit["conf_low"] > 0:
            return f"{earned} It did better than {words.nobody}."
        if profit["conf_high"] < 0:
            return f"{earned} It did worse than {words.nobody}."
        return f"{earned} The hold-out cannot tell that from {words.nobody}."

    def _against_forecast(self) -> str:
        """The two are independent, so their intervals combine as a root sum of squares."""
        if (promised := self.forecast) is None:
            return self.no_forecast
        gap = self.profit["estimate"] - promised["estimate"]
        towards = ("conf_low", "conf_high") if gap > 0 else ("conf_high", "conf_low")
        pairs = zip((self.profit, promised), towards, strict=True)
        chance = math.hypot(*(figure[end] - figure["estimate"] for figure, end in pairs))
        verdict = (
            "is within chance of" if abs(gap) <= chance else "beat" if gap > 0 else "fell short of"
        )
        return f"{self.words.interval(promised)}; the result {verdict} that"

    def _facts(self) -> dict[str, str]:
        words, first, table = self.words, self.table.iloc[0], self.table
        facts = {
            "Forecast": self._against_forecast(),
            capital(words.change): spell(words.as_change(self.extra_outcomes)),
            "Compared": f"{words.count(first['treated'])} treated, {first['held_out']:,} held out",
            "Given up by holding out": words.interval(self.holdout_cost),
        }
        if words.money:
            facts["Spent"] = words.amount(self._whole("spend")["estimate"])
        by_arm = table[table["arm"].notna() & (table["quantity"] == "profit")]
        for line in by_arm.to_dict("records"):
            facts[f"From {line['arm']!r}"] = (
                f"{words.interval(line)}, on {words.count(line['treated'])}"
            )
        return facts | {"Intervals": f"{100 * self.level:g}%"}

    def lines(self) -> list[str]:
        facts = [f"  {name}: {fact}" for name, fact in self._facts().items()]
        return [self.headline, *facts, *(f"Note: {note}" for note in self.notes)]

    def _repr_html_(self) -> str:
        notes = [Alert("Note", note) for note in self.notes]
        return display("Measured against the hold-out", self.headline, self._facts(), *notes)

    def __repr__(self) -> str:
        return "\n".join(self.lines())


def measure(
    decisions: Frame,
    results: Frame,
    costs: Costs,
    *,
    outcome: ColumnName,
    id: ColumnName = None,
    revenue: ColumnName = None,
    absent: float | None = None,
    positive: Label = None,
    outcome_type: str | None = None,
    data: Frame | None = None,
    forecast: Mapping[str, float] | None = None,
    level: float = 0.95,
    row_name: RowName | None = None,
    outcome_name: str | None = None,
    currency: str | None = None,
) -> Measurement:
    """Measure what a list earned, by comparing its treated rows with those held out at random.

    Rows that were not on the list say nothing of the treatment, and need no result. Units and arms
    are read from the decisions.

    Parameters
    ----------
    decisions : DataFrame
        From ``decide(..., holdout=)``, as it was made or read back from a file.
    results : DataFrame
        The ``outcome`` of each row, in any order.
    id : column name
        Matches the two; by default their index does.
    revenue : column name
        Observed money in the results, which takes the place of the assumed benefits. By default it
        is the column on which the analysis was judged, if the results have it.
    absent : number
        The outcome of rows that the results lack or leave blank: 0 if they list only buyers. By
        default such rows are an error.
    positive, outcome_type
        As for `Study`.
    data : DataFrame
        The rows that the list was made for, if the decisions lack ``id`` or any per-row costs.
    forecast : dict
        ``decisions.attrs["profit"]``, for decisions that have lost it in a file.
    row_name, outcome_name, currency
        As for `analyze`.

    Examples
    --------
    >>> import numpy as np
    >>> import causaldecide as cd
    >>> sim = cd.datasets.simulate("smooth", 20_000)
    >>> decisions = cd.decide(sim.truth, sim.costs, holdout=0.2)
    >>> chance = sim.truth.p11.where(decisions.treat, sim.truth.p10)
    >>> results = (np.random.default_rng(0).random(20_000) < chance).to_frame("bought")
    >>> measure(decisions, results, sim.costs, outcome="bought").profit["conf_low"] > 0
    True
    """
    attrs, observed = getattr(decisions, "attrs", {}), as_frame(results, "results")
    if revenue is None and attrs.get("revenue") in observed.columns:
        revenue = attrs["revenue"]
    rows = read_delivered(
        decisions, observed, check_costs(costs), data=data, outcome=outcome, id=id, revenue=revenue,
        absent=absent, positive=positive, outcome_type=outcome_type,
    )  # fmt: skip
    table, notes = realised(rows, check_level(level)), list(rows.notes)
    lines = table.dropna(subset="arm").groupby("arm").size()
    if len(thin := lines.index[lines == 1]):
        notes.append(
            f"Fewer than {FEWEST_UNITS} were held out of {listing(thin)}, too few to measure alone."
        )
    forecasts = _forecasts(attrs, int(rows.treat.sum()), forecast)
    no_forecast = f"not known; pass it as {argument('forecast')}"
    if "profit" in forecasts and (note := _unlike(forecasts["profit"], revenue)):
        del forecasts["profit"]
        notes.append(note)
        no_forecast = "not comparable"
    elif revenue is not None:
        notes.append(f"Profit is the observed {revenue!r} less the costs.")
    names, binary = (row_name, outcome_name, currency), Family.of(rows.y).binary
    words = words_for(costs, names, outcome, binary=binary, money=revenue is not None)
    return Measurement(table, forecasts, words, level, notes, no_forecast)


def _forecasts(
    attrs: Mapping[str, Interval], treated: int, given: Mapping[str, float] | None
) -> dict[str, Interval]:
    """A part of a table keeps the whole's ``attrs``, so those count only for the same list."""
    if given is None:
        same = attrs.get("allocation", {}).get("treated") == treated
        return {
            name: attrs[name] for name in ("profit", "extra_outcomes") if same and name in attrs
        }
    if not isinstance(given, Mapping) or not set(ENDS) <= set(given):
        raise InputError(f"{argument('forecast')} must hold {listing(ENDS)}.", argument="forecast")
    return {"profit": {**given, **{end: check_number("forecast", given[end]) for end in ENDS}}}


def _unlike(forecast: Interval, revenue: ColumnName) -> str | None:
    """Why this forecast cannot be set against the measured profit, if it cannot."""
    if bool(forecast.get("on_revenue")) == (revenue is not None):
        return None
    if revenue is None:
        return (
            "This profit is at the assumed benefits, but the forecast was of observed revenue, so "
            f"it is not shown. Name that column of the results in {argument('revenue')}."
        )
    return (
        f"This profit is the observed {revenue!r} less the costs, but the forecast was at the "
        f"assumed benefits, so it is not shown. To compare, leave out {argument('revenue')}."
    )
