"""Figures, headings and short phrases in the reader's own words."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from causaldecide.core.words import Words, capital

ENDS = ("estimate", "conf_low", "conf_high")
_TELLING_DIFFERENCE = 0.3


def rounded(
    interval: Mapping[str, float], times: float = 1, words: Words | None = None
) -> tuple[str, str]:
    """A figure and its interval, with no digits finer than the interval warrants.

    With ``words`` they are in the currency.
    """
    ends = [times * interval[end] for end in ENDS]
    size = (ends[2] - ends[1]) / 2 or abs(ends[0])
    middle, low, high = (_to_digits_of(end, size, words or Words()) for end in ends)
    return middle, f"{low} to {high}"


def about(value: float, words: Words) -> str:
    """A figure of profit that has no interval, to two significant digits."""
    return _to_digits_of(value, abs(value), words)


def _to_digits_of(value: float, size: float, words: Words) -> str:
    digits = min(1 - int(np.floor(np.log10(size))), 8) if size > 0 else 0
    cents = digits == 1 and words.money and words.currency
    written = words.amount(round(value, digits), 2 if cents else max(digits, 0))
    return "\N{MINUS SIGN}" + written[1:] if written.startswith("-") else written


def in_full(interval: Mapping[str, float], times: float = 1, words: Words | None = None) -> str:
    return "{} ({})".format(*rounded(interval, times, words))


def listed(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def with_currency(label: str, words: Words) -> str:
    return f"{label} ({words.currency})" if words.money and words.currency else label


def profit_heading(words: Words) -> str:
    """Such as "Profit per customer ($)", or "Deaths prevented per 1,000 patients"."""
    return with_currency(capital(f"{words.measure} {words.per_rows}"), words)


def effect_heading(words: Words) -> str:
    """For effects multiplied by `effect_scale`."""
    return f"Effect on {words.outcome}" + ", in percentage points" * words.binary


def effect_scale(words: Words) -> int:
    return 100 if words.binary else 1


def trait_name(trait: Any) -> str:
    """A row of `Analysis.profile`."""
    return str(trait.covariate) if pd.isna(trait.level) else f"{trait.covariate} = {trait.level}"


def whom(profile: pd.DataFrame, who: str = "those treated") -> str:
    """One sentence on what sets the treated apart, or none if nothing does."""
    telling = profile[profile["difference"].abs() >= _TELLING_DIFFERENCE]
    traits = []
    for trait in telling.drop_duplicates("covariate").head(3).itertuples():
        less, more = ("lower", "higher") if pd.isna(trait.level) else ("less often", "more often")
        traits.append(f"“{trait_name(trait)}” {more if trait.difference > 0 else less}")
    return f"Compared with the rest, {who} have {listed(traits)}." if traits else ""
