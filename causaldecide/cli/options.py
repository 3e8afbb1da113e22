"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer


def option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, show_default=False)


def flag(name: str, text: str) -> Any:
    return typer.Option(name, help=text)


Text = str | None
File = Annotated[
    Path, typer.Argument(metavar="FILE", help="CSV, Parquet, a workbook, Stata, SPSS or SAS.")
]
Seed = Annotated[int, option("COUNT", "Seeds everything random. Default: 0.")]
Budget = Annotated[float | None, option("NUMBER", "The most expected spend, for FILE's rows.")]
Capacity = Annotated[int | None, option("COUNT", "The most rows, or units, to treat.")]

Value = Annotated[Text, option("AMOUNT", "What outcome 1 is worth.")]
Loss = Annotated[Text, option("AMOUNT", "What outcome 1 loses, if it is the bad event.")]
Contact = Annotated[Text, option("AMOUNT", "Paid for every treated row.")]
Incentive = Annotated[Text, option("AMOUNT", "Paid for a treated row with outcome 1.")]
B11 = Annotated[Text, option("AMOUNT", "Benefit of outcome 1, treated.")]
B10 = Annotated[Text, option("AMOUNT", "Benefit of outcome 1, not treated.")]
B01 = Annotated[Text, option("AMOUNT", "Benefit of outcome 0, treated.")]
B00 = Annotated[Text, option("AMOUNT", "Benefit of outcome 0, not treated.")]
C11 = Annotated[Text, option("AMOUNT", "Cost of outcome 1, treated.")]
C10 = Annotated[Text, option("AMOUNT", "Cost of outcome 1, not treated.")]
C01 = Annotated[Text, option("AMOUNT", "Cost of outcome 0, treated.")]
C00 = Annotated[Text, option("AMOUNT", "Cost of outcome 0, not treated.")]

Separator = Annotated[Text, option("CHAR", "Between fields, such as ';' or tab. Default: found.")]
Decimal = Annotated[Text, option("CHAR", "The decimal mark, '.' or ','. Default: found.")]
Encoding = Annotated[Text, option("NAME", "Such as cp1252. Default: UTF-8 or UTF-16.")]
SkipRows = Annotated[int, option("COUNT", "Rows to pass over before looking for the header.")]
Sheet = Annotated[Text, option("NAME", "The workbook's sheet. Default: found.")]
