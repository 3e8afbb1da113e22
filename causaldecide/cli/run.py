"""Running a command so that every mistake or warning is one line."""

import os
import signal
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NoReturn

import typer

from causaldecide.cli.app import app
from causaldecide.cli.spelling import AsOptions
from causaldecide.core.errors import InputError
from causaldecide.core.spelling import spelt_as


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Exit with 0 on success, 1 on bad input or a failure, 2 on bad usage and 130 on Ctrl-C."""
    given = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    with warnings.catch_warnings(), spelt_as(AsOptions()), _tidy_on_termination():
        warnings.showwarning = lambda message, *_, **__: _say("Warning", message)
        try:
            code = app(given, prog_name="causaldecide", standalone_mode=False)
        except KeyboardInterrupt, typer.Abort:
            code = 130
        except Exception as error:
            if os.environ.get("CAUSALDECIDE_DEBUG"):
                raise
            _say("Error", _explain(error))
            code = getattr(error, "exit_code", 1)
    sys.exit(code or 0)


@contextmanager
def _tidy_on_termination() -> Iterator[None]:
    """SIGTERM unwinds the stack as Ctrl-C does, so that unfinished files are removed."""
    previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


def _explain(error: Exception) -> str:
    if isinstance(error, typer.TyperException):
        return f"{error.format_message()} (See --help.)"
    if isinstance(error, InputError | OSError | ImportError):
        return str(error)
    return f"{type(error).__name__}: {error} (Set CAUSALDECIDE_DEBUG=1 for the traceback.)"


def _say(word: str, message: object) -> None:
    line = "".join(c if c.isprintable() else " " for c in str(message))
    print(f"{word}: {line}", file=sys.stderr)
