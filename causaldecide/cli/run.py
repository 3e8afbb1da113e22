"""Running a command so that every mistake or warning is one line."""

import os
import re
import sys
import warnings
from collections.abc import Sequence
from typing import Any, NoReturn

import typer

from causaldecide.cli.commands import app
from causaldecide.core.errors import InputError

# A quotation is matched too, so that the user's own text inside one is passed over.
_ARGUMENT = re.compile(
    r"""(?<!\w)'[^']*'|"[^"]*"|\b(treated|control|positive|cluster|weights|propensity|missing"""
    r"""|unit|revenue|cautious)=(?:True|\[(.*?)\]|(?=(['\d])))?"""
)


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Exit with 0 on success, 1 on bad input or a failure, 2 on bad usage and 130 on Ctrl-C."""
    given = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: _say("Warning", message)
        try:
            code = app(given, prog_name="causaldecide", standalone_mode=False)
        except (KeyboardInterrupt, typer.Abort):
            code = 130
        except Exception as error:
            if os.environ.get("CAUSALDECIDE_DEBUG"):
                raise
            _say("Error", _explain(error))
            code = getattr(error, "exit_code", 1)
    sys.exit(code or 0)


def _explain(error: Exception) -> str:
    # Typer's usage errors have no public class that all of its versions share.
    if hasattr(error, "format_message"):
        return f"{error.format_message()} (See --help.)"
    if isinstance(error, InputError | OSError | ImportError):
        return str(error)
    return f"{type(error).__name__}: {error} (Set CAUSALDECIDE_DEBUG=1 for the traceback.)"


def _say(word: str, message: Any) -> None:
    line = "".join(c if c.isprintable() else " " for c in _ARGUMENT.sub(_as_option, str(message)))
    print(f"{word}: {line}", file=sys.stderr)


def _as_option(found: re.Match[str]) -> str:
    """Messages name Python's arguments; here the user needs the option."""
    if not found[1]:
        return found[0]
    return f"--{found[1]} {found[2] or ''}" if found[2] or found[3] else f"--{found[1]}"
