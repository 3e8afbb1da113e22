"""The compiled loops that prediction needs. Importing numba is slow, so import this late."""

import numpy as np

from causaldecide.core.arrays import Floats, Ints
from causaldecide.core.compiling import compiled
from causaldecide.learners.anchor.state import Located, Reals

# Rows at a time, so that their factors stay in the processor's cache.
_BLOCK = 64


@compiled
def locate(x: Floats, first: Ints, width: Ints, start: Ints, upper: Floats) -> Located:
    """See `Bins.locate`. ``x`` has axes (encoded column, row)."""
    located = np.zeros((len(first), x.shape[1]), np.uint8)
    for j in range(len(first)):
        edges, row_bins = upper[start[j] : start[j + 1]], located[j]
        for level in range(1, width[j]):
            for i in range(len(row_bins)):
                if x[first[j] + level, i] > 0:
                    row_bins[i] = level
        if width[j] == 1:
            values = x[first[j]]
            # A binary search of all rows together, which takes no branch. The last edge is inf.
            step = 128
            while step:
                for i in range(len(row_bins) if step < len(edges) else 0):
                    edge = edges[min(row_bins[i] + step, len(edges)) - 1]
                    row_bins[i] += step * (values[i] > edge)
                step //= 2
            for i in range(len(row_bins)):
                if np.isnan(values[i]):
                    row_bins[i] = len(edges) - 1
    return located


@compiled
def add_terms(
    bins: Located,
    values: Reals,
    start: Ints,
    covariate: Ints,
    terms: Ints,
    betas: Reals,
    out: Floats,
) -> None:
    """Add each term to its line of ``out``, which has axes (line, row). See `Regression`."""
    factors = np.ones((len(covariate), _BLOCK))
    for low in range(0, bins.shape[1], _BLOCK):
        count = min(_BLOCK, bins.shape[1] - low)
        for f in range(1, len(covariate)):
            table, row_bins = values[start[f] :], bins[covariate[f], low : low + count]
            for i in range(count):
                factors[f, i] = table[row_bins[i]]
        for t in range(len(betas)):
            a, b, c = factors[terms[t, 1]], factors[terms[t, 2]], factors[terms[t, 3]]
            line, beta = out[terms[t, 0], low : low + count], np.float64(betas[t])
            for i in range(count):
                line[i] += beta * a[i] * b[i] * c[i]
