"""Turning the text of options into costs, learners and lists of names."""

import csv
import inspect
import re
from typing import Any

import causaldecide as cd
from causaldecide import learners
from causaldecide.core.errors import InputError, listing


def split_names(text: str) -> list[str]:
    """``a, b,"c, d"`` is three names."""
    names = next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True), [])
    return [name.strip() for name in names if name.strip()]


def number_or_name(text: str | None) -> Any:
    try:
        return None if text is None else float(text)
    except ValueError:
        return text


def read_costs(**texts: str | None) -> "cd.CostBenefit":
    """From the entries of the table, or from one of the two everyday spellings."""
    given = {name: number_or_name(text) for name, text in texts.items() if text is not None}
    for spelling in (cd.CostBenefit, cd.CostBenefit.campaign, cd.CostBenefit.prevention):
        signature = inspect.signature(spelling)
        needed = {name for name, own in signature.parameters.items() if own.default is own.empty}
        if given and needed <= given.keys() <= signature.parameters.keys():
            return spelling(**given)
    found = " ".join(f"--{name}" for name in given) or "none"
    raise InputError(
        "Give the costs in one of three ways: --value with --contact and --incentive; --loss with "
        f"--contact; or --b11, --b10, --c11 and so on. Found {found}."
    )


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
