"""What giving each row each arm adds, as a per-row score: money, outcomes or spend."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from causaldecide.core.arrays import Bools, Floats, Ints, group_sums
from causaldecide.inference.intervals import Noise, Sampling, Statistic


@dataclass(frozen=True)
class Gain:
    """``weighted`` is each row's weight times its score, so that it sums to the mean.

    Its axes are (treated arm, row); a plain vector is one arm. A *policy* has the same axes, or
    broadcasts to them, and says how much of each arm each row gets.

    ``unseen`` is as in `Noise`. ``groups`` are rows whose total weight the estimate holds fixed:
    the paper's estimator divides by each arm's observed size. A gain made by `of_choice` keeps its
    ``source``, and marks in ``chosen`` which of that gain's arms each row stands for.
    """

    weighted: Floats
    sampling: Sampling
    unseen: Floats | None = None
    groups: Ints | None = None
    source: "Gain | None" = None
    chosen: Bools | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "weighted", np.atleast_2d(self.weighted))

    @property
    def per_row(self) -> Floats:
        """``weighted``, for a gain with one arm."""
        (only,) = self.weighted
        return only

    def of_choice(self, chosen: Bools | None) -> "Gain":
        """The gain with one arm in which each row stands for its ``chosen`` one, if it has any."""
        if chosen is None:
            return self
        unseen = None if self.unseen is None else _over_arms(self.unseen * chosen)[None]
        return Gain(
            _over_arms(self.weighted * chosen), self.sampling, unseen, self.groups, self, chosen
        )

    @cached_property
    def noise(self) -> Noise:
        """That of the arm whose events are largest."""
        if self.source is not None:
            return self.source.noise
        each = [self.sampling.noise(self._centred(own.copy())) for own in self.weighted]
        return replace(max(each, key=lambda own: own.of_clusters.jump), unseen=self.unseen)

    def statistic(
        self, policy: Any, cutoff: Floats | None = None, learned: bool = False
    ) -> Statistic:
        """The mean gain under a policy.

        ``cutoff`` is each row's influence through where the policy's cut-off falls.
        """
        contributions = _over_arms(self.weighted * policy)
        estimate = float(contributions.sum())
        influence = self._centred(contributions)
        if cutoff is not None:
            influence += cutoff
        if self.chosen is not None:
            policy = self.chosen * policy
        elif len(self.weighted) > 1:
            policy = np.broadcast_to(policy, self.weighted.shape)
        return Statistic(estimate, influence, policy, self.noise, learned)

    def among(self, rows: Bools, policy: Any = 1.0) -> Statistic:
        """The mean gain within a group of rows."""
        inside = rows.astype(np.float64)
        return self.statistic(inside * policy).over(self.sampling.mean(inside))

    def _centred(self, contributions: Floats) -> Floats:
        """Each row's influence on the sum of the contributions, which are overwritten."""
        weights, groups = self.sampling.weights, self.groups
        if groups is None:
            contributions -= weights * contributions.sum()
        else:
            contributions -= (
                weights * (group_sums(groups, contributions) / group_sums(groups, weights))[groups]
            )
        return contributions


def _over_arms(values: Floats) -> Floats:
    return values[0] if len(values) == 1 else values.sum(axis=0)
