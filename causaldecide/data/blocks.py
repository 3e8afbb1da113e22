"""Blocks: groups of rows that each have their own mix of arms, such as a trial's sites.

Rows are then compared within their block. A model cannot be left to do that where blocks are many
and small, because it shrinks them together and so leaves part of the confounding in.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from causaldecide.core.arrays import Bools, Floats, Ints, group_sums
from causaldecide.core.errors import InputError

_ROUNDS = 30
_LEAST_WEIGHT = 1e-3


@dataclass(frozen=True)
class Blocks:
    """One or more ways of grouping the rows.

    Attributes
    ----------
    names : list
        The columns that they come from.
    groups : array
        Each row's group, with axes (grouping, row).
    by_cluster : bool
        Whether whole clusters were assigned, so that a block's mix is that of its clusters.
    fault : str
        Why no effect can be estimated within these blocks, if that is so.
    """

    names: list[Any]
    groups: Ints
    by_cluster: bool = False
    fault: str = ""

    def require_overlap(self) -> None:
        if self.fault:
            raise InputError(self.fault)

    def take(self, rows: Bools) -> "Blocks":
        groups = np.array([pd.factorize(own[rows])[0] for own in self.groups], dtype=np.int32)
        return replace(self, groups=groups)

    def _weights(self, study: Any) -> Floats:
        if not self.by_cluster:
            return study.unit_weights
        return 1 / np.bincount(study.clusters)[study.clusters]

    def shares(self, study: Any, start: Floats | None = None) -> Floats:
        """Each row's chance of each arm, with axes (arm, row); 0 where its block lacks the arm.

        The odds in ``start`` are scaled until every block expects the mix that it has (iterative
        proportional fitting). By default they start equal, which gives a block's own shares.
        """
        weights, arms = self._weights(study), range(study.n_arms)
        chances = np.ones((study.n_arms, len(study))) if start is None else start.copy()
        given = weights * (study.arm == np.array(arms)[:, None])
        seen = [np.array([group_sums(own, one) for one in given]) for own in self.groups]
        for _ in range(1 if start is None and len(seen) == 1 else _ROUNDS):
            gap = 0.0
            for own, observed in zip(self.groups, seen, strict=True):
                expected = np.array([group_sums(own, weights * chances[a]) for a in arms])
                chances *= (observed / np.maximum(expected, 1e-300))[:, own]
                chances /= chances.sum(axis=0)
                gap = max(gap, (np.abs(observed - expected) / observed.sum(axis=0)).max())
            if gap < 1e-4:
                break
        return chances

    def balancing_weights(self, study: Any) -> Floats:
        """Row weights under which every block has the study's own mix of arms.

        They are overlap weights (Li, Morgan and Zaslavsky, 2018): a block counts for as much as
        it can tell about the effect, which is next to nothing if it has one arm only.
        """
        self.require_overlap()
        chances = study.block_shares
        mix = group_sums(study.arm, self._weights(study), study.n_arms)
        mix /= mix.sum()
        present = chances > 0
        telling = 1 / (present * mix[:, None] ** 2 / np.where(present, chances, 1)).sum(axis=0)
        own = mix[study.arm] / chances[study.arm, np.arange(len(study))]
        weights = own * telling * (mix @ present) ** 2
        return np.where(present.sum(axis=0) > 1, weights, _LEAST_WEIGHT)
