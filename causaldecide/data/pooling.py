"""The rule that keeps individuals out of a fitted model, which may be exported and handed on.

A model may keep a label or a value of the study only if five rows share it. Any bound, knot or
quantile is read from `pooled` values, and any threshold goes through `pooled_cuts`. Neither depends
on the column's units, and neither changes a column whose every value five rows share.
"""

import numpy as np

from causaldecide.core.arrays import Floats

# The usual least cell in official statistics.
FEWEST_ROWS = 5


def pooled(values: Floats) -> Floats:
    """Each value if five rows share it, and else the mean of five or more neighbours. NaN stays.

    The four highest and the four lowest enter no mean, which one of them might dominate: they
    take the nearest. Five to twelve values may have only their mean, and fewer become 0.

    >>> pooled(np.r_[[0.0] * 5, 1, 2, 3, 4, 6, 7, 8, 9, 1e9]).tolist()
    [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 3.2, 3.2, 3.2, 3.2, 3.2, 3.2, 3.2, 3.2]
    """
    absent = np.isnan(values)
    shared = _shared_values(np.sort(values[~absent]))
    nearest = np.searchsorted(shared[1:] / 2 + shared[:-1] / 2, values)
    return np.where(absent, np.nan, shared[nearest])


def pooled_range(values: Floats) -> tuple[float, float]:
    """The least and the greatest of `pooled` values. Up to a dozen rows lie beyond each."""
    shared = _shared_values(np.sort(values[~np.isnan(values)]))
    return float(shared[0]), float(shared[-1])


def _shared_values(ordered: Floats) -> Floats:
    n, outer = len(ordered), FEWEST_ROWS - 1
    if n < FEWEST_ROWS:
        return np.zeros(1)
    starts = np.flatnonzero(np.r_[True, ordered[1:] > ordered[:-1]])
    counts = np.diff(starts, append=n)
    rare = np.repeat(counts < FEWEST_ROWS, counts)
    rare[:outer] = rare[-outer:] = False
    # A group lies within one run of rare values. The last of a run takes what is left over.
    runs = np.flatnonzero(np.diff(rare, prepend=False, append=False)).reshape(-1, 2)
    shared = [ordered[starts[counts >= FEWEST_ROWS]]]
    for start, stop in runs[runs[:, 1] - runs[:, 0] >= FEWEST_ROWS]:
        firsts = np.arange(0, stop - start - outer, FEWEST_ROWS)
        sizes = np.diff(firsts, append=stop - start)
        shared.append(np.add.reduceat(ordered[start:stop] / np.repeat(sizes, sizes), firsts))
    values = np.unique(np.concatenate(shared))
    return values if len(values) else ordered.mean(keepdims=True)


def pooled_cuts(values: Floats, cuts: Floats) -> Floats:
    """For each threshold of the form ``value <= cut``, one that gives no row's value away.

    It parts the rows just as before, at a place between the two neighbours that depends on five
    rows on either side: half way, if five share each. But a cut with fewer than five rows between
    it and the last one, or an end, becomes its nearest neighbour. If none is left, all are
    infinite. A cut that is not finite, or has no value above it, stays so or becomes infinite.

    >>> pooled_cuts(np.repeat([1.0, 2, 3, 9], [5, 5, 5, 1]), np.array([1.0, 2.9, 6])).tolist()
    [1.5, 2.5, 2.5]
    """
    ordered = np.sort(values[~np.isnan(values)])
    below = np.searchsorted(ordered, cuts, side="right")
    kept = [0]
    for count in np.unique(below[below <= len(ordered) - FEWEST_ROWS]):
        if count - kept[-1] >= FEWEST_ROWS:
            kept.append(count)
    ranks = np.array(kept[1:], dtype=np.intp)
    beside = ordered[ranks[:, None] + np.arange(-FEWEST_ROWS, FEWEST_ROWS)] / 2
    lower, upper = beside[:, :FEWEST_ROWS], beside[:, FEWEST_ROWS:]
    left, right = (upper[:, :1] - lower).mean(axis=1), (upper - lower[:, -1:]).mean(axis=1)
    # The middle half of the gap, so that a far neighbour cannot press the cut against a row.
    along = (left - right) / (left + right) / 2
    moved = np.append(lower[:, -1] + upper[:, 0] + along * (upper[:, 0] - lower[:, -1]), np.inf)
    nearest = moved[np.searchsorted((ranks[1:] + ranks[:-1]) / 2, below)]
    return np.where(np.isfinite(cuts), np.where(below < len(ordered), nearest, np.inf), cuts)
