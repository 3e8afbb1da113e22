"""`causaldecide analyze`."""

from pathlib import Path
from typing import Annotated

import causaldecide as cd
from causaldecide.cli import options
from causaldecide.cli.options import Text, option
from causaldecide.cli.tables.layout import Layout
from causaldecide.cli.values import make_learner, number_or_name, read_costs, split_names
from causaldecide.core.files import check_outputs


def analyze(
    file: options.File,
    outcome: Annotated[str, option("COLUMN", "The binary outcome.")],
    treatment: Annotated[str, option("COLUMN", "Which arm each row was in.")],
    covariates: Annotated[str, option("A,B,C", "Columns known before treatment; '' for none.")],
    treated: Annotated[Text, option("LABEL", "The treated arm, unless coded 0/1.")] = None,
    control: Annotated[Text, option("LABEL", "The control arm, if there are over two.")] = None,
    positive: Annotated[Text, option("LABEL", "The outcome that counts as 1.")] = None,
    cluster: Annotated[Text, option("COLUMN", "Groups that were assigned together.")] = None,
    weights: Annotated[Text, option("COLUMN", "Sampling weights.")] = None,
    propensity: Annotated[Text, option("TEXT", "'randomized', a number or a column.")] = None,
    missing: Annotated[str, option("A,B", "Codes for a missing value, such as -999.")] = "",
    value: options.Value = None,
    loss: options.Loss = None,
    contact: options.Contact = None,
    incentive: options.Incentive = None,
    b11: options.B11 = None,
    b10: options.B10 = None,
    b01: options.B01 = None,
    b00: options.B00 = None,
    c11: options.C11 = None,
    c10: options.C10 = None,
    c01: options.C01 = None,
    c00: options.C00 = None,
    budget: options.Budget = None,
    capacity: options.Capacity = None,
    unit: Annotated[Text, option("COLUMN", "Rows that are treated together.")] = None,
    revenue: Annotated[Text, option("COLUMN", "Observed money to judge on.")] = None,
    learner: Annotated[Text, option("NAME", "Decides. Default: CausalForest.")] = None,
    compare: Annotated[Text, option("A,B", "Learners to judge beside it; '' for none.")] = None,
    folds: Annotated[int, option("COUNT", "Default: 5.")] = 5,
    seed: options.Seed = 0,
    report: Annotated[Path | None, option("FILE", "Write the HTML report here.")] = None,
    save: Annotated[Path | None, option("FILE", "Save the analysis here, for decide.")] = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    skip_rows: options.SkipRows = 0,
    sheet: options.Sheet = None,
) -> None:
    """Learn from a past campaign whom to treat, and what it would earn.

    An AMOUNT is a number, or a column of values known before treatment.
    """
    from causaldecide.cli.tables.reading import Table

    check_outputs([file], [report, save])
    costs = read_costs(
        value=value, loss=loss, contact=contact, incentive=incentive,
        b11=b11, b10=b10, b01=b01, b00=b00, c11=c11, c10=c10, c01=c01, c00=c00,
    )  # fmt: skip
    chosen = None if learner is None else make_learner(learner)
    others = None if compare is None else [make_learner(name) for name in split_names(compare)]
    names = split_names(covariates)
    layout = Layout(separator, decimal, encoding, skip_rows, sheet)
    numeric = {*names, *costs.columns, weights, number_or_name(propensity), revenue} - {
        cluster,
        unit,
    }
    table = Table(file, layout, [outcome, treatment, cluster, unit], numeric, split_names(missing))
    study = cd.Study(
        table.whole(), outcome=outcome, treatment=treatment,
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
