"""The compiled loops that prediction needs. Importing numba is slow, so import this late."""

from typing import Any

import numpy as np

from causaldecide.core.compiling import compiled

_BLOCK = 64


@compiled
def locate(x: Any, first: Any, width: Any, start: Any, upper: Any) -> Any:
    """See `Bins.locate`. ``x`` has axes (encoded column, row)."""
    found = np.zeros((len(first), x.shape[1]), np.uint8)
    for j in range(len(first)):
        edges, own = upper[start[j] : start[j + 1]], found[j]
        for level in range(1, width[j]):
            for i in range(len(own)):
                if x[first[j] + level, i] > 0:
                    own[i] = level
        if width[j] == 1:
            values = x[first[j]]
            for edge in edges:
                for i in range(len(own)):
                    own[i] += values[i] > edge
            for i in range(len(own)):
                if np.isnan(values[i]):
                    own[i] = len(edges) - 1
    return found


@compiled
def add_terms(
    bins: Any, values: Any, start: Any, covariate: Any, terms: Any, sizes: Any, sums: Any
) -> None:
    """Add each term to its line of ``sums``, which has axes (line, row). See `Regression`."""
    factors = np.ones((len(covariate), _BLOCK))
    for low in range(0, bins.shape[1], _BLOCK):
        count = min(_BLOCK, bins.shape[1] - low)
        for f in range(1, len(covariate)):
            table, own = values[start[f] :], bins[covariate[f], low : low + count]
            for i in range(count):
                factors[f, i] = table[own[i]]
        for t in range(len(sizes)):
            a, b, c = factors[terms[t, 1]], factors[terms[t, 2]], factors[terms[t, 3]]
            line, size = sums[terms[t, 0], low : low + count], np.float64(sizes[t])
            for i in range(count):
                line[i] += size * a[i] * b[i] * c[i]
