"""Turning the text of options into lists of names, values by arm and learners."""

import csv
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from causaldecide import learners
from causaldecide.core.errors import InputError, listing

if TYPE_CHECKING:
    from causaldecide.core.types import Label

# A number, or the name of a column.
Amount = float | str


def split_names(*texts: str | None) -> list[str]:
    """``a, b,"c, d"`` is three names."""
    lists = csv.reader(
        (" ".join(text.splitlines()) for text in texts if text), skipinitialspace=True
    )
    return [name.strip() for names in lists for name in names if name.strip()]


def number_or_name(text: str) -> Amount:
    try:
        return int(text) if text.isdecimal() else float(text)
    except ValueError:
        return text


class ByArm:
    """An option that may be repeated: ``ARM=VALUE`` is for one arm, and a bare value is general.

    >>> ByArm("contact", ["0.1", "Call=fee"]).per_arm(["Mail", "call"])
    [0.1, 'fee']
    """

    def __init__(self, name: str, texts: Sequence[str] | None) -> None:
        self.option = f"--{name}"
        self.general: Amount | None = None
        self.arms: dict[str, Amount] = {}
        for text in texts or ():
            arm, sign, value = text.rpartition("=")
            if sign:
                self.arms[arm.strip()] = number_or_name(value.strip())
            else:
                self.general = number_or_name(text)

    @property
    def columns(self) -> list[str]:
        return [value for value in (self.general, *self.arms.values()) if isinstance(value, str)]

    def per_arm(self, labels: Sequence[Label]) -> list[Amount | None]:
        """Each arm's value, or else the general one, or else None."""
        from causaldecide.data.coding import by_arm

        named = by_arm(self.arms, labels, self.option, complete=False)
        return [self.general if value is None else value for value in named]

    def as_argument(self, labels: Sequence[Label]) -> Amount | dict[Label, Amount] | None:
        """One value for all arms, or a dict for those that have one."""
        if not self.arms:
            return self.general
        pairs = zip(labels, self.per_arm(labels), strict=True)
        return {arm: value for arm, value in pairs if value is not None}


def read_capacity(texts: Sequence[str] | None) -> Any:
    """A bare count is for all arms together."""
    counts = ByArm("capacity", texts)
    return given(total=counts.general) | counts.arms if counts.arms else counts.general


def read_propensity(texts: Sequence[str] | None) -> Amount | dict[str, Amount] | None:
    chances = ByArm("propensity", texts)
    if chances.arms and chances.general is not None:
        raise InputError("Give --propensity once for the study, or as ARM=VALUE for each arm.")
    return chances.arms or chances.general


def read_words(words: Mapping[str, Any]) -> dict[str, Any]:
    """``--row-name`` may give the singular and the plural."""
    forms = split_names(words.get("row_name"))
    return dict(words) | ({"row_name": tuple(forms)} if len(forms) == 2 else {})


def given(**values: object) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def make_learner(name: str) -> learners.Learner:
    """Any learner that `causaldecide.learners` exports. Only that one is imported."""

    def key(text: str) -> str:
        return re.sub(r"[\W_]", "", text).casefold().removesuffix("learner")

    known = {key(n): n for n in learners.__all__ if n[0].isupper() and key(n)}  # type: ignore[attr-defined]
    kind = getattr(learners, known[key(name)]) if key(name) in known else None
    if not (isinstance(kind, type) and issubclass(kind, learners.Learner)):
        raise InputError(
            f"There is no learner {name!r}. Choose from {listing(known.values(), 40)}."
        )
    return kind()
