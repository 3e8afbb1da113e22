"""`causaldecide decide`."""

from pathlib import Path
from typing import Annotated

import typer

import causaldecide as cd
from causaldecide.cli import options
from causaldecide.cli.options import Text, flag, option
from causaldecide.cli.tables.layout import WRITTEN, Layout, format_of
from causaldecide.cli.values import ByArm, given, read_capacity, split_names
from causaldecide.core.errors import check_count
from causaldecide.core.files import check_outputs


def decide(
    *,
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
    drift: Annotated[
        str, option("WORD", "For a changed file: refuse, warn, ignore or accept.")
    ] = "refuse",
    days_later: Annotated[float | None, option("NUMBER", "Days from the study to FILE.")] = None,
    costs: options.Group,
    keep: Annotated[Text, option("A,B", "FILE's columns to pass on. Default: all.")] = None,
    reasons: Annotated[int, option("COUNT", "Add each row's top reasons, in words.")] = 0,
    summary: Annotated[Path | None, option("FILE", "Write the totals as JSON here.")] = None,
    verbatim: Annotated[bool, flag("--verbatim", "Leave formulas in CSV as they are.")] = False,
    layout: options.Group,
) -> None:
    """Make the list for new rows, and forecast what it will earn.

    The action, the limits and each cost are the analysis's unless given. Under new costs the
    action is to target. For AMOUNT and for values by arm, see analyze --help.
    """
    from causaldecide.cli import totals
    from causaldecide.cli.costs import CostOptions
    from causaldecide.cli.scoring import ScoredFile

    summary = summary or (totals.beside(out) if holdout else None)
    check_outputs([model, file], [out, summary])
    format_of(out, WRITTEN)
    check_count("--reasons", reasons)
    loaded = cd.load(model)
    fitted = loaded if isinstance(loaded, cd.Model) else loaded.model
    arms, prices = fitted.learner.labels_[1:], CostOptions(costs)
    if prices:
        fitted = fitted.with_costs(changed := prices.costs(arms, fitted.costs))
        print(totals.costs_in_force(changed), end="\n\n")
    choices = given(
        action=action, arm=arm, budget=budget, capacity=read_capacity(capacity), drift=drift,
        eligible=ByArm("eligible", eligible).as_argument(arms), cautious=cautious, holdout=holdout,
        random_state=seed, days_later=days_later,
    )  # fmt: skip
    kept = None if keep is None else split_names(keep)
    scored = ScoredFile(fitted, file, Layout(**layout), kept, choices)
    attrs = scored.write(out, reasons, verbatim)
    print(*totals.lines(fitted, attrs, scored.count, advised=not (action or prices)), sep="\n")
    if reasons:
        print("The reasons explain the model's estimates. They are not causes.")
    print(f"Wrote the decisions to {out}")
    if summary is not None:
        totals.write(summary, fitted, attrs)
        print(f"Wrote the totals, which measure reads, to {summary}")
