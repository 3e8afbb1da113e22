"""Messages name Python's arguments; on the command line the reader needs the option."""

import inspect
import shlex
from collections.abc import Mapping
from typing import Any

from causaldecide.cli.app import COMMANDS
from causaldecide.core.spelling import Spelling

_OPTIONS = {name for command in COMMANDS for name in inspect.signature(command).parameters}
_RENAMED = {"random_state": "seed"}


class AsOptions(Spelling):
    """An argument or a call that the command line lacks keeps Python's spelling.

    >>> AsOptions().argument("missing", [-999, "not known"])
    "--missing '-999,not known'"
    """

    def argument(self, name: str, *value: Any) -> str:
        own = _RENAMED.get(name, name)
        if own not in _OPTIONS:
            return super().argument(name, *value)
        option = f"--{own.replace('_', '-')}"
        if not value or value[0] is True:
            return option
        given = value[0]
        if given is None or given is False:
            return f"no {option}"
        if isinstance(given, Mapping):
            return " ".join(self.argument(name, f"{arm}={each}") for arm, each in given.items())
        if isinstance(given, list | tuple):
            given = ",".join(f'"{each}"' if "," in str(each) else str(each) for each in given)
        return f"{option} {shlex.quote(str(given))}"

    def call(self, name: str, arguments: str) -> str:
        if name.startswith("CostBenefit") and arguments.startswith("--"):
            return arguments.replace(", --", " --")
        return super().call(name, arguments)
