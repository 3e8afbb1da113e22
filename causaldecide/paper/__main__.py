"""``python -m causaldecide.paper``: the paper's tables and figures, in one command."""

from pathlib import Path
from typing import Annotated

import typer

from causaldecide.core.errors import InputError
from causaldecide.paper.experiment import reproduce


def main(
    out: Annotated[Path, typer.Option(help="The folder for tables and figures.")] = Path("paper"),
    hillstrom: Annotated[Path | None, typer.Option(help="Hillstrom's file.")] = None,
    criteo: Annotated[Path | None, typer.Option(help="Criteo's uplift file.")] = None,
    rows: Annotated[int | None, typer.Option(help="Rows, in place of the paper's sizes.")] = None,
    random_state: int = 0,
) -> None:
    """Reproduce Tables 1 to 4 and Figures 1 to 5 of Olaya and others (2021)."""
    try:
        out.mkdir(parents=True, exist_ok=True)
        reproduction = reproduce(
            hillstrom=hillstrom, criteo=criteo, rows=rows, random_state=random_state
        )
    except (InputError, OSError) as error:
        raise SystemExit(f"Error: {error}") from None
    print(f"{reproduction}\n\nTables and figures are in {reproduction.write(out)}")


if __name__ == "__main__":
    typer.run(main)
