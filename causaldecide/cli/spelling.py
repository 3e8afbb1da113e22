"""Messages name Python's arguments; on the command line the reader needs the option."""

import inspect
import shlex
from collections.abc import Mapping

from causaldecide import learners
from causaldecide.cli.app import COMMANDS
from causaldecide.core.spelling import Spelling

_OPTIONS = {name for command in COMMANDS for name in inspect.signature(command).parameters}
# The audit points to it where a cost is paid on take-up.
_OPTIONS.add("received")
_COMMANDS = [command.__name__ for command in COMMANDS]
# These split their value at commas, so a name that has one is quoted.
_LISTS = {"covariates", "strata", "categorical", "adjust_for", "accept", "keep"}
_RENAMED = {"random_state": "seed"}


class AsOptions(Spelling):
    """An argument or a call that the command line lacks keeps Python's spelling.

    >>> AsOptions().argument("missing", [-999, "not known"])
    "--missing '-999,not known'"
    """

    def argument(self, name: str, *value: object) -> str:
        if name == "costs" and not value:
            return "costs, such as --value and --contact"
        parameter = _RENAMED.get(name, name)
        if parameter not in _OPTIONS:
            return super().argument(name, *value)
        option = f"--{parameter.replace('_', '-')}"
        if not value or value[0] is True:
            return option
        given = [value[0]] if name in _LISTS and isinstance(value[0], str) else value[0]
        if given is None or given is False:
            return f"no {option}"
        if isinstance(given, Mapping):
            return " ".join(self.argument(name, f"{arm}={entry}") for arm, entry in given.items())
        if isinstance(given, list | tuple):
            given = ",".join(f'"{part}"' if "," in str(part) else str(part) for part in given)
        return f"{option} {shlex.quote(str(given))}"

    def call(self, name: str, arguments: str) -> str:
        """A call comes down to its options."""
        if name in learners.__all__ and name[0].isupper() and not arguments:  # type: ignore[attr-defined]
            return f"--learner {name}"
        _, dashes, options = arguments.partition("--")
        if not dashes or name.partition(".")[0] not in (*_COMMANDS, "CostBenefit", "Study"):
            return super().call(name, arguments)
        return f"{name} " * (name in _COMMANDS) + dashes + options.replace(", --", " --")
