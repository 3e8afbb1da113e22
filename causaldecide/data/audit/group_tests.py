"""Tests of whether groups of rows differ in some value by more than chance."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, ndtr

from causaldecide.core.arrays import Floats, Ints, group_sums

# Neighbouring codes differ as much as any two groups, a ratio of 1. Along a trend it is near 0.
_LEAST_ROUGHNESS = 0.2
# An effect that varies also makes two sets of gaps go together, but leaves those in the arm as
# small as chance does. This p-value asks that they be on the large side.
_SOME_SIGN = 0.2


@dataclass(frozen=True)
class GroupGaps:
    """How far each group's mean lies from the others', in standard errors.

    ``scale`` is half the variance of a squared gap, which exceeds 1 for small groups and rare
    values. A ``smooth`` pattern is one that a model of the number would follow.
    """

    z: Floats
    scale: float
    smooth: bool

    @classmethod
    def of(cls, groups: Ints, values: Floats, ordered: bool = False) -> GroupGaps:
        """``ordered`` groups are a number's values. They are compared in neighbouring pairs, and
        the largest gap is left out, as it may be a step."""
        values = (values - values.mean()) / (values.std() or 1.0)
        sizes = group_sums(groups, None)
        gaps = group_sums(groups, values) / sizes
        overall = np.mean(gaps**2 * sizes)
        if ordered:
            first = np.arange(0, len(sizes) - 1, 2)
            gaps = gaps[first] - gaps[first + 1]
            sizes = 1 / (1 / sizes[first] + 1 / sizes[first + 1])
        z = gaps * np.sqrt(sizes)
        if ordered:
            z[np.abs(z).argmax()] = 0
        kurtosis = np.mean(np.square(values * values)) - 3
        scale = max(1 + np.mean(kurtosis / np.maximum(sizes, 1)) / 2, 0.5)
        return cls(z, float(scale), bool(np.mean(z**2) < _LEAST_ROUGHNESS * overall))

    @property
    def p_value(self) -> float:
        """Of the hypothesis that the groups do not differ, by a scaled chi-squared."""
        if self.smooth:
            return 1.0
        return float(chdtrc(len(self.z) / self.scale, self.z @ self.z / self.scale))

    def p_value_with(self, other: GroupGaps) -> float:
        """Of the hypothesis that these gaps do not go with the ``other``'s."""
        if self.p_value > _SOME_SIGN or other.smooth or not other.z.any():
            return 1.0
        spread = np.linalg.norm(other.z) * np.sqrt(self.scale)
        return float(2 * ndtr(-abs(self.z @ other.z) / spread))


def least_p_value(groups: Ints, by_arm: Floats, ordered: bool = False) -> float:
    """That the groups differ in none of the lines of ``by_arm``, by Bonferroni's rule."""
    return len(by_arm) * min(GroupGaps.of(groups, line, ordered).p_value for line in by_arm)
