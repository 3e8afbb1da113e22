"""The commands and their options."""

import platform
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import causaldecide as cd
from causaldecide.cli.options import make_learner, number_or_name, read_costs, split_names
from causaldecide.core.errors import InputError, listing, warn
from causaldecide.core.files import as_path, check_destination

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, show_default=False)


def _amount(text: str) -> Any:
    return _option("AMOUNT", text)


Text = str | None
Table = Annotated[Path, typer.Argument(metavar="FILE", help="CSV, gzipped CSV, Parquet or Excel.")]
Budget = Annotated[float | None, _option("NUMBER", "The most expected spend, for FILE's rows.")]
Capacity = Annotated[int | None, _option("COUNT", "The most rows, or units, to treat.")]
Seed = Annotated[int, _option("COUNT", "Seeds everything random. Default: 0.")]
Separator = Annotated[Text, _option("CHAR", "Between fields, such as ';' or tab. Default: comma.")]
Decimal = Annotated[str, _option("CHAR", "The decimal mark, '.' (default) or ','.")]
Encoding = Annotated[str, _option("NAME", "Such as cp1252 or utf-16. Default: utf-8.")]
SkipRows = Annotated[int, _option("COUNT", "Rows above the header.")]
Sheet = Annotated[Text, _option("NAME", "The workbook's sheet. Default: the first.")]


def _print_version(asked: bool) -> None:
    if asked:
        print(f"causaldecide {cd.__version__}")
        raise typer.Exit


