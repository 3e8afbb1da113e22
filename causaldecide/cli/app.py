"""The program and its commands."""

from typing import Annotated

import typer

import causaldecide as cd
from causaldecide.cli.commands.analyze import analyze
from causaldecide.cli.commands.decide import decide
from causaldecide.cli.commands.doctor import doctor
from causaldecide.cli.commands.measure import measure
from causaldecide.cli.commands.plan import plan
from causaldecide.cli.options import with_groups

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
COMMANDS = [with_groups(command) for command in (analyze, decide, measure, plan, doctor)]
for command in COMMANDS:
    app.command()(command)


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
