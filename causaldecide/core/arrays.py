"""Array type names, and the few numeric helpers that several layers share."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtri

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]


def z_value(level: float) -> float:
    """The normal quantile of a two-sided interval."""
    return float(ndtri(0.5 + level / 2))


def batches(n: int, size: int) -> Iterator[slice]:
    """Cover ``n`` rows with slices of at most ``size``."""
    return (slice(start, min(start + size, n)) for start in range(0, n, size))


def take_rows[Scalar: np.generic](
    by_arm: NDArray[Scalar], rows: Ints | Bools | slice
) -> NDArray[Scalar]:
    """``by_arm[:, rows]``, which NumPy would be slow to make and would lay out row by row."""
    if isinstance(rows, slice):
        return by_arm[:, rows]
    return by_arm.take(np.flatnonzero(rows) if rows.dtype == bool else rows, axis=1)


def effective_size(weights: Floats, people: Floats | float = 1.0) -> float:
    """Kish's count of equally weighted rows that carry the same information.

    A row's weight is shared among its ``people``.
    """
    return float(weights.sum() ** 2 / (weights @ (weights / people)))


def group_sums(groups: Ints, values: np.ndarray | pd.Series | None, count: int = 0) -> Floats:
    """Sum ``values`` within groups numbered from 0."""
    return np.asarray(np.bincount(groups, values, count), dtype=np.float64)


def group_shares(groups: Ints, weights: Floats, count: int = 0) -> Floats:
    """Each group's share of the total weight."""
    return group_sums(groups, weights, count) / weights.sum()
