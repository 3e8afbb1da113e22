"""Rows sorted into 256 cells: a covariate's quantiles, or a 16 by 16 grid of a pair's.

A view names the columns: two of them, or one and `ALONE`.
"""

from typing import Any

import numpy as np

from causaldecide.arrays import Floats, Ints, group_sums

SIDE = 16
CELLS = SIDE * SIDE
ALONE = -1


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


def alone(columns: Ints) -> Ints:
    return np.column_stack([columns, np.full(len(columns), ALONE)])


def locate(ranks: Any, views: Ints) -> Any:
    """Each row's cell, with axes (view, row)."""
    found, pairs = ranks[views[:, 0]], views[:, 1] != ALONE
    found[pairs] = found[pairs] // SIDE * SIDE + ranks[views[pairs, 1]] // SIDE
    return found


def sums_by_cell(ranks: Any, views: Ints, *values: Floats) -> Floats:
    """Axes (value, view, cell)."""
    found = np.empty((len(values), len(views), CELLS))
    for v in range(len(views)):
        cell = locate(ranks, views[v : v + 1])[0].astype(np.intp)
        found[:, v] = [group_sums(cell, own, CELLS) for own in values]
    return found
