"""How noisy each row is: an amount's variance function, and tempering for weights and clusters."""

from functools import partial

import numpy as np

from causaldecide.core.arrays import Floats, Ints, effective_size, group_sums
from causaldecide.learners.anchor.state import Reals
from causaldecide.learners.anchor.training import Training

# The variance functions of the normal, Poisson, compound Poisson and gamma distributions.
_POWERS = (0, 1, 1.5, 2)
# Quantiles that make groups of a number. They are finer in the tails, where noise changes most.
_CUTS = (0.02, 0.08, 0.2, 0.4, 0.6, 0.8, 0.92, 0.98)


def relative_variance(rows: Training, mean: Floats, residual: Reals, positive: bool) -> Floats:
    """An amount's variance up to a constant: factors for groups, times a power of the mean if the
    amount is ``positive`` by nature."""
    squares, variance = residual.astype(float) ** 2 + 1e-30, np.ones(len(mean))
    average = partial(np.average, weights=rows.people)
    if positive and mean.min() > 0:
        options = [(mean / average(mean) + 0.05) ** power for power in _POWERS]
        variance = min(options, key=lambda v: np.log(average(squares / v)) + average(np.log(v)))
    groupings = [np.searchsorted(np.quantile(mean, _CUTS), mean), rows.arm]
    bins = rows.x.bins
    for j, located in enumerate(rows.x.located):
        share = bins.share[bins.of(j)]
        group = np.searchsorted(_CUTS, share.cumsum() - share / 2).astype(np.uint8)
        groupings.append(located if bins.width[j] > 1 else group[located])
    return variance * _group_factors(squares / variance, groupings, rows)


def _group_factors(squares: Floats, groupings: list[Ints], rows: Training) -> Floats:
    """Groupings enter in turn while they pass an information criterion. Factors are shrunk."""
    average, count = partial(np.average, weights=rows.people), rows.headcount
    variance, sizes = np.ones(len(squares)), [np.bincount(g, rows.people) for g in groupings]
    freedom = np.array([max(np.count_nonzero(n) - 1, 1) for n in sizes])
    for _ in range(4):
        ratio = squares / variance
        # One wild outcome must not pass for a noisy group.
        ratio = np.minimum(ratio / average(ratio), 50)
        excess = ratio - average(ratio)
        noise = average(excess**2) + 1e-30
        sums = [group_sums(groups, excess * rows.row_people) for groups in groupings]
        chi_squared = [s**2 @ (1 / n.clip(1)) / noise for s, n in zip(sums, sizes, strict=True)]
        gains = chi_squared - 2 * freedom - 2 * np.log(len(groupings)) - np.log(count) / 2
        if gains[best := int(np.argmax(gains))] <= 0:
            break
        prior_rows = count / (chi_squared[best] - freedom[best]) + 10
        factors = 1 + sums[best] / ((sizes[best] + prior_rows) * average(ratio))
        variance *= factors[groupings[best]]
    return variance


def tempered_precision(rows: Training, variance: Reals, residual: Reals) -> Floats:
    """Each row's weight in the likelihood, such that it claims no more than the sandwich does."""
    weights = rows.weights
    precision = weights / variance * (effective_size(weights, rows.row_people) / weights.sum())
    if rows.clusters is None:
        return precision
    scores = precision * residual
    # The design effects of the overall mean and of the average effect.
    contrasts = scores, scores * ((rows.arm == 0) - np.average(rows.arm == 0, weights=rows.people))
    inflations = [
        np.sum(group_sums(rows.clusters, s) ** 2) / (s @ (s / rows.row_people) + 1e-30)
        for s in contrasts
    ]
    count = int(np.count_nonzero(np.bincount(rows.clusters)))
    return precision / max(1, float(np.max(inflations)) * count / max(count - rows.n_arms, 1))
