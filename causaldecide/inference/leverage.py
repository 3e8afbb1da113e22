"""What unequal clusters or weights do to an estimate of variance.

A unit is a cluster or, without clusters, a row. A large unit pulls the mean towards itself, which
hides its own error, and a variance that rests on a few such units is itself uncertain. The
corrections are those of Bell and McCaffrey (2002). For equal units they are the usual ones.

README.md in this folder has the formulas (Eq. 3).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from causaldecide.core.arrays import Floats, Ints, group_sums

# The correlation within clusters that is assumed in comparing their sizes, and nowhere else.
# With three or eight large clusters among many small ones, and a true one of 0.05 or 0.3, assuming
# none covered 92% to 93%, and this 95% to 99%. Assuming 1 made intervals up to a quarter longer.
_CORRELATION = 0.05
# Below this the approximation overshoots: the small units still put a floor under the variance.
# With two dominant clusters, 1 doubles the length of an interval that already covers 99%.
_FEWEST_DEGREES = 2.0
# A unit is heavy if it holds this share of the variance, so that missing it would shorten a
# standard error by 1%, and this many times the median weight, so that a few equal units never are.
_HEAVY_SHARE = 0.02
_HEAVY_RATIO = 4


@dataclass(frozen=True)
class Leverage:
    """``share`` is each unit's part of the weight. ``spread`` is the variance that its total is
    expected to have, up to a common factor."""

    share: Floats
    spread: Floats

    @classmethod
    def of(cls, weights: Floats, clusters: Ints | None) -> Leverage:
        if clusters is None:
            return cls(weights, weights**2)
        share, alone = group_sums(clusters, weights), group_sums(clusters, weights**2)
        return cls(share, (1 - _CORRELATION) * alone + _CORRELATION * share**2)

    def merged(self, groups: Ints) -> Leverage:
        return Leverage(group_sums(groups, self.share), group_sums(groups, self.spread))

    @cached_property
    def inflation(self) -> Floats:
        """The factor that makes each unit's squared residual unbiased for its variance."""
        others = self.spread.sum() - self.spread
        left = (1 - self.share) ** 2 * self.spread + self.share**2 * others
        return self.spread / left if len(left) > 1 else np.ones(1)

    @cached_property
    def degrees(self) -> float:
        """Satterthwaite's degrees of freedom for the sum of the inflated squares."""
        h, v, f = self.share, self.spread, self.inflation
        # The residuals' covariance is diag(v) + h c' + c h'.
        c = h * v.sum() / 2 - v
        squares = (f * v) @ (f * (v + 4 * h * c))
        squares += 2 * ((f * h) @ h) * ((f * c) @ c) + 2 * ((f * h) @ c) ** 2
        if len(h) <= _FEWEST_DEGREES + 1:
            return max(len(h) - 1.0, 1.0)
        return max(float(v.sum() ** 2 / squares), _FEWEST_DEGREES)

    @cached_property
    def heavy(self) -> Ints:
        """Units that dwarf the usual one, and alone make a real part of the variance."""
        large = np.flatnonzero(self.spread > _HEAVY_SHARE * self.spread.sum())
        return (
            large[self.share[large] > _HEAVY_RATIO * np.median(self.share)] if len(large) else large
        )

    @cached_property
    def tempering(self) -> Floats:
        """Factors that make each heavy unit as large as the largest other one."""
        return np.minimum(np.delete(self.share, self.heavy).max() / self.share, 1)

    def shortfall(self, influence: Floats) -> Floats:
        """What each heavy row lacks of a usual row's variance, by the luck of its one outcome."""
        tempered, heavy = influence * self.tempering, self.heavy
        usual = tempered @ tempered / (self.spread @ self.tempering**2)
        seen = self.inflation[heavy] * influence[heavy] ** 2
        return np.maximum(usual * self.spread[heavy] - seen, 0)
