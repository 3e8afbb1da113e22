"""How a message names an argument or a call: as the reader would type it.

Messages are written once. Python is the default; the R package and the command line each put
their own `Spelling` in force with `spelt_as`.
"""

from contextvars import ContextVar, Token


class Spelling:
    """Python's."""

    def argument(self, name: str, *value: object) -> str:
        return f"{name}={self.literal(value[0]) if value else ''}"

    def literal(self, value: object) -> str:
        is_numpy_scalar = getattr(value, "ndim", None) == 0
        return repr(value.item() if is_numpy_scalar and hasattr(value, "item") else value)

    def row(self, label: object) -> str:
        return self.literal(label)

    def call(self, name: str, arguments: str) -> str:
        return f"{name}({arguments})"

    def kind_of(self, value: object) -> str:
        return type(value).__name__


_PYTHON = Spelling()
_in_force = ContextVar("spelling", default=_PYTHON)


def spelt_as(spelling: Spelling) -> Token[Spelling]:
    """For a ``with`` statement, which puts the earlier spelling back."""
    return _in_force.set(spelling)


def argument(name: str, *value: object) -> str:
    """An argument, with its value if one is given.

    >>> argument("treated"), argument("missing", [-999])
    ('treated=', 'missing=[-999]')
    """
    return _in_force.get().argument(name, *value)


def literal(value: object) -> str:
    """A value, such as ``True``, ``None`` or a list."""
    return _in_force.get().literal(value)


def row(label: object) -> str:
    """A row, by its label in the frame's index."""
    return _in_force.get().row(label)


def call(name: str, /, *positional: str, **named: object) -> str:
    """A call of a public name. ``positional`` are the names of the reader's variables.

    >>> call("CostBenefit.campaign", value=100), call("cross_predict", "learner", "study")
    ('CostBenefit.campaign(value=100)', 'cross_predict(learner, study)')
    """
    parts = [*positional, *(argument(key, value) for key, value in named.items())]
    return _in_force.get().call(name, ", ".join(parts))


def kind_of(value: object) -> str:
    """What a wrong value is, for "found ..."."""
    return _in_force.get().kind_of(value)
