"""Text that a spreadsheet would run as a formula, and the apostrophe that guards it in CSV."""

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from causaldecide.data.notation import TEXT

# A sign followed only by what a number or a telephone number holds refers to nothing.
_FORMULA = r"[\s\pZ]*(?:=|[-+@][\s\S]*[^\d\s\pZ.,'()/%$€£¥₹-])"
_EXPONENT = r"\s*[-+][\d.,]+[eE][-+]?\d+\s*$"


def _is_formula(text: pa.Array, prefix: str) -> pa.Array:
    risky = compute.match_substring_regex(text, f"^{prefix}{_FORMULA}").fill_null(False)
    number = compute.match_substring_regex(text, f"^{prefix}{_EXPONENT}")
    return compute.and_not_kleene(risky, number)


def needs_guard(text: pa.Array) -> pa.Array:
    """A formula that has apostrophes already needs one more, so that `unguarded` is exact."""
    return _is_formula(text, "'*")


def unguarded(values: pd.Series) -> pd.Series:
    """A column of our own CSV as it was before it was written. Any other is returned as it is.

    >>> list(unguarded(pd.Series(["'-Nk12z", "'t Hart"])))
    ['-Nk12z', "'t Hart"]
    """
    if values.dtype.kind not in "OU":
        return values
    text = values.astype(TEXT)
    guarded, bare = (np.asarray(_is_formula(pa.array(text), prefix)) for prefix in ("'+", ""))
    # A bare formula shows that the apostrophes are the user's.
    return text.mask(guarded, text.str[1:]) if guarded.any() and not bare.any() else values
