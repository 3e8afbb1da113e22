"""How results look in a notebook. Jinja2 loads on first use, and escapes all text."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from numbers import Integral, Real
from typing import TYPE_CHECKING

import pandas as pd

if TYPE_CHECKING:
    import jinja2

# A browser would end a line between the minus sign and the currency.
_LOSS = re.compile(r"(?<!\S)(\(?[-\N{MINUS SIGN}][^\w\s]+\d\S*)")


@dataclass(frozen=True)
class Alert:
    """A message set apart, after a ``word`` such as "Note"."""

    word: str
    message: str

    @property
    def serious(self) -> bool:
        return self.word in ("Warning", "Overruled")

    def __str__(self) -> str:
        return f"{self.word}: {self.message}"


def display(title: str, *blocks: str | Mapping[str, object] | pd.DataFrame | Alert | None) -> str:
    """An HTML fragment for ``_repr_html_``, whose styles reach nothing outside it.

    A string is a paragraph, a dict a list of named facts, and a data frame a table, with its index
    unless that only counts the rows. None is left out.

    Examples
    --------
    >>> "<dt>Outcome</dt><dd>a &lt; b</dd>" in display("A study", {"Outcome": "a < b"})
    True
    """
    template = environment(__package__).get_template("display.html")
    return str(template.render(title=title, blocks=blocks))


@cache
def environment(package: str) -> jinja2.Environment:
    """A Jinja2 environment with the ``templates`` of a package, and those beside this module."""
    import jinja2

    templates = jinja2.Environment(
        loader=jinja2.ChoiceLoader([*map(jinja2.PackageLoader, (package, __package__))]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"number": number, "around_losses": _LOSS.split}
    templates.tests["alert"] = lambda block: isinstance(block, Alert)
    templates.tests["labelled"] = _is_labelled
    return templates


def _is_labelled(index: pd.Index) -> bool:
    return index.name is not None or not pd.api.types.is_integer_dtype(index)


def number(value: object) -> object:
    """Counts in full, other numbers to four digits, a dash for a gap, and the rest as it is."""
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return "\N{EN DASH}"
    if isinstance(value, bool) or not isinstance(value, Real):
        return value
    whole = isinstance(value, Integral) or abs(float(value)) >= 1000
    return format(value, "z,.0f" if whole else "z.4g").replace("-", "\N{MINUS SIGN}")
