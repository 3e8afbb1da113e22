"""Blocks: groups of rows that each have their own mix of arms, such as a trial's sites.

Rows are then compared within their block. A model cannot be left to do that where blocks are many
and small, because it shrinks them together and so leaves part of the confounding in.
"""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
import pandas as pd

from causaldecide.core.arrays import Bools, Floats, Ints, group_sums
from causaldecide.core.types import ColumnName

# Proportional fitting stops once every block's expected mix is this near its own. That takes a
# few rounds, unless two groupings nearly coincide.
_TOLERANCE, _MOST_ROUNDS = 1e-4, 30
# A block with one arm says nothing of the effect, but learners need weights above 0.
_LEAST_WEIGHT = 1e-3


class Assigned(Protocol):
    """What blocks need to know of a study."""

    clusters: Ints | None

    @property
    def in_arm(self) -> Bools: ...

    @property
    def unit_weights(self) -> Floats: ...


@dataclass(frozen=True)
class Blocks:
    """One or more ways of grouping the rows. Arrays by arm have axes (arm, row).

    Attributes
    ----------
    names : list
        The columns that they come from.
    groups : array
        Each row's group, with axes (grouping, row).
    by_cluster : bool
        Whether whole clusters were assigned, so that a block's mix is that of its clusters.
    """

    names: list[ColumnName]
    groups: Ints
    by_cluster: bool = False

    def take(self, rows: Bools | Ints) -> Blocks:
        renumbered = [pd.factorize(grouping[rows])[0] for grouping in self.groups]
        return replace(self, groups=np.array(renumbered, dtype=np.int32))

    def weights(self, study: Assigned) -> Floats:
        """What each row counts for in its block's mix of arms."""
        if study.clusters is None or not self.by_cluster:
            return study.unit_weights
        return 1 / np.bincount(study.clusters)[study.clusters]

    def shares(self, study: Assigned, start: Floats | None = None) -> Floats:
        """Each row's chance of each arm; 0 where its block lacks the arm.

        The odds in ``start`` are scaled until every block expects the mix that it has (iterative
        proportional fitting). By default they start equal, which gives a block's own shares.
        """
        in_arm, weights = study.in_arm, self.weights(study)

        def totals(grouping: Ints, by_arm: Floats | Bools) -> Floats:
            return np.array([group_sums(grouping, weights * values) for values in by_arm])

        chances = np.ones(in_arm.shape) if start is None else start.copy()
        mixes = [totals(grouping, in_arm) for grouping in self.groups]
        for _ in range(1 if start is None and len(mixes) == 1 else _MOST_ROUNDS):
            gap = 0.0
            for grouping, observed in zip(self.groups, mixes, strict=True):
                expected = totals(grouping, chances)
                chances *= (observed / np.maximum(expected, 1e-300))[:, grouping]
                chances /= chances.sum(axis=0)
                gap = max(gap, (np.abs(observed - expected) / observed.sum(axis=0)).max())
            if gap < _TOLERANCE:
                break
        return chances


def balancing_weights(arm: Ints, weights: Floats, chances: Floats) -> Floats:
    """Row weights under which every block has the study's own mix of arms.

    They are overlap weights (Li, Morgan and Zaslavsky, 2018): a block counts for as much as it can
    tell about the effect, which is next to nothing if it has one arm only.
    """
    mix = group_sums(arm, weights, len(chances))
    mix /= mix.sum()
    present = chances > 0
    precision = 1 / (present * mix[:, None] ** 2 / np.where(present, chances, 1)).sum(axis=0)
    inverse_chance = mix[arm] / chances[arm, np.arange(len(arm))]
    balancing = inverse_chance * precision * (mix @ present) ** 2
    return np.where(present.sum(axis=0) > 1, balancing, _LEAST_WEIGHT)
