"""`causaldecide measure`."""

from pathlib import Path
from typing import Annotated

import typer

import causaldecide as cd
from causaldecide.cli import options
from causaldecide.cli.options import option
from causaldecide.cli.tables.layout import Layout
from causaldecide.cli.values import read_words
from causaldecide.core.errors import InputError


def measure(
    *,
    decisions: Annotated[Path, typer.Argument(metavar="LIST", help="From decide --holdout.")],
    results: Annotated[Path, typer.Argument(metavar="RESULTS", help="The outcomes that followed.")],
    outcome: Annotated[str, option("COLUMN", "The outcome, in RESULTS.")],
    id: Annotated[str, option("COLUMN", "Names each row, in both files.")],
    absent: Annotated[float | None, option("NUMBER", "The outcome of rows not listed.")] = None,
    revenue: Annotated[options.Text, option("COLUMN", "Observed money, in RESULTS.")] = None,
    positive: options.Positive = None,
    outcome_type: options.OutcomeType = None,
    forecast: Annotated[Path | None, option("FILE", "decide's totals. Default: LIST.json.")] = None,
    costs: options.Group,
    words: options.Group,
    layout: options.Group,
) -> None:
    """Measure what a list earned, from the rows held out at random.

    The forecast, the costs and the words come from decide's totals; options change them. The
    options for a file's layout are for RESULTS.
    """
    from causaldecide.cli import totals
    from causaldecide.cli.costs import CostOptions
    from causaldecide.cli.tables.numbers import NumberReader
    from causaldecide.cli.tables.reading import Table
    from causaldecide.cli.tables.typed import ANSWERS
    from causaldecide.data.columns import label
    from causaldecide.data.frames import column
    from causaldecide.decision.costs import cost_columns, each_of

    saved = totals.Totals()
    if forecast is not None or totals.beside(decisions).exists():
        saved = totals.read(forecast or totals.beside(decisions))
    prices = CostOptions(costs)
    if not (prices or saved.costs):
        raise InputError(
            f"There is no {str(totals.beside(decisions))!r}, where decide keeps the costs and "
            "the forecast. Name it in --forecast, or give the costs, such as --value and --contact."
        )
    listed = Table(decisions, Layout(), [id, "treat"]).whole()
    column(listed, id, "list's id")
    named = [*prices.arms, *(listed["best_arm"].dropna().unique() if "best_arm" in listed else ())]
    arms = list(saved.costs or {label(arm): arm for arm in named}.values()) or ["treated"]
    in_force = prices.costs(arms, saved.costs)
    if saved.costs and each_of(saved.costs)[0].want == each_of(in_force)[0].want:
        listed.attrs = saved.attrs
    # The list's own numbers are as decide wrote them, and any per-row costs as the user did.
    listed = NumberReader(separator=";").convert(listed, ["treat_probability"])
    listed = NumberReader(layout.get("decimal"), ",").convert(listed, cost_columns(in_force))
    priced = [name for name in cost_columns(in_force) if name not in listed]
    numeric = [None if positive else outcome, revenue, *priced]
    judged_on = saved.attrs.get("revenue")
    levels = dict.fromkeys([*numeric, judged_on], ANSWERS)
    levels |= {outcome: frozenset([label(positive)])} if positive else {}
    table = Table(results, Layout(**layout), [id, outcome], numeric, studied=levels)
    if judged_on:  # The results need not have it, so it takes no part in finding the header.
        table.numeric.add(judged_on)
    measured = cd.measure(
        listed, table.whole(), in_force, outcome=outcome, id=id, absent=absent, positive=positive,
        outcome_type=outcome_type, revenue=revenue,
        **saved.words | read_words(words),
    )  # fmt: skip
    print(measured)
