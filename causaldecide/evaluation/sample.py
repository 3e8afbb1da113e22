"""The rows on which rules are judged, with everything that is the same for all rules."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from causaldecide.core.arrays import Bools, Floats, Ints, group_sums
from causaldecide.data.study import Study
from causaldecide.decision.costs import CostBenefit
from causaldecide.decision.values import RowValues
from causaldecide.inference.gains import Gain
from causaldecide.inference.intervals import Sampling
from causaldecide.nuisance import cross_fitting
from causaldecide.nuisance.scores import Scores


@dataclass(frozen=True)
class Sample:
    """``rows`` picks from the study; all arrays cover those rows only.

    ``revenue`` holds observed money, and its expectation under treatment and under control.
    """

    study: Study
    rows: Any
    scores: Scores
    sampling: Sampling
    costs: CostBenefit
    units: Ints | None = None
    revenue: Floats | None = None

    def __len__(self) -> int:
        return len(self.scores.y)

    @cached_property
    def values(self) -> RowValues:
        values = self.costs.values(self.study.data, self.study.encoder.missing).take(self.rows)
        return values if self.units is None else values.sharing_contact(self.units)

    @cached_property
    def size(self) -> Floats:
        """Each row's part of a capacity, which counts units where there are any. Sums to 1."""
        if self.units is None:
            return self.sampling.weights
        size = self.sampling.weights / group_sums(self.units, None)[self.units]
        return size / size.sum()

    def by_unit(self, per_row: Floats) -> Floats:
        """Give every row its unit's total."""
        return per_row if self.units is None else group_sums(self.units, per_row)[self.units]

    @cached_property
    def _poor_overlap(self) -> Bools | None:
        poor = cross_fitting.poor_overlap(self.study, self.scores.propensity)
        return poor if poor.any() else None

    def gain(self, v11: Any, v01: Any, v10: Any, v00: Any) -> Gain:
        """The gain from treating when the four cells are worth this much."""
        return Gain.of_cells((v11, v01, v10, v00), self.scores, self.sampling, self._poor_overlap)

    @cached_property
    def profit(self) -> Gain:
        v, scores = self.values, self.scores
        assumed = self.gain(*v.net)
        if self.revenue is None:
            return assumed
        observed, as_treated, as_control = self.revenue
        treated, control = (
            scores.mean(
                w, observed - zero - (one - zero) * scores.y, money - zero - (one - zero) * mu
            )
            for w, money, one, zero, mu in (
                (1, as_treated, v.c11, v.c01, scores.mu11),
                (0, as_control, v.c10, v.c00, scores.mu10),
            )
        )
        unseen = None if assumed.unseen is None else assumed.unseen / self.sampling.weights**2
        return Gain.between(treated, control, scores, self.sampling, unseen)

    @property
    def wanted_outcomes(self) -> Gain:
        """Outcomes valued at 1, or at -1 where outcome 1 is the bad one."""
        return self.gain(self.values.direction, 0, self.values.direction, 0)

    @property
    def outcomes(self) -> Gain:
        return self.gain(1, 0, 1, 0)

    @property
    def spend(self) -> Gain:
        return self.gain(self.values.c11, self.values.c01, 0, 0)

    def share(self, exposure: Any) -> float:
        """The share of rows, or of units, that are treated."""
        return float(np.clip((self.size * exposure).sum(), 0, 1))
