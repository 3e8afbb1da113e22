"""How noisy each row is: an amount's variance function, and tempering for weights and clusters."""

from typing import Any

import numpy as np

from causaldecide.core.arrays import Floats, group_sums
from causaldecide.learners.anchor.bins import Bins
from causaldecide.learners.anchor.training import Rows

_POWERS = (0, 1, 1.5, 2)
_CUTS = (0.02, 0.08, 0.2, 0.4, 0.6, 0.8, 0.92, 0.98)


def relative_variance(rows: Rows, bins: Bins, mean: Floats, residual: Floats) -> Floats:
    """An amount's variance up to a constant: a power of the mean, times factors for groups."""
    squares, variance = residual.astype(float) ** 2 + 1e-30, np.ones(len(mean))
    if rows.y.min() >= 0 and mean.min() > 0:
        options = [(mean / mean.mean() + 0.05) ** power for power in _POWERS]
        variance = min(options, key=lambda v: np.log(np.mean(squares / v)) + np.log(v).mean())
    groupings = [np.searchsorted(np.quantile(mean, _CUTS), mean), rows.arm]
    for j, own in enumerate(rows.bins):
        share = bins.share[bins.of(j)]
        group = np.searchsorted(_CUTS, share.cumsum() - share / 2).astype(np.uint8)
        groupings.append(own if bins.width[j] > 1 else group[own])
    return variance * _group_factors(squares / variance, groupings)


def _group_factors(squares: Floats, groupings: list[Any]) -> Floats:
    """Groupings enter in turn while they pass an information criterion. Factors are shrunk."""
    variance, sizes = np.ones(len(squares)), [np.bincount(groups) for groups in groupings]
    free = np.array([max(np.count_nonzero(n) - 1, 1) for n in sizes])
    for _ in range(4):
        ratio = squares / variance
        # One wild outcome must not pass for a noisy group.
        ratio = np.minimum(ratio / ratio.mean(), 50)
        excess, noise = ratio - ratio.mean(), ratio.var() + 1e-30
        sums = [group_sums(groups, excess) for groups in groupings]
        tests = [own**2 @ (1 / n.clip(1)) / noise for own, n in zip(sums, sizes, strict=True)]
        gains = tests - 2 * free - 2 * np.log(len(groupings)) - np.log(len(squares)) / 2
        if gains[best := int(np.argmax(gains))] <= 0:
            break
        prior_rows = len(squares) / (tests[best] - free[best]) + 10
        variance *= (1 + sums[best] / ((sizes[best] + prior_rows) * ratio.mean()))[groupings[best]]
    return variance


def tempered_precision(rows: Rows, variance: Floats, residual: Floats) -> Floats:
    """Each row's weight in the likelihood, such that it claims no more than the sandwich does."""
    weights = rows.weights
    precision = weights / variance * (weights.sum() / (weights @ weights))
    if rows.clusters is None:
        return precision
    scores = precision * residual
    # The design effects of the overall mean and of the average effect.
    contrasts = scores, scores * ((rows.arm == 0) - np.mean(rows.arm == 0))
    inflations = [np.sum(group_sums(rows.clusters, s) ** 2) / (s @ s + 1e-30) for s in contrasts]
    count = int(np.count_nonzero(np.bincount(rows.clusters)))
    return precision / max(1, float(np.max(inflations)) * count / max(count - rows.n_arms, 1))
