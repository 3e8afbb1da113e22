"""Rows sorted into cells: 256 quantiles of one covariate, 16 by 16 of two, or 4 by 4 by 4 of three.

A view names the columns, and is filled up to three with `NONE`.
"""

from itertools import combinations
from typing import Any

import numpy as np

from causaldecide.core.arrays import Floats, Ints, group_sums

SIDE = 16
CELLS = SIDE * SIDE
NONE = -1
# Where each of three covariates is cut.
COARSE_CUTS = np.array([0.3, 0.5, 0.7])
_COARSE = np.searchsorted(COARSE_CUTS, (np.arange(CELLS) + 0.5) / CELLS).astype(np.uint8)


def learn_quantiles(x: Floats) -> Floats:
    """The middle of each cell, with axes (column, cell)."""
    sample = np.sort(x[:: max(len(x) // 50_000, 1)], axis=0)
    return sample[(2 * np.arange(CELLS) + 1) * len(sample) // (2 * CELLS)].T.copy()


def rank(quantiles: Floats, x: Floats) -> Any:
    """Each value's cell, with axes (column, row). Tied values take the middle of their cells."""
    ranks = np.empty(x.shape[::-1], dtype=np.uint8)
    for j, own in enumerate(quantiles):
        values, first, counts = np.unique(own, return_index=True, return_counts=True)
        ranks[j] = (first + counts // 2)[np.searchsorted((values[1:] + values[:-1]) / 2, x[:, j])]
    return ranks


def views_of(columns: Ints, size: int) -> Ints:
    """Every set of this many columns."""
    views = [[*chosen, NONE, NONE][:3] for chosen in combinations(columns, size)]
    return np.array(views, dtype=np.int64).reshape(-1, 3)


def locate(ranks: Any, views: Ints) -> Any:
    """Each row's cell, with axes (view, row)."""
    found, sizes = ranks[views[:, 0]], (views != NONE).sum(axis=1)
    pairs, triples = sizes == 2, sizes == 3
    first, second, third = _COARSE[ranks[views[triples].T]]
    found[triples] = 16 * first + 4 * second + third
    found[pairs] = found[pairs] // SIDE * SIDE + ranks[views[pairs, 1]] // SIDE
    return found


def sums_by_cell(ranks: Any, views: Ints, *values: Floats) -> Floats:
    """Axes (value, view, cell)."""
    found = np.empty((len(values), len(views), CELLS))
    for v in range(len(views)):
        cell = locate(ranks, views[v : v + 1])[0].astype(np.intp)
        found[:, v] = [group_sums(cell, own, CELLS) for own in values]
    return found
