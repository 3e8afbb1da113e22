"""Limits that keep a wild value of a covariate, such as 1e9 among ages, from flattening a model."""

import numpy as np

from causaldecide.core.arrays import Floats

_WILD_GAP = 30
_MARGIN = 0.1
_SAMPLE = 5000


def fences(values: Floats) -> tuple[float, float]:
    """The least and the greatest value that a model should see. ``values`` has no NaN.

    Values are wild if they are at most a tenth of the rows, and lie 30 times further from the
    median than all the rest. The fences then stand just outside the rest, so that a tree can still
    split the wild ones off. Otherwise they stand so far out that only a wild new row meets them.

    >>> fences(np.r_[np.arange(21.0), 1e9]), fences(np.arange(21.0))
    ((-2.0, 22.0), (-290.0, 310.0))
    """
    sample = values[:: max(len(values) // _SAMPLE, 1)]
    middle = float(np.median(sample))
    distance = np.abs(values - middle)
    usual = np.sort(np.abs(sample[sample != middle] - middle))
    start = usual[-max(len(usual) // 10, 1) - 1] if len(usual) > 1 else 0.0
    if distance.max() / _WILD_GAP > start:
        outer = np.sort(distance[(distance >= start) & (distance > 0)])
        if len(gaps := np.flatnonzero(outer[1:] / _WILD_GAP > outer[:-1])):
            rest = values[distance <= outer[gaps[0]]]
            margin = _MARGIN * np.ptp(rest)
            return float(rest.min() - margin), float(rest.max() + margin)
    reach = _WILD_GAP * float(distance.max())
    return middle - reach, middle + reach


def spread(x: Floats) -> Floats:
    """Each column's standard deviation, in any unit: a power of two keeps the squares finite."""
    unit = np.ldexp(1.0, np.frexp(np.maximum(x.max(axis=0), -x.min(axis=0)))[1] - 1)
    return unit * (x / unit).std(axis=0)


def standardise(x: Floats) -> tuple[Floats, Floats, Floats]:
    """The columns with mean 0 and variance 1 (or all 0), then their means and spreads."""
    varying = np.ptp(x, axis=0) > 0
    center, scale = np.where(varying, x.mean(axis=0), x[0]), np.where(varying, spread(x), 1.0)
    return (x - center) / scale, center, scale
