"""The arguments and options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from causaldecide.cli.values import given


def option(metavar: str, text: str) -> typer.models.OptionInfo:
    return typer.Option(metavar=metavar, help=text, show_default=False)


def flag(name: str, text: str) -> typer.models.OptionInfo:
    return typer.Option(name, help=text)


Text = str | None
Texts = list[str] | None
# The values of one of the `_GROUPS` of options, by name.
Group = dict[str, Any]
File = Annotated[
    Path, typer.Argument(metavar="FILE", help="CSV, Parquet, a workbook, Stata, SPSS or SAS.")
]
Seed = Annotated[int, option("COUNT", "Seeds everything random. Default: 0.")]
Budget = Annotated[float | None, option("NUMBER", "The most expected spend, for FILE's rows.")]
Capacity = Annotated[Texts, option("COUNT", "The most rows, or units, to treat. May be by arm.")]
Eligible = Annotated[Texts, option("COLUMN", "True where a row may be treated. May be by arm.")]
Positive = Annotated[Text, option("LABEL", "The binary outcome that counts as 1.")]
OutcomeType = Annotated[Text, option("KIND", "'binary' or 'amount', if that is not plain.")]

_AMOUNTS = {
    "value": "What outcome 1, or one unit of an amount, is worth.",
    "loss": "What it loses, if the outcome is bad.",
    "contact": "Paid for every treated row.",
    "incentive": "Paid on a treated row's outcome.",
    "threshold": "With --want, the least effect worth treating for.",
} | {
    f"{letter}{y}{w}": f"{entry} of outcome {y}, {arm}."
    for letter, entry in (("b", "Benefit"), ("c", "Cost"))
    for y in (1, 0)
    for w, arm in ((1, "treated"), (0, "not treated"))
}
_GROUPS = {
    "costs": {name: Annotated[Texts, option("AMOUNT", text)] for name, text in _AMOUNTS.items()}
    | {"want": Annotated[Text, option("WORD", "Count outcomes and not money: 'more' or 'fewer'.")]},
    "words": {
        "row_name": Annotated[Text, option("WORD", "Such as patients; or 'mouse,mice'.")],
        "outcome_name": Annotated[Text, option("WORDS", "What the outcome is, such as deaths.")],
        "currency": Annotated[Text, option("SIGN", "Such as '$' or EUR.")],
    },
    "layout": {
        "separator": Annotated[Text, option("CHAR", "Such as ';' or tab. Default: found.")],
        "decimal": Annotated[Text, option("CHAR", "The decimal mark, '.' or ','. Default: found.")],
        "encoding": Annotated[Text, option("NAME", "Such as cp1252. Default: UTF-8 or UTF-16.")],
        "skip_rows": Annotated[int | None, option("COUNT", "Rows to pass over at the top.")],
        "sheet": Annotated[Text, option("NAME", "The workbook's sheet. Default: found.")],
    },
}


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer a group's options in place of the parameter that has the group's name.

    The command gets those that were given as one `Group`.
    """
    declared, parameters = inspect.signature(command).parameters, []
    for name, parameter in declared.items():
        members = [
            parameter.replace(name=member, annotation=annotation, default=None)
            for member, annotation in _GROUPS.get(name, {}).items()
        ]
        parameters += members or [parameter]

    @functools.wraps(command)
    def run(**values: Any) -> None:
        for name in _GROUPS.keys() & declared.keys():
            values[name] = given(**{member: values.pop(member) for member in _GROUPS[name]})
        command(**values)

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
