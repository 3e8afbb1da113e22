"""`causaldecide decide`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import causaldecide as cd
from causaldecide.cli import options
from causaldecide.cli.options import Text, option
from causaldecide.cli.tables.layout import WRITTEN, Layout, format_of
from causaldecide.cli.values import split_names
from causaldecide.core.errors import listing, warn
from causaldecide.core.files import check_outputs


def decide(
    model: Annotated[Path, typer.Argument(help="From analyze --save, and a trusted source.")],
    file: options.File,
    out: Annotated[Path, option("FILE", "Write FILE's rows here, with the decisions.")],
    budget: options.Budget = None,
    capacity: options.Capacity = None,
    keep: Annotated[Text, option("A,B", "FILE's columns to pass on. Default: all.")] = None,
    holdout: Annotated[float, option("SHARE", "Keep back this share of the list.")] = 0.0,
    cautious: Annotated[
        bool, typer.Option("--cautious", help="Treat only where profit is clearly positive.")
    ] = False,
    verbatim: Annotated[
        bool, typer.Option("--verbatim", help="Leave formulas in CSV cells as they are.")
    ] = False,
    seed: options.Seed = 0,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    skip_rows: options.SkipRows = 0,
    sheet: options.Sheet = None,
) -> None:
    """Decide for new rows. Limits are the analysis's own unless given."""
    import pandas as pd

    from causaldecide.cli.tables.reading import Table
    from causaldecide.cli.tables.writing import write_table
    from causaldecide.data.covariates import Numeric
    from causaldecide.data.frames import column
    from causaldecide.evaluation.verdict import spell

    check_outputs([model, file], [out])
    layout, kind = Layout(separator, decimal, encoding, skip_rows, sheet), format_of(out, WRITTEN)
    analysis = cd.load(model)
    encoder, unit = analysis.study.encoder, analysis.settings.unit
    numeric = {c.name for c in encoder.covariates if isinstance(c, Numeric)}
    numeric = numeric.union(analysis.costs.columns) - {unit}
    table = Table(file, layout, [*encoder.names, unit], numeric, encoder.missing)
    frame = pd.concat(table.parts())
    kept = None if keep is None else [column(frame, n, "--keep").name for n in split_names(keep)]
    rows = table.understood(frame)
    limits = {k: v for k, v in {"budget": budget, "capacity": capacity}.items() if v is not None}
    decisions = analysis.decide(
        rows, cautious=cautious, holdout=holdout, random_state=seed, **limits
    )
    # A format with types gets the model's numbers as numbers.
    source = frame if kind == "text" else rows.set_axis(frame.columns, axis=1)
    write_table(
        [_beside(source if kept is None else source[kept], decisions)], out, layout, verbatim
    )
    totals = decisions.attrs["allocation"]
    print(f"Treat {totals['treated']:,} of {len(frame):,} rows.")
    print(f"Expected spend: {totals['expected_spend']:,.2f}")
    if "profit" in decisions.attrs:
        print(f"Expected profit, from the held-out rows: {spell(decisions.attrs['profit'])}")
    print(f"Wrote the decisions to {out}")


def _beside(rows: Any, decisions: Any) -> Any:
    """The decisions' columns keep their names, so that ``treat`` never means something else."""
    renamed = {}
    for name in rows.columns.intersection(decisions.columns):
        renamed[name] = f"{name}_input"
        while renamed[name] in rows.columns:
            renamed[name] += "_input"
    if renamed:
        warn(
            f"The input's {listing(renamed)} is written as {listing(renamed.values())}.",
            UserWarning,
        )
    return rows.rename(columns=renamed).join(decisions)
