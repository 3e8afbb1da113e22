"""Keeping back a random share of a list, so that the campaign can be measured."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from causaldecide.core.arrays import Bools
from causaldecide.core.errors import InputError, check_number
from causaldecide.core.seeds import as_seed
from causaldecide.core.types import RandomState
from causaldecide.data.encoding import mix

_NUMBERS = ("boolean", "integer", "floating", "mixed-integer-float")


def check_holdout(holdout: float) -> float:
    if not 0 <= check_number("holdout", holdout) < 1:
        raise InputError(
            f"holdout is a share from 0 to below 1, such as 0.1; found {holdout}.",
            argument="holdout",
        )
    return float(holdout)


def fingerprint(frame: pd.DataFrame, start: int = 0) -> int:
    """A number that differs between files, but not with how a column is stored.

    The fingerprints of a file's parts, each with the number of its first row, add up to its own.
    """
    hashes = _hashes(frame.index.to_flat_index().to_series())
    for _, values in frame.items():
        hashes = mix(hashes, _hashes(values))
    return int(mix(hashes, np.arange(start, start + len(frame), dtype=np.uint64)).sum())


def _hashes(values: pd.Series) -> NDArray[np.uint64]:
    if pd.api.types.is_numeric_dtype(values) or pd.api.types.infer_dtype(values) in _NUMBERS:
        numbers = values.to_numpy(np.float64, na_value=np.nan)
        # Parsers differ in the last bit of a fraction. Whole numbers may be ids, and stay exact.
        with np.errstate(over="ignore"):
            rough = np.where(numbers == np.round(numbers), numbers, numbers.astype(np.float32))
        return pd.util.hash_array(np.nan_to_num(rough, nan=np.inf) + 0.0)
    return pd.util.hash_array(values.astype("string").to_numpy(object, na_value=""))


def hold_out(chosen: Bools, share: float, random_state: RandomState, file: int) -> Bools:
    """Which of the chosen to keep back. Each ``file``, a `fingerprint`, has draws of its own."""
    draws = np.random.default_rng([as_seed(random_state), file % 2**64])
    return chosen & (draws.random(len(chosen)) < share)
