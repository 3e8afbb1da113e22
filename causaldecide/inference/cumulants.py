"""The cumulants of a statistic's error, from those of the scores that it sums.

README.md in this folder has the formulas, under the numbers that the comments give.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import astuple, dataclass, field
from typing import Any

import numpy as np

from causaldecide.core.arrays import Floats

# A number, or an array by arm or along a curve.
Values = float | Floats
_TINY = 1e-300
# The part of an event's size that counts where exposures cancel. For a tenth of the rows against a
# random list, with six events in the control, 0 covered 92% and this 98%; 1 was 12% longer.
_CANCELLING = 0.75


@dataclass(frozen=True)
class Cumulants:
    """Of a sum of independent terms: its second cumulant, and the third and fourth over that.

    For a count of rare events of size ``s``, ``third_ratio`` is ``s`` and ``fourth_ratio`` is
    ``s**2``. ``upper_share`` is the part of the variance that comes from positive terms.
    """

    variance: Any
    third_ratio: Any = 0.0
    fourth_ratio: Any = 0.0
    upper_share: Any = 0.0

    @classmethod
    def of(cls, terms: Floats, times: Values = 1.0) -> Cumulants:
        """Eq. 5. Each term was seen, or is expected, so many ``times``."""
        squares = terms * terms
        expected = times * squares
        variance = float(expected.sum())
        third, fourth = (float(expected @ power / (variance + _TINY)) for power in (terms, squares))
        return cls(variance, third, fourth, float(expected @ (terms > 0) / (variance + _TINY)))

    @classmethod
    def stacked(cls, by_arm: Sequence[Cumulants]) -> Cumulants:
        return cls(*np.array([astuple(cumulants) for cumulants in by_arm]).T)


def _row_sums(by_arm: Floats) -> Floats:
    return by_arm.sum(axis=1)


@dataclass(frozen=True)
class PowerSums:
    """Sums of the exposures, of their absolute values and of their powers, by treated arm."""

    first: Floats
    absolute: Floats
    second: Floats
    third: Floats
    fourth: Floats

    @classmethod
    def of(cls, exposure: Floats, sum_by_arm: Callable[[Floats], Floats] = _row_sums) -> PowerSums:
        squares = exposure * exposure
        first, absolute, second = map(sum_by_arm, (exposure, np.abs(exposure), squares))
        third, fourth = (sum_by_arm(squares * factor) for factor in (exposure, squares))
        return cls(first, absolute, second, third, fourth)

    def ratios(self, of_means: Cumulants, cap: Floats) -> tuple[Floats, Floats]:
        """Eq. 6: the cumulant ratios of the exposed sum, from those of each arm's plain mean.

        ``cap`` scales each arm's events.
        """
        variance = of_means.variance @ self.second + _TINY
        third = (of_means.variance * of_means.third_ratio) @ (cap * self.third) / variance
        fourth = (of_means.variance * of_means.fourth_ratio) @ (cap**2 * self.fourth) / variance
        size = self._event_size()
        return size * third, size**2 * fourth

    def _event_size(self) -> Floats:
        """Eq. 7. Where events push both ways, missing some does not bias the estimate. Then the
        usual exposure counts, not the largest."""
        absolute, second = (sums.sum(axis=0) + _TINY for sums in (self.absolute, self.second))
        one_sided = np.abs(self.first.sum(axis=0)) / absolute
        usual, largest = second / absolute, np.sqrt(self.fourth.sum(axis=0) / second) + _TINY
        return one_sided + (1 - one_sided) * _CANCELLING * np.minimum(usual / largest, 1)


@dataclass(frozen=True)
class ScoreCumulants:
    """Those of each treated arm's mean score, summed over rows and summed over clusters.

    An event may strike one row or a whole cluster, and a rule that treats a tenth of a cluster
    feels only a tenth of the second kind. ``unseen``, with axes (treated arm, row), is the variance
    that a score has beyond what the sample shows of it. ``small_shares`` has the share of the rows
    that a small arm got, by the treated arm whose score it enters.
    """

    of_rows: Cumulants
    of_clusters: Cumulants
    unseen: Floats | None = None
    small_shares: Mapping[int, float] = field(default_factory=dict)

    def of_sum(
        self,
        influence: Floats,
        inflation: Floats,
        unseen: Values,
        rows: PowerSums,
        clusters: PowerSums | None,
    ) -> Cumulants:
        """The cumulants of one statistic or, along a last axis, of a curve.

        ``influence`` and its ``inflation`` are by independent unit. ``rows`` and ``clusters`` sum
        the exposures of each.
        """
        # Eq. 2, but for the rule's instability.
        variance = np.einsum("u,u...,u...->...", inflation, influence, influence)
        # An event of a small arm stands for many rows, but not for more than are exposed to it.
        cap = np.ones(rows.absolute.shape)
        for arm, share in self.small_shares.items():
            cap[arm] = np.minimum(share * rows.absolute[arm], 1)
        third, fourth = rows.ratios(self.of_rows, cap)
        if clusters is not None:
            by_cluster = clusters.ratios(self.of_clusters, cap)
            third, fourth = np.where(fourth >= by_cluster[1], (third, fourth), by_cluster)
        return Cumulants(variance + np.maximum(unseen, 0), third, fourth, upper_share(influence))


def upper_share(terms: Floats) -> Values:
    """The share of the squared terms that is positive, along the first axis."""
    part, whole = (np.einsum("i...,i...->...", v, v) for v in (np.maximum(terms, 0), terms))
    return np.minimum(part / (whole + _TINY), 1)
