"""Compiled loops over fitted trees."""

from typing import Any

import numpy as np

from causaldecide.core.compiling import compiled

# Rows go down each tree in blocks, a level at a time. Their steps do not wait for one another, and
# take no branch that the processor could guess wrongly.
_BLOCK = 128


@compiled
def find_leaves(
    x: Any,
    roots: Any,
    depths: Any,
    column: Any,
    threshold: Any,
    left: Any,
    missing_left: Any,
    leaf: Any,
) -> Any:
    """The leaf in which each row ends, with axes (tree, row). See `Splits` for the arrays."""
    found = np.empty((len(roots), len(x)), dtype=np.uint32)
    for start in range(0, len(x), _BLOCK):
        rows = x[start : start + _BLOCK]
        has_missing = np.isnan(rows).any()
        for tree in range(len(roots)):
            nodes = found[tree, start : start + _BLOCK]
            nodes[:] = roots[tree]
            for _ in range(depths[tree]):
                if has_missing:
                    for i in range(len(rows)):
                        node = nodes[i]
                        value = rows[i, column[node]]
                        stays = missing_left[node] if np.isnan(value) else value <= threshold[node]
                        nodes[i] = left[node] + np.uint32(not stays)
                else:
                    for i in range(len(rows)):
                        node = nodes[i]
                        stays = rows[i, column[node]] <= threshold[node]
                        nodes[i] = left[node] + np.uint32(not stays)
            for i in range(len(rows)):
                nodes[i] = leaf[nodes[i]]
    return found


@compiled
def sum_leaves(leaves: Any, values: Any) -> Any:
    """Each row's sum over the trees of its leaves' ``values``, with axes (row, value)."""
    sums = np.zeros((leaves.shape[1], values.shape[1]))
    for tree in range(len(leaves)):
        for i in range(leaves.shape[1]):
            own = leaves[tree, i]
            for j in range(values.shape[1]):
                sums[i, j] += values[own, j]
    return sums


@compiled
def spread_of_groups(leaves: Any, moments: Any, coefficients: Any, inverse: Any, group: int) -> Any:
    """For each row and coefficient, sums over the groups of trees that have no empty leaf: of the
    squared mean influence, of the mean squared influence, and of 1."""
    n, size = coefficients.shape
    sums = np.zeros((3, n, size))
    score, total, squares = np.empty(size), np.empty(size), np.empty(size)
    for first in range(0, len(leaves) - group + 1, group):
        for i in range(n):
            total[:], squares[:], whole = 0, 0, True
            for tree in range(first, first + group):
                own = leaves[tree, i]
                whole &= own > 0
                for j in range(size):
                    score[j] = moments[own, j, size]
                    for k in range(size):
                        score[j] -= moments[own, j, k] * coefficients[i, k]
                for j in range(size):
                    influence = 0.0
                    for k in range(size):
                        influence += inverse[i, j, k] * score[k]
                    total[j] += influence
                    squares[j] += influence**2
            if whole:
                for j in range(size):
                    sums[0, i, j] += (total[j] / group) ** 2
                    sums[1, i, j] += squares[j] / group
                    sums[2, i, j] += 1
    return sums
