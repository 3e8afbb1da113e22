"""Figures, headings and short phrases in the reader's own words."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from causaldecide.core.words import ENDS, Words, capital, listed

# In standard deviations. Between Cohen's "small" (0.2) and "medium" (0.5).
_TELLING_DIFFERENCE = 0.3


def rounded(
    interval: Mapping[str, float], times: float = 1, words: Words | None = None
) -> tuple[str, str]:
    """A figure and its interval, with no digits finer than the interval warrants.

    With ``words`` they are in the currency.
    """
    ends = [times * interval[end] for end in ENDS]
    size = (ends[2] - ends[1]) / 2 or abs(ends[0])
    middle, low, high = (about(end, words or Words(), size) for end in ends)
    return middle, f"{low} to {high}"


def about(value: float, words: Words, size: float | None = None) -> str:
    """A figure of profit, down to the second significant digit of ``size``, or of itself."""
    size = abs(value) if size is None else size
    digits = min(1 - int(np.floor(np.log10(size))), 8) if size > 0 else 0
    written = words.amount(round(value, digits), words.decimals(digits))
    return "\N{MINUS SIGN}" + written[1:] if written.startswith("-") else written


def in_full(interval: Mapping[str, float], times: float = 1, words: Words | None = None) -> str:
    return "{} ({})".format(*rounded(interval, times, words))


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


def trait_names(profile: pd.DataFrame) -> list[str]:
    """For each row of `Analysis.profile`."""
    traits = zip(profile["covariate"], profile["level"], strict=True)
    return [str(name) if pd.isna(level) else f"{name} = {level}" for name, level in traits]


def whom(profile: pd.DataFrame, who: str) -> str:
    """One sentence on what sets the treated apart, or none if nothing does."""
    telling = profile[profile["difference"].abs() >= _TELLING_DIFFERENCE]
    telling, traits = telling.drop_duplicates("covariate").head(3), []
    for name, trait in zip(trait_names(telling), telling.to_dict("records"), strict=True):
        higher = trait["difference"] > 0
        if pd.isna(trait["level"]):
            traits.append(f"have a {'higher' if higher else 'lower'} “{name}”")
        else:
            traits.append(f"{'more' if higher else 'less'} often have “{name}”")
    return f"Compared with the rest, {who} {listed(traits)}." if traits else ""
