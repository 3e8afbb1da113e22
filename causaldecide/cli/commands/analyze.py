"""`causaldecide analyze`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import causaldecide as cd
from causaldecide.cli import options
from causaldecide.cli.options import Text, Texts, flag, option
from causaldecide.cli.tables.layout import Layout
from causaldecide.cli.values import (
    ByArm,
    make_learner,
    read_capacity,
    read_propensity,
    read_words,
    split_names,
)
from causaldecide.core.errors import InputError
from causaldecide.core.files import check_outputs, replacing

if TYPE_CHECKING:
    import pandas as pd

    from causaldecide.targeting.tree import RuleTree


def analyze(
    *,
    file: options.File,
    outcome: Annotated[str, option("COLUMN", "An event, or an amount such as spend.")],
    treatment: Annotated[str, option("COLUMN", "Which arm each row was in.")],
    covariates: Annotated[str, option("A,B,C", "Columns known before treatment; '' for none.")],
    control: Annotated[Text, option("LABEL", "The control. Alone, all others are arms.")] = None,
    treated: Annotated[Text, option("A,B", "The treated arm or arms.")] = None,
    positive: options.Positive = None,
    outcome_type: options.OutcomeType = None,
    propensity: Annotated[Texts, option("TEXT", "'randomized', a number or a column.")] = None,
    cluster: Annotated[Text, option("COLUMN", "Groups that were assigned together.")] = None,
    strata: Annotated[Text, option("A,B", "Blocks within which arms were assigned.")] = None,
    weights: Annotated[Text, option("COLUMN", "Sampling weights.")] = None,
    counts: Annotated[Text, option("COLUMN", "How many people a row stands for.")] = None,
    adjust_for: Annotated[Texts, option("A,B", "Columns to allow for, not to target on.")] = None,
    accept: Annotated[Texts, option("A,B", "Findings of the audit to overrule.")] = None,
    categorical: Annotated[Text, option("A,B", "Covariates whose numbers are codes.")] = None,
    missing: Annotated[Text, option("A,B", "Codes for a missing value, such as -999.")] = None,
    costs: options.Group,
    budget: options.Budget = None,
    capacity: options.Capacity = None,
    eligible: options.Eligible = None,
    unit: Annotated[Text, option("COLUMN", "Rows that are treated together.")] = None,
    revenue: Annotated[Text, option("COLUMN", "Observed money to judge on.")] = None,
    learner: Annotated[Text, option("NAME", "Decides. Default: CausalForest.")] = None,
    compare: Annotated[Text, option("A,B", "Learners to judge beside it; '' for none.")] = None,
    test: Annotated[Path | None, option("FILE", "Separate rows to judge on.")] = None,
    folds: Annotated[int | None, option("COUNT", "Default: 10 if small, else 5.")] = None,
    seed: options.Seed = 0,
    words: options.Group,
    report: Annotated[Path | None, option("FILE", "Write the HTML report here.")] = None,
    export: Annotated[Path | None, option("FILE", "Write the model, with no rows, here.")] = None,
    allow_study_values: Annotated[
        bool, flag("--allow-study-values", "Export even a model that holds single rows' values.")
    ] = False,
    save: Annotated[Path | None, option("FILE", "Save the analysis, with its rows, here.")] = None,
    keep: Annotated[Text, option("A,B", "Unused columns for --save to keep.")] = None,
    sql: Annotated[Path | None, option("FILE", "Write a few rules as SQL here.")] = None,
    sql_table: Annotated[str, option("NAME", "The table that they read. Default: rows.")] = "rows",
    depth: Annotated[int, option("COUNT", "The most conditions in a rule. Default: 3.")] = 3,
    layout: options.Group,
) -> None:
    """Learn from a trial whom to treat, and what it would earn.

    An AMOUNT is a number, or a column of values known before treatment. To give one arm a value of
    its own, repeat the option as ARM=VALUE: --contact 0.1 --contact 'Phone call=2'. Without any
    costs, the analysis is of effects alone.
    """
    from causaldecide.cli.costs import CostOptions
    from causaldecide.cli.tables.reading import Table
    from causaldecide.cli.tables.typed import ANSWERS, levels_in
    from causaldecide.data.frames import column

    check_outputs([file, test], [report, save, export, sql])
    prices, allowed = CostOptions(costs), ByArm("eligible", eligible)
    if sql and not prices:
        raise InputError("--sql writes rules for whom to treat, which need costs.")
    chosen = None if learner is None else make_learner(learner)
    others = None if compare is None else [make_learner(name) for name in split_names(compare)]
    names, blocks, codes, kept = map(split_names, (covariates, strata, categorical, keep))
    adjusted, labels = split_names(*adjust_for or ()), {treatment, cluster, unit, *blocks, *codes}
    amounts = {*prices.columns, *ByArm("propensity", propensity).columns, weights, counts, revenue}
    amounts -= {*labels, "randomized"}
    numeric = {*amounts, *names, *adjusted, None if positive else outcome} - labels
    wanted, absent = {outcome, *labels, *allowed.columns, *kept}, split_names(missing)
    levels = dict.fromkeys([*amounts, *allowed.columns], ANSWERS)
    read = partial(Table, layout=Layout(**layout), wanted=wanted, numeric=numeric, missing=absent)
    frame, judged = read(file, studied=levels).whole_with_types(), None
    if test is not None:
        judged = read(test, studied=levels_in(frame, wanted | numeric)).whole_with_types()
    for name in kept:
        column(frame, name, "--keep")
    study = cd.Study(
        frame, outcome=outcome, treatment=treatment, covariates=names, control=control,
        treated=_arms(treated, column(frame, treatment, "treatment")), positive=positive,
        outcome_type=outcome_type, propensity=read_propensity(propensity), cluster=cluster,
        weights=weights, missing=absent, adjust_for=adjusted, accept=split_names(*accept or ()),
        strata=_one_or_all(blocks), categorical=codes or None, counts=counts,
    )  # fmt: skip
    print(study, end="\n\n", flush=True)
    analysis = cd.analyze(
        study, prices.costs(study.labels[1:]), learner=chosen, compare=others, test=judged,
        budget=budget, capacity=read_capacity(capacity), unit=unit, revenue=revenue,
        eligible=allowed.as_argument(study.labels[1:]), random_state=seed,
        folds=folds, **read_words(words),
    )  # fmt: skip
    print(analysis, flush=True)
    if save is not None:
        analysis.save(save, keep=kept or None)
        print(f"Saved the analysis, with the rows of {file}, to {save}")
    if report is not None:
        analysis.report(report)
        print(f"Wrote the report to {report}")
    if export is not None:
        analysis.export(export, allow_study_values=allow_study_values)
        print(f"Exported the model to {export}")
    if sql is not None:
        _write_rules(analysis.rule_tree(depth), sql, sql_table)


def _arms(treated: str | None, treatment: pd.Series) -> str | list[str] | None:
    """A label may itself hold a comma."""
    from causaldecide.data.columns import label, read_labels

    if treated is None or label(treated) in read_labels(treatment)[1]:
        return treated
    return _one_or_all(split_names(treated))


def _one_or_all(names: list[str]) -> str | list[str] | None:
    return names if len(names) > 1 else next(iter(names), None)


def _write_rules(rules: RuleTree, path: Path, table: str) -> None:
    with replacing(path) as stream:
        stream.write(f"{rules.to_sql(table.split('.'))}\n".encode())
    print(f"\n{rules}\nWrote these rules to {path}")
    if rules.limited:
        print("The SQL treats these shares of any table, so a longer table takes more of a limit.")
