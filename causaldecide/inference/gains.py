"""What treating each row adds, as a per-row score: money, outcomes or spend."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from causaldecide.core.arrays import Bools, Floats
from causaldecide.inference.intervals import Noise, Sampling, Statistic
from causaldecide.nuisance.scores import Scores


@dataclass(frozen=True)
class Gain:
    """``weighted`` is each row's weight times its score, so that it sums to the mean.

    The paper's estimator divides by each arm's observed size. ``arm_shift`` and ``arm_scale``
    carry that into the influence: a sum with exposure h loses ``arm_shift * (arm_scale @ h)``.
    """

    weighted: Floats
    sampling: Sampling
    unseen: Floats | None = None
    arm_shift: Floats | None = None
    arm_scale: Floats | None = None

    @classmethod
    def between(
        cls, treated: Floats, control: Any, scores: Scores, sampling: Sampling, unseen: Any = None
    ) -> "Gain":
        """From scores for each row's value under treatment and under control."""
        weights = sampling.weights
        weighted = weights * (treated - control)
        if scores.adjusted:
            return cls(weighted, sampling, None if unseen is None else weights**2 * unseen)
        share = scores.propensity
        scale = weights * (treated / share + control / (1 - share))
        return cls(weighted, sampling, None, weights * (scores.w - share), scale)

    @classmethod
    def of_cells(
        cls,
        worth: tuple[Any, Any, Any, Any],
        scores: Scores,
        sampling: Sampling,
        poor: Bools | None,
    ) -> "Gain":
        """``worth`` values the cells 11, 01, 10 and 00. ``poor`` marks rows of poor overlap."""
        v11, v01, v10, v00 = worth
        treated, control = (
            scores.mean(w, zero + (one - zero) * scores.y, zero + (one - zero) * mu)
            for w, one, zero, mu in ((1, v11, v01, scores.mu11), (0, v10, v00, scores.mu10))
        )
        unseen = None
        if poor is not None:
            e = scores.propensity
            as_treated = (v11 - v01) ** 2 * scores.mu11 * (1 - scores.mu11) / e * (1 - scores.w)
            as_control = (v10 - v00) ** 2 * scores.mu10 * (1 - scores.mu10) / (1 - e) * scores.w
            unseen = poor * np.where(e < np.mean(scores.w), as_treated, as_control)
        return cls.between(treated, control, scores, sampling, unseen)

    @cached_property
    def noise(self) -> Noise:
        return self.sampling.noise(self._influence(1.0, self.weighted.sum(), None), self.unseen)

    def statistic(
        self, exposure: Any, cutoff: Floats | None = None, learned: bool = False
    ) -> Statistic:
        """The mean gain when each row is treated to the extent ``exposure``.

        ``cutoff`` is each row's influence through where the cut-off falls.
        """
        estimate = float((self.weighted * exposure).sum())
        influence = self._influence(exposure, estimate, cutoff)
        return Statistic(estimate, influence, exposure, self.noise, learned)

    def among(self, rows: Bools, exposure: Any = 1.0) -> Statistic:
        """The mean gain within a group of rows."""
        inside = rows.astype(np.float64)
        share = Gain(self.sampling.weights, self.sampling).statistic(inside)
        return self.statistic(inside * exposure).over(share)

    def _influence(self, exposure: Any, estimate: float, cutoff: Floats | None) -> Floats:
        influence = self.weighted * exposure
        influence -= self.sampling.weights * estimate
        if self.arm_shift is not None:
            influence -= self.arm_shift * (self.arm_scale * exposure).sum()
        if cutoff is not None:
            influence += cutoff
        return influence
