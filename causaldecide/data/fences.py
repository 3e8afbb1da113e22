"""Limits that keep a wild value of a covariate, such as 1e9 among ages, from flattening a model."""

import numpy as np

from causaldecide.core.arrays import Bools, Floats, batches
from causaldecide.data.pooling import pooled, pooled_range

# Even in a Cauchy sample, the furthest value is this much further than the next only once in 30.
_WILD_GAP = 30
# Enough rows to tell, quickly, that a long column has no wild values.
_SAMPLE = 5000
# Enough for `pooled` to form a group, beside the four values that it leaves out at each end.
_NEIGHBOURS = 20
_CELLS = 1_000_000


def median(values: Floats) -> float:
    """That of the `pooled` middle values. ``values`` has no NaN, here and below."""
    first = max((len(values) - 1) // 2 - _NEIGHBOURS, 0)
    last = len(values) - 1 - first
    return float(np.median(pooled(np.partition(values, [first, last])[first : last + 1])))


def find_wild(values: Floats, middle: float) -> Bools:
    """At most a tenth of the rows, which lie 30 times further from the middle than all the rest."""
    distance = np.abs(values - middle)
    sample = distance[:: max(len(values) // _SAMPLE, 1)]
    usual = np.sort(sample[sample > 0])
    start = usual[-max(len(usual) // 10, 1) - 1] if len(usual) > 1 else 0.0
    if distance.max() / _WILD_GAP > start:
        outer = np.sort(distance[(distance >= start) & (distance > 0)])
        if len(gaps := np.flatnonzero(outer[1:] / _WILD_GAP > outer[:-1])):
            return distance > outer[gaps[0]]
    return np.zeros(len(values), dtype=bool)


def fences(values: Floats, middle: float, wild: Bools) -> tuple[float, float]:
    """The least and the greatest value that a model should see.

    With wild values they stand a tenth of the range outside the rest, so that a tree can still
    split the wild ones off. Otherwise they stand so far out that only a wild new row meets them.
    They close on the middle if fewer than five rows differ from it.

    >>> ages = np.r_[np.repeat(np.arange(21.0), 5), 1e9]
    >>> fences(ages, 10, find_wild(ages, 10)), fences(ages[:-1], 10, find_wild(ages[:-1], 10))
    ((-2.0, 22.0), (-290.0, 310.0))
    """
    if wild.any():
        least, greatest = pooled_range(values[~wild])
        margin = (greatest - least) / 10
        return least - margin, greatest + margin
    distance = np.abs(values - middle)
    if len(distance) > _NEIGHBOURS:
        distance = np.partition(distance, -_NEIGHBOURS)[-_NEIGHBOURS:]
    room = _WILD_GAP * pooled_range(distance[distance > 0])[1]
    return middle - room, middle + room


def spread(x: Floats) -> Floats:
    """Each column's standard deviation, in any unit: a power of two keeps the squares finite."""
    unit = np.ldexp(1.0, np.frexp(np.maximum(x.max(axis=0), -x.min(axis=0)))[1] - 1)
    return unit * (x / unit).std(axis=0)


def standardise(x: Floats) -> tuple[Floats, Floats, Floats]:
    """The columns with mean 0 and variance 1 (or all 0), then their means and spreads."""
    standard, (center, scale) = np.empty(x.shape, order="F"), np.ones((2, x.shape[1]))
    # A few columns at a time, which then stay in the processor's cache.
    for at in batches(x.shape[1], max(_CELLS // len(x), 1)):
        part = x[:, at]
        varying = np.ptp(part, axis=0) > 0
        center[at] = np.where(varying, part.mean(axis=0), part[0])
        scale[at] = np.where(varying, spread(part), 1.0)
        np.divide(part - center[at], scale[at], out=standard[:, at])
    return standard, center, scale