@app.callback()
def _top(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Whom should we treat, what will it earn, and how sure are we?"""


@app.command()
def analyze(
    file: Table,
    outcome: Annotated[str, _option("COLUMN", "The binary outcome.")],
    treatment: Annotated[str, _option("COLUMN", "Which arm each row was in.")],
    covariates: Annotated[str, _option("A,B,C", "Columns known before treatment; '' for none.")],
    treated: Annotated[Text, _option("LABEL", "The treated arm, unless coded 0/1.")] = None,
    control: Annotated[Text, _option("LABEL", "The control arm, if there are over two.")] = None,
    positive: Annotated[Text, _option("LABEL", "The outcome that counts as 1.")] = None,
    cluster: Annotated[Text, _option("COLUMN", "Groups that were assigned together.")] = None,
    weights: Annotated[Text, _option("COLUMN", "Sampling weights.")] = None,
    propensity: Annotated[Text, _option("TEXT", "'randomized', a number or a column.")] = None,
    missing: Annotated[str, _option("A,B", "Codes for a missing value, such as -999.")] = "",
    value: Annotated[Text, _amount("What outcome 1 is worth.")] = None,
    loss: Annotated[Text, _amount("What outcome 1 loses, if it is the bad event.")] = None,
    contact: Annotated[Text, _amount("Paid for every treated row.")] = None,
    incentive: Annotated[Text, _amount("Paid for a treated row with outcome 1.")] = None,
    b11: Annotated[Text, _amount("Benefit of outcome 1, treated.")] = None,
    b10: Annotated[Text, _amount("Benefit of outcome 1, not treated.")] = None,
    b01: Annotated[Text, _amount("Benefit of outcome 0, treated.")] = None,
    b00: Annotated[Text, _amount("Benefit of outcome 0, not treated.")] = None,
    c11: Annotated[Text, _amount("Cost of outcome 1, treated.")] = None,
    c10: Annotated[Text, _amount("Cost of outcome 1, not treated.")] = None,
    c01: Annotated[Text, _amount("Cost of outcome 0, treated.")] = None,
    c00: Annotated[Text, _amount("Cost of outcome 0, not treated.")] = None,
    budget: Budget = None,
    capacity: Capacity = None,
    unit: Annotated[Text, _option("COLUMN", "Rows that are treated together.")] = None,
    revenue: Annotated[Text, _option("COLUMN", "Observed money to judge on.")] = None,
    learner: Annotated[Text, _option("NAME", "Decides. Default: CausalForest.")] = None,
    compare: Annotated[Text, _option("A,B", "Learners to judge beside it; '' for none.")] = None,
    folds: Annotated[int, _option("COUNT", "Default: 5.")] = 5,
    seed: Seed = 0,
    report: Annotated[Path | None, _option("FILE", "Write the HTML report here.")] = None,
    save: Annotated[Path | None, _option("FILE", "Save the analysis here, for decide.")] = None,
    separator: Separator = None,
    decimal: Decimal = ".",
    encoding: Encoding = "utf-8",
    skip_rows: SkipRows = 0,
    sheet: Sheet = None,
) -> None:
    """Learn from a past campaign whom to treat, and what it would earn.

    An AMOUNT is a number, or a column of values known before treatment.
    """
    from causaldecide.cli.reading import Layout, read_table, with_names, with_numbers

    _check_outputs([file], [report, save])
    costs = read_costs(
        value=value, loss=loss, contact=contact, incentive=incentive,
        b11=b11, b10=b10, b01=b01, b00=b00, c11=c11, c10=c10, c01=c01, c00=c00,
    )  # fmt: skip
    chosen = None if learner is None else make_learner(learner)
    others = None if compare is None else [make_learner(name) for name in split_names(compare)]
    names = split_names(covariates)
    frame = read_table(file, Layout(separator, decimal, encoding, skip_rows, sheet))
    numeric = {*names, *costs.columns, weights, propensity, revenue} - {cluster, unit}
    frame = with_names(frame, {*numeric, outcome, treatment, cluster, unit})
    study = cd.Study(
        with_numbers(frame, numeric, decimal), outcome=outcome, treatment=treatment,
        covariates=names, treated=treated, control=control, positive=positive, cluster=cluster,
        weights=weights, propensity=number_or_name(propensity), missing=split_names(missing),
    )  # fmt: skip
    print(study, end="\n\n", flush=True)
    analysis = cd.analyze(
        study, costs, learner=chosen, compare=others, budget=budget, capacity=capacity, unit=unit,
        revenue=revenue, folds=folds, random_state=seed,
    )  # fmt: skip
    print(analysis, flush=True)
    if save is not None:
        analysis.save(save)
        print(f"Saved the analysis, with the rows of {file}, to {save}")
    if report is not None:
        analysis.report(report)
        print(f"Wrote the report to {report}")


@app.command()
def decide(
    model: Annotated[Path, typer.Argument(help="From analyze --save, and a trusted source.")],
    file: Table,
    out: Annotated[Path, _option("FILE", "Write FILE's rows here, with the decisions.")],
    budget: Budget = None,
    capacity: Capacity = None,
    keep: Annotated[Text, _option("A,B", "FILE's columns to pass on. Default: all.")] = None,
    holdout: Annotated[float, _option("SHARE", "Keep back this share of the list.")] = 0.0,
    cautious: Annotated[
        bool, typer.Option("--cautious", help="Treat only where profit is clearly positive.")
    ] = False,
    verbatim: Annotated[
        bool, typer.Option("--verbatim", help="Leave formulas in CSV cells as they are.")
    ] = False,
    seed: Seed = 0,
    separator: Separator = None,
    decimal: Decimal = ".",
    encoding: Encoding = "utf-8",
    skip_rows: SkipRows = 0,
    sheet: Sheet = None,
) -> None:
    """Decide for new rows. Limits are the analysis's own unless given."""
    from causaldecide.cli.reading import Layout, format_of, read_table, with_names, with_numbers
    from causaldecide.cli.writing import check_size, write_table
    from causaldecide.data.covariates import Numeric
    from causaldecide.data.frames import column
    from causaldecide.evaluation.verdict import spell

    _check_outputs([model, file], [out])
    layout = Layout(separator, decimal, encoding, skip_rows, sheet)
    frame = read_table(file, layout)
    check_size(out, len(frame))
    kept = None if keep is None else [column(frame, n, "--keep").name for n in split_names(keep)]
    analysis = cd.load(model)
    encoder, unit = analysis.study.encoder, analysis.settings.unit
    numeric = {c.name for c in encoder.covariates if isinstance(c, Numeric)}
    numeric = numeric.union(analysis.costs.columns) - {unit}
    rows = with_numbers(with_names(frame, {*encoder.names, *numeric, unit}), numeric, decimal)
    limits = {k: v for k, v in {"budget": budget, "capacity": capacity}.items() if v is not None}
    decisions = analysis.decide(
        rows, cautious=cautious, holdout=holdout, random_state=seed, **limits
    )
    # A format with types gets the model's numbers as numbers.
    source = frame if format_of(out) == "csv" else rows.set_axis(frame.columns, axis=1)
    write_table(_beside(source if kept is None else source[kept], decisions), out, layout, verbatim)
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


def _check_outputs(inputs: list[Path], outputs: list[Path | None]) -> None:
    """Before any work, so that none is lost."""
    taken = [as_path(path).resolve() for path in inputs]
    for path in filter(None, outputs):
        target = check_destination(path)
        # samefile also sees through a file system that ignores case.
        if any(
            target == t or (target.exists() and t.exists() and target.samefile(t)) for t in taken
        ):
            raise InputError(
                f"Writing {str(path)!r} would overwrite another of this command's files."
            )
        taken.append(target)


@app.command()
def doctor() -> None:
    """Show which R and grf were found, and the fix if none was."""
    from causaldecide import bridge

    print(f"causaldecide {cd.__version__} at {Path(cd.__file__).parent}")
    print(f"Python {platform.python_version()} at {sys.executable}", flush=True)
    found = bridge.about()
    print(f"R {found['r_version']} at {found['r_home']}")
    print(f"grf {found['grf_version']} at {found['grf_path']}")
    print("Causal forests are ready to use.")
