"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer


def option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, show_default=False)


def flag(name: str, text: str) -> Any:
    return typer.Option(name, help=text)


Text = str | None
Texts = list[str] | None
File = Annotated[
    Path, typer.Argument(metavar="FILE", help="CSV, Parquet, a workbook, Stata, SPSS or SAS.")
]
Seed = Annotated[int, option("COUNT", "Seeds everything random. Default: 0.")]
Budget = Annotated[float | None, option("NUMBER", "The most expected spend, for FILE's rows.")]
Capacity = Annotated[Texts, option("COUNT", "The most rows, or units, to treat. May be by arm.")]
Eligible = Annotated[Texts, option("COLUMN", "True where a row may be treated. May be by arm.")]
Positive = Annotated[Text, option("LABEL", "The binary outcome that counts as 1.")]
OutcomeType = Annotated[Text, option("KIND", "'binary' or 'amount', if that is not plain.")]

RowName = Annotated[Text, option("WORD", "What the rows are, such as patients; or 'mouse,mice'.")]
OutcomeName = Annotated[Text, option("WORDS", "What the outcome is, such as deaths.")]
Currency = Annotated[Text, option("SIGN", "Such as '$' or EUR.")]

Value = Annotated[Texts, option("AMOUNT", "What outcome 1, or one unit of an amount, is worth.")]
Loss = Annotated[Texts, option("AMOUNT", "What it loses, if the outcome is bad.")]
Contact = Annotated[Texts, option("AMOUNT", "Paid for every treated row.")]
Incentive = Annotated[Texts, option("AMOUNT", "Paid on a treated row's outcome.")]
Want = Annotated[Text, option("WORD", "Count outcomes and not money: 'more' or 'fewer'.")]
Threshold = Annotated[Texts, option("AMOUNT", "With --want, the least effect worth treating for.")]
B11 = Annotated[Texts, option("AMOUNT", "Benefit of outcome 1, treated.")]
B10 = Annotated[Texts, option("AMOUNT", "Benefit of outcome 1, not treated.")]
B01 = Annotated[Texts, option("AMOUNT", "Benefit of outcome 0, treated.")]
B00 = Annotated[Texts, option("AMOUNT", "Benefit of outcome 0, not treated.")]
C11 = Annotated[Texts, option("AMOUNT", "Cost of outcome 1, treated.")]
C10 = Annotated[Texts, option("AMOUNT", "Cost of outcome 1, not treated.")]
C01 = Annotated[Texts, option("AMOUNT", "Cost of outcome 0, treated.")]
C00 = Annotated[Texts, option("AMOUNT", "Cost of outcome 0, not treated.")]

Separator = Annotated[Text, option("CHAR", "Between fields, such as ';' or tab. Default: found.")]
Decimal = Annotated[Text, option("CHAR", "The decimal mark, '.' or ','. Default: found.")]
Encoding = Annotated[Text, option("NAME", "Such as cp1252. Default: UTF-8 or UTF-16.")]
SkipRows = Annotated[int, option("COUNT", "Rows to pass over before looking for the header.")]
Sheet = Annotated[Text, option("NAME", "The workbook's sheet. Default: found.")]
