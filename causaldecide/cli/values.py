"""Turning the text of options into lists of names, values by arm and learners."""

import csv
import re
from collections.abc import Sequence
from typing import Any

from causaldecide import learners
from causaldecide.core.errors import InputError, listing


def split_names(text: str | None) -> list[str]:
    """``a, b,"c, d"`` is three names."""
    names = next(csv.reader([" ".join((text or "").splitlines())], skipinitialspace=True), [])
    return [name.strip() for name in names if name.strip()]


def number_or_name(text: str) -> Any:
    try:
        return int(text) if text.isdecimal() else float(text)
    except ValueError:
        return text


class ByArm:
    """An option that may be repeated: ``ARM=VALUE`` is for one arm, and a bare value is general.

    >>> ByArm("contact", ["0.1", "Call=fee"]).each(["Mail", "call"])
    [0.1, 'fee']
    """

    def __init__(self, name: str, texts: Sequence[str] | None) -> None:
        self.option, self.general = f"--{name}", None
        self.arms: dict[str, Any] = {}
        for text in texts or ():
            arm, sign, value = text.rpartition("=")
            if sign:
                self.arms[arm.strip()] = number_or_name(value.strip())
            else:
                self.general = number_or_name(text)

    def __bool__(self) -> bool:
        return self.general is not None or bool(self.arms)

    @property
    def columns(self) -> list[str]:
        return [value for value in (self.general, *self.arms.values()) if isinstance(value, str)]

    def each(self, labels: Sequence[Any]) -> list[Any]:
        """Each arm's own value, or else the general one, or else None."""
        from causaldecide.data.coding import by_arm

        found = by_arm(self.arms, labels, self.option, complete=False)
        return [self.general if own is None else own for own in found]

    def as_argument(self, labels: Sequence[Any]) -> Any:
        """One value for all arms, or a dict for those that have one."""
        if not self.arms:
            return self.general
        pairs = zip(labels, self.each(labels), strict=True)
        return {arm: own for arm, own in pairs if own is not None}


def read_capacity(texts: Sequence[str] | None) -> Any:
    """A bare count is for all arms together."""
    own = ByArm("capacity", texts)
    if not own.arms:
        return own.general
    return own.arms | ({} if own.general is None else {"total": own.general})


def read_propensity(texts: Sequence[str] | None) -> Any:
    own = ByArm("propensity", texts)
    if own.arms and own.general is not None:
        raise InputError("Give --propensity once for the study, or as ARM=VALUE for each arm.")
    return own.arms or own.general


def read_words(row_name: str | None, outcome_name: str | None, currency: str | None) -> Any:
    """The arguments that name things, where they are given."""
    names = split_names(row_name)
    rows = tuple(names) if len(names) == 2 else row_name
    return given(row_name=rows, outcome_name=outcome_name, currency=currency)


def given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def make_learner(name: str) -> Any:
    """Any learner that `causaldecide.learners` exports. Only that one is imported."""

    def key(text: str) -> str:
        return re.sub(r"[\W_]", "", text).casefold().removesuffix("learner")

    known = {key(own): own for own in learners.__all__ if own[0].isupper() and key(own)}  # type: ignore[attr-defined]
    kind = getattr(learners, known[key(name)]) if key(name) in known else None
    if not (isinstance(kind, type) and issubclass(kind, learners.Learner)):
        raise InputError(
            f"There is no learner {name!r}. Choose from {listing(known.values(), 40)}."
        )
    try:
        return kind()
    except TypeError as error:
        raise InputError(f"{kind.__name__} needs arguments, so use it from Python.") from error
