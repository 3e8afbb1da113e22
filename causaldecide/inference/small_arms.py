"""An arm with too few rows to show its own spread borrows the residuals of all rows (Eq. 4).

Twelve rows with no buyer among them look certain. So every row's residual is counted as if the
row had been in that arm, times its chance of being there. That gives the cumulants that the arm's
score has if the arm is as noisy as the others. Its variance is raised to that, and never lowered.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from causaldecide.core.arrays import Floats, Ints, group_sums
from causaldecide.inference.cumulants import Cumulants
from causaldecide.inference.gains import Gain

# An arm's units over the residuals' kurtosis count its events. Below ten, the normal approximation
# fails by the textbook rules: ten expected buyers, or thirty rows of a normal outcome.
_FEWEST_EVENTS = 10


def widen_small_arms(
    gain: Gain, arm: Ints, propensity: Floats, outcomes: Sequence[tuple[Floats, Floats]]
) -> Gain:
    """``outcomes`` has each one's residuals, and what a unit of it is worth by (arm, row).

    There, in ``arm`` and in ``propensity``, the control is the first arm.
    """
    sampling, count = gain.sampling, len(propensity)
    clusters = sampling.clusters
    # Only a cluster that was assigned whole is one draw of an arm.
    arm_of_unit = arm
    if clusters is not None:
        arm_of_unit = np.empty(sampling.count, dtype=arm.dtype)
        arm_of_unit[clusters] = arm
        if not np.array_equal(arm_of_unit[clusters], arm):
            clusters, arm_of_unit = None, arm

    def totals(per_row: Floats) -> Floats:
        return per_row if clusters is None else group_sums(clusters, per_row)

    # A bundle's people are so many units, unless its cluster is one.
    people = np.broadcast_to(sampling.people, len(arm))
    repeats = people if clusters is None else np.ones(sampling.count)
    units = np.bincount(arm_of_unit, repeats, minlength=count)
    kurtosis = max(_kurtosis(totals(people * r) / repeats, repeats) for r, _ in outcomes)
    few = units < _FEWEST_EVENTS * kurtosis
    if sampling.long_tailed or clusters is not None:
        # Arms of like size are then widened already, for the tail or for their few clusters. One
        # giant outcome in another arm should not widen them further.
        few &= 2 * units <= units.max()
    small = np.flatnonzero(few).tolist()
    if not small:
        return gain

    weights = np.divide(
        sampling.weights, propensity, out=np.zeros(propensity.shape), where=propensity > 0
    )
    by_row = weights * sum(worth * residuals for residuals, worth in outcomes)
    by_row[0] *= -1
    sizes = totals(np.ones(len(arm)))
    by_unit = np.array([totals(terms) / repeats for terms in by_row])
    unit_chances = np.array([totals(chances) / sizes for chances in propensity])

    unseen = np.zeros(propensity.shape)
    for a in small:
        squares = repeats * by_unit[a] ** 2 / sizes
        unseen[a] = (squares if clusters is None else squares[clusters]) * (
            propensity[a] - (arm == a)
        )
    borrowed, shares = {}, {}
    for a in range(1, count) if 0 in small else small:
        pair = [0, a]
        borrowed[a - 1] = (
            Cumulants.of((by_row[pair] / people).ravel(), (propensity[pair] * people).ravel()),
            Cumulants.of(by_unit[pair].ravel(), (unit_chances[pair] * repeats).ravel()),
        )
        shares[a - 1] = float(np.bincount(arm, people)[pair].min() / people.sum())
    unseen = (0.0 if gain.unseen is None else gain.unseen) + unseen[1:] + unseen[0]
    return replace(gain, unseen=unseen, borrowed=borrowed, small_shares=shares)


def _kurtosis(residuals: Floats, times: Floats) -> float:
    cumulants = Cumulants.of(residuals, times)
    return float(times.sum() * cumulants.fourth_ratio / (cumulants.variance or 1.0))
