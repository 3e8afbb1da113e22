"""The compiled loop behind `Basis`. Importing numba is slow, so import this late."""

import math

import numpy as np

from causaldecide.core.arrays import Floats
from causaldecide.core.compiling import compiled

# Of sin(t) / t in t**2, highest power first. Up to a quarter turn they are exact to 1e-13.
_SINE_SERIES = tuple((-1) ** k / math.factorial(2 * k + 1) for k in reversed(range(9)))


@compiled
def fill_bends(
    values: Floats, line: Floats, knots: Floats, quantiles: Floats, lines: Floats, bends: Floats
) -> None:
    """Fill ``bends``, with axes (bend, row), for one covariate's ``values``.

    NumPy's `interp` and `cos` take a row at a time. These loops take several, five times as fast.
    """
    first = np.full(len(values), quantiles[0])
    for k in range(len(knots) - 1):
        low, high = knots[k], knots[k + 1]
        slope = (quantiles[k + 1] - quantiles[k]) / (high - low)
        for i in range(len(values)):
            first[i] += slope * (min(max(values[i], low), high) - low)
    for i in range(len(values)):
        angle, series = np.pi * (0.5 - first[i]), 0.0
        for coefficient in _SINE_SERIES:
            series = series * angle * angle + coefficient
        first[i] = angle * series
    before, current = np.ones(len(values)), first.copy()
    for k in range(len(bends)):
        bend, level, slope = bends[k], lines[k, 0], lines[k, 1]
        for i in range(len(values)):
            bend[i] = current[i] - level - slope * line[i]
            before[i], current[i] = current[i], 2 * first[i] * current[i] - before[i]
