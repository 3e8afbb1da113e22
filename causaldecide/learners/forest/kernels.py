"""Compiled loops over fitted trees."""

import numpy as np

from causaldecide.core.arrays import Bools, Floats, Ints
from causaldecide.core.compiling import compiled

# Rows go down each tree in blocks, a level at a time. Their steps do not wait for one another, and
# take no branch that the processor could guess wrongly.
_BLOCK = 128


@compiled
def find_leaves(
    x: Floats,
    roots: Ints,
    depths: Ints,
    column: Ints,
    threshold: Floats,
    left: Ints,
    missing_left: Bools,
    leaf: Ints,
) -> Ints:
    """The leaf in which each row ends, with axes (tree, row). See `Splits` for the arrays."""
    leaves = np.empty((len(roots), len(x)), dtype=np.uint32)
    for start in range(0, len(x), _BLOCK):
        rows = x[start : start + _BLOCK]
        has_missing = np.isnan(rows).any()
        for tree in range(len(roots)):
            nodes = leaves[tree, start : start + _BLOCK]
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
    return leaves


@compiled
def sum_leaves(leaves: Ints, values: Floats) -> Floats:
    """Each row's sum over the trees of its leaves' ``values``, with axes (row, value)."""
    sums = np.zeros((leaves.shape[1], values.shape[1]))
    for tree in range(len(leaves)):
        for i in range(leaves.shape[1]):
            leaf = leaves[tree, i]
            for j in range(values.shape[1]):
                sums[i, j] += values[leaf, j]
    return sums


@compiled
def spread_of_groups(
    leaves: Ints, moments: Floats, coefficients: Floats, inverse: Floats, group: int
) -> Floats:
    """For each row and coefficient, sums over the groups of trees that have no empty leaf: of the
    squared mean influence, of the mean squared influence, and of 1."""
    n, size = coefficients.shape
    sums = np.zeros((3, n, size))
    score, total, squares = np.empty(size), np.empty(size), np.empty(size)
    for first in range(0, len(leaves) - group + 1, group):
        for i in range(n):
            total[:], squares[:], whole = 0, 0, True
            for tree in range(first, first + group):
                leaf = leaves[tree, i]
                whole &= leaf > 0
                for j in range(size):
                    score[j] = moments[leaf, j, size]
                    for k in range(size):
                        score[j] -= moments[leaf, j, k] * coefficients[i, k]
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
