"""What giving each row each arm adds, as a per-row score: money, outcomes or spend."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from causaldecide.core.arrays import Bools, Floats, Ints, group_sums
from causaldecide.inference.cumulants import Cumulants, ScoreCumulants
from causaldecide.inference.intervals import Sampling, Statistic

# How much of each treated arm each row gets: axes (treated arm, row), or what broadcasts to them.
Policy = float | Floats | Bools


@dataclass(frozen=True)
class Gain:
    """``weighted`` is each row's weight times its score, so that it sums to the mean.

    Its axes are (treated arm, row); a plain vector is one arm.

    Attributes
    ----------
    unseen : array, optional
        As in `ScoreCumulants`.
    groups : array, optional
        Rows whose total weight the estimate holds fixed. The paper's estimator divides by each
        arm's observed size.
    borrowed, small_shares : dict
        For treated arms with too few rows to show their own, the cumulants by row and by cluster,
        and the share as in `ScoreCumulants`.
    chosen, inherited
        For a gain made by `of_choice`: which of the first gain's arms each row stands for, and
        that gain's `cumulants`.
    """

    weighted: Floats
    sampling: Sampling
    unseen: Floats | None = None
    groups: Ints | None = None
    borrowed: Mapping[int, tuple[Cumulants, Cumulants]] = field(default_factory=dict)
    small_shares: Mapping[int, float] = field(default_factory=dict)
    chosen: Bools | Ints | None = None
    inherited: ScoreCumulants | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "weighted", np.atleast_2d(self.weighted))

    @property
    def per_row(self) -> Floats:
        """``weighted``, for a gain with one arm."""
        (only,) = self.weighted
        return only

    def of_choice(self, chosen: Bools) -> Gain:
        """The gain with one arm in which each row stands for its ``chosen`` one, if it has any."""
        weighted = _sum_over_arms(self.weighted, chosen)
        return Gain(
            weighted, self.sampling, groups=self.groups, chosen=chosen, inherited=self.cumulants
        )

    @cached_property
    def cumulants(self) -> ScoreCumulants:
        if self.inherited is not None:
            return self.inherited
        leverage, clusters = self.sampling.leverage, self.sampling.clusters
        unseen, people, by_arm = self.unseen, self.sampling.people, []
        if heavy_rows := clusters is None and len(leverage.heavy):
            unseen = np.zeros(self.weighted.shape) + (0.0 if unseen is None else unseen)
        for arm, weighted in enumerate(self.weighted):
            influence = tempered = self._centred(weighted.copy())
            if len(leverage.heavy):
                # A heavy unit stands out by design, and is no sign of rare events.
                factors = leverage.tempering
                tempered = influence * (factors if clusters is None else factors[clusters])
            if heavy_rows and unseen is not None:
                unseen[arm, leverage.heavy] += leverage.shortfall(influence)
            of_rows = Cumulants.of(tempered / people, people)
            of_units = of_rows if clusters is None else Cumulants.of(group_sums(clusters, tempered))
            seen = of_rows, of_units
            # The arm's own rows may still show it to be noisier than those it borrows.
            by_arm.append(max(seen, self.borrowed.get(arm, seen), key=lambda c: c[1].fourth_ratio))
        rows, units = (Cumulants.stacked(level) for level in zip(*by_arm, strict=True))
        return ScoreCumulants(rows, units, unseen, self.small_shares)

    def statistic(
        self, policy: Policy, cutoff: Floats | None = None, learned: bool = False
    ) -> Statistic:
        """The mean gain under a policy (Eq. 1).

        ``cutoff`` is each row's influence through where the policy's cut-off falls.
        """
        exposure = np.broadcast_to(np.asarray(policy, np.float64), self.weighted.shape)
        contributions = _sum_over_arms(self.weighted, exposure)
        estimate = float(contributions.sum())
        influence = self._centred(contributions)
        if cutoff is not None:
            influence += cutoff
        if self.chosen is not None:
            exposure = self.chosen * exposure
        return Statistic(estimate, influence, exposure, self.cumulants, learned)

    def among(self, rows: Bools, policy: Policy = 1.0) -> Statistic:
        """The mean gain within a group of rows."""
        inside = rows.astype(np.float64)
        return self.statistic(inside * policy).over(self.sampling.mean(inside))

    def _centred(self, contributions: Floats) -> Floats:
        """Each row's influence on the sum of the contributions, which are overwritten."""
        weights, groups = self.sampling.weights, self.groups
        if groups is None:
            contributions -= weights * contributions.sum()
        else:
            means = group_sums(groups, contributions) / group_sums(groups, weights)
            contributions -= weights * means[groups]
        return contributions


def _sum_over_arms(values: Floats, shares: Floats | Bools) -> Floats:
    return np.einsum("ai,ai->i", values, shares)
