"""`causaldecide measure`."""

from pathlib import Path
from typing import Annotated

import typer

import causaldecide as cd
from causaldecide.cli import options
from causaldecide.cli.options import option
from causaldecide.cli.tables.layout import Layout
from causaldecide.cli.values import (
    read_words,
)
from causaldecide.core.errors import InputError


def measure(
    context: typer.Context,
    decisions: Annotated[Path, typer.Argument(metavar="LIST", help="From decide --holdout.")],
    results: Annotated[Path, typer.Argument(metavar="RESULTS", help="The outcomes that followed.")],
    outcome: Annotated[str, option("COLUMN", "The outcome, in RESULTS.")],
    id: Annotated[str, option("COLUMN", "Names each row, in both files.")],
    absent: Annotated[float | None, option("NUMBER", "The outcome of rows not listed.")] = None,
    positive: options.Positive = None,
    outcome_type: options.OutcomeType = None,
    forecast: Annotated[Path | None, option("FILE", "decide's totals. Default: LIST.json.")] = None,
    value: options.Value = None,
    loss: options.Loss = None,
    contact: options.Contact = None,
    incentive: options.Incentive = None,
    want: options.Want = None,
    threshold: options.Threshold = None,
    b11: options.B11 = None,
    b10: options.B10 = None,
    b01: options.B01 = None,
    b00: options.B00 = None,
    c11: options.C11 = None,
    c10: options.C10 = None,
    c01: options.C01 = None,
    c00: options.C00 = None,
    row_name: options.RowName = None,
    outcome_name: options.OutcomeName = None,
    currency: options.Currency = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    skip_rows: options.SkipRows = 0,
    sheet: options.Sheet = None,
) -> None:
    """Measure what a list earned, from the rows held out at random.

    The forecast, the costs and the words come from decide's totals; options change them. The
    options for a file's layout are for RESULTS.
    """
    from causaldecide.cli import totals
    from causaldecide.cli.costs import CostOptions
    from causaldecide.cli.tables.numbers import NumberReader
    from causaldecide.cli.tables.reading import Table
    from causaldecide.data.columns import label
    from causaldecide.data.frames import column
    from causaldecide.decision.costs import cost_columns, each_of

    saved = totals.Totals()
    if forecast is not None or totals.beside(decisions).exists():
        saved = totals.read(forecast or totals.beside(decisions))
    prices = CostOptions(context.params)
    if not (prices or saved.costs):
        raise InputError(
            f"There is no {str(totals.beside(decisions))!r}, where decide keeps the costs and "
            "the forecast. Name it in --forecast, or give the costs, such as --value and --contact."
        )
    listed = Table(decisions, Layout(), [id, "treat"]).whole()
    column(listed, id, "list's id")
    named = [*prices.arms, *(listed["best_arm"].dropna().unique() if "best_arm" in listed else ())]
    arms = saved.arms or list({label(arm): arm for arm in named}.values()) or ["treated"]
    costs = prices.costs(arms, saved.costs)
    if saved.costs and each_of(saved.costs)[0].want == each_of(costs)[0].want:
        listed.attrs = saved.attrs
    # The list's own numbers are as decide wrote them, and any per-row costs as the user did.
    listed = NumberReader(separator=";").convert(listed, ["treat_probability"])
    listed = NumberReader(decimal, ",").convert(listed, cost_columns(costs))
    layout = Layout(separator, decimal, encoding, skip_rows, sheet)
    numeric = [None if positive else outcome, *(n for n in cost_columns(costs) if n not in listed)]
    observed = Table(results, layout, [id, outcome], numeric).whole()
    measured = cd.measure(
        listed, observed, costs, outcome=outcome, id=id, absent=absent, positive=positive,
        outcome_type=outcome_type, **saved.words | read_words(row_name, outcome_name, currency),
    )  # fmt: skip
    print(measured)
