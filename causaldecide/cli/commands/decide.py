"""`causaldecide decide`."""

from pathlib import Path
from typing import Annotated

import typer

import causaldecide as cd
from causaldecide.cli import options
from causaldecide.cli.options import Text, flag, option
from causaldecide.cli.tables.layout import WRITTEN, Layout, format_of
from causaldecide.cli.values import (
    ByArm,
    given,
    read_capacity,
    split_names,
)
from causaldecide.core.errors import check_count
from causaldecide.core.files import check_outputs


def decide(
    context: typer.Context,
    model: Annotated[
        Path, typer.Argument(metavar="MODEL", help="From analyze --export or --save.")
    ],
    file: options.File,
    out: Annotated[Path, option("FILE", "Write FILE's rows here, with the decisions.")],
    action: Annotated[Text, option("NAME", "target, treat_all or treat_none.")] = None,
    arm: Annotated[Text, option("LABEL", "The arm that treat_all gives.")] = None,
    budget: options.Budget = None,
    capacity: options.Capacity = None,
    eligible: options.Eligible = None,
    cautious: Annotated[bool, flag("--cautious", "Treat only where it clearly pays.")] = False,
    holdout: Annotated[float, option("SHARE", "Keep back this share, for measure.")] = 0.0,
    seed: options.Seed = 0,
    drift: Annotated[str, option("WORD", "For a changed file: refuse, warn or ignore.")] = "refuse",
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
    keep: Annotated[Text, option("A,B", "FILE's columns to pass on. Default: all.")] = None,
    reasons: Annotated[int, option("COUNT", "Add each row's top reasons, in words.")] = 0,
    summary: Annotated[Path | None, option("FILE", "Write the totals as JSON here.")] = None,
    verbatim: Annotated[bool, flag("--verbatim", "Leave formulas in CSV as they are.")] = False,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    skip_rows: options.SkipRows = 0,
    sheet: options.Sheet = None,
) -> None:
    """Make the list for new rows, and forecast what it will earn.

    The action, the limits and each cost are the analysis's own unless given. Under new costs the
    action is to target. For AMOUNT and for values by arm, see analyze --help.
    """
    from causaldecide.cli import totals
    from causaldecide.cli.costs import CostOptions
    from causaldecide.cli.scoring import ScoredFile

    summary = summary or (totals.beside(out) if holdout else None)
    check_outputs([model, file], [out, summary])
    format_of(out, WRITTEN)
    check_count("--reasons", reasons)
    layout, loaded = Layout(separator, decimal, encoding, skip_rows, sheet), cd.load(model)
    fitted = loaded if isinstance(loaded, cd.Model) else loaded.model
    arms, prices = fitted.learner.labels_[1:], CostOptions(context.params)
    if prices:
        fitted = fitted.with_costs(prices.costs(arms, fitted.costs))
        print(totals.costs_in_force(fitted.costs), end="\n\n")
    choices = given(
        action=action, arm=arm, budget=budget, capacity=read_capacity(capacity), drift=drift,
        eligible=ByArm("eligible", eligible).as_argument(arms), cautious=cautious, holdout=holdout,
        random_state=seed,
    )  # fmt: skip
    scored = ScoredFile(fitted, file, layout, None if keep is None else split_names(keep), choices)
    attrs = scored.write(out, reasons, verbatim)
    print(*totals.lines(fitted, attrs, scored.count, advised=not (action or prices)), sep="\n")
    if reasons:
        print("The reasons explain the model's estimates. They are not causes.")
    print(f"Wrote the decisions to {out}")
    if summary is not None:
        totals.write(summary, fitted, attrs)
        print(f"Wrote the totals, which measure reads, to {summary}")
