"""The package's error and warning, and the checks of simple arguments."""

import math
import os
import sys
import warnings
from collections.abc import Collection, Hashable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Integral, Real

from causaldecide.core.spelling import literal

_PACKAGE = os.path.dirname(os.path.dirname(__file__))
_quiet = ContextVar("quiet", default=False)


class InputError(ValueError):
    """The data or an argument breaks a rule. The message names the cause and the fix.

    Attributes
    ----------
    column, argument
        The column and the argument that the error is about, where there is one.
    """

    def __init__(
        self, message: str, *, column: Hashable = None, argument: str | None = None
    ) -> None:
        super().__init__(message)
        self.column, self.argument = column, argument


class TooFewRowsError(InputError):
    """There are too few rows or clusters to cross-fit a model."""


class StatisticalWarning(UserWarning):
    """The result stands, but something in the data weakens it."""


@contextmanager
def quietly(quiet: bool = True) -> Iterator[None]:
    """Hold back this thread's statistical warnings. ``catch_warnings`` would act on all threads."""
    token = _quiet.set(quiet or _quiet.get())
    try:
        yield
    finally:
        _quiet.reset(token)


def warn(message: str, category: type[Warning] = StatisticalWarning) -> None:
    """Warn, pointing at the user's own line."""
    if category is StatisticalWarning and _quiet.get():
        return
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def listing(values: Iterable[object], most: int = 8) -> str:
    """Quote the first few values for a message."""
    items = list(values)
    shown = ", ".join(repr(v.item() if hasattr(v, "item") else v) for v in items[:most])
    return shown + (f" and {len(items) - most:,} more" if len(items) > most else "")


def check_choice(name: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InputError(
            f"{name} must be one of {listing(choices, 30)}; found {literal(value)}.", argument=name
        )
    return value


def check_number(name: str, value: object, low: float = -math.inf, high: float = math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise InputError(f"{name} must be a finite number; found {literal(value)}.", argument=name)
    if not low <= float(value) <= high:
        rule = f"at least {low:,.10g}" if float(value) < low else f"at most {high:,.10g}"
        raise InputError(f"{name} must be {rule}; found {value}.", argument=name)
    return float(value)


def check_count(name: str, value: object, low: float = 0, high: float = math.inf) -> int:
    number = check_number(name, value, low, high)
    if not number.is_integer():
        raise InputError(f"{name} must be a whole number; found {value}.", argument=name)
    return int(value) if isinstance(value, Integral) else int(number)


def check_level(level: float) -> float:
    if not 0 < check_number("level", level) < 1:
        raise InputError(f"level must lie between 0 and 1, such as 0.95; found {level}.")
    return float(level)
