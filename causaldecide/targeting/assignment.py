"""Which arm a tree's leaves give each row, under eligibility, units and limits."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from causaldecide.core.arrays import Bools, Floats, Ints, group_sums
from causaldecide.core.types import ColumnName, Label
from causaldecide.data.columns import read_groups
from causaldecide.data.frames import column
from causaldecide.data.study import Study
from causaldecide.decision.allocation import allocate
from causaldecide.decision.limits import Limits
from causaldecide.decision.lists import read_eligible
from causaldecide.decision.rankers import unit_totals
from causaldecide.targeting.bands import Bands
from causaldecide.targeting.cutoffs import Cutoff, draw_tickets, find_cutoffs
from causaldecide.targeting.leaves import Leaf, leaf_of, turns_of


@dataclass(frozen=True, repr=False, kw_only=True)
class Assignment:
    """``eligible`` has each treated arm's column, or a flag. Under limits, ``reached`` and
    ``spend`` are by leaf and, if there are units, ``cutoffs`` by treated arm."""

    bands: list[Bands]
    leaves: list[Leaf]
    labels: list[Label]
    unit: ColumnName
    eligible: list[ColumnName | bool]
    missing: frozenset[str]
    reached: Floats | None = None
    spend: Floats | None = None
    cutoffs: list[Cutoff] | None = None

    @property
    def used(self) -> list[int]:
        """The places in ``bands`` of the covariates that some rule tests."""
        return sorted({j for leaf in self.leaves for j in leaf.allowed})

    def _leaf_of(self, rows: pd.DataFrame) -> Ints:
        codes = np.zeros((len(self.bands), len(rows)), dtype=np.int8)
        for j in self.used:
            values = column(rows, self.bands[j].covariate.name, "covariate")
            codes[j] = self.bands[j].read(values, self.missing)
        return leaf_of(self.leaves, codes)

    def _may_have(self, rows: pd.DataFrame) -> Bools:
        """With axes (arm, row), the control first."""
        entries: dict[Label, ColumnName] = dict(enumerate([True, *self.eligible]))
        return np.asarray(read_eligible(entries, rows, list(entries)))

    def _arms_of_rows(self, rows: pd.DataFrame, at: Ints) -> Ints:
        arm = np.array([leaf.arm for leaf in self.leaves])[at]
        arm *= self._may_have(rows)[arm, np.arange(len(arm))]
        if self.reached is None:
            return arm
        turn, share = pd.Series(arm > 0).groupby(at).cumsum().to_numpy(), self.reached[at]
        return arm * (np.floor(turn * share) > np.floor((turn - 1) * share))

    def _unit_totals(self, rows: pd.DataFrame, at: Ints) -> Floats:
        """The ``ecp`` of each row's unit, with axes (arm, row), the control first."""
        units = read_groups(column(rows, self.unit, "unit"), "unit", self.missing)
        ecp = np.array([np.r_[0, leaf.ecp] for leaf in self.leaves])[at].T
        return unit_totals(np.where(self._may_have(rows), ecp, -np.inf), units)[:, units]

    def _arms_of_units(self, rows: pd.DataFrame, at: Ints) -> Ints:
        totals = self._unit_totals(rows, at)
        arm = totals.argmax(axis=0)
        if self.cutoffs is not None:
            tickets = draw_tickets(rows[self.unit])
            for number, cutoff in enumerate(self.cutoffs, 1):
                arm[(arm == number) & ~cutoff.admits(totals[number], tickets)] = 0
        return arm

    def within(self, limits: Limits, study: Study) -> Self:
        """The same rules, cut off where ``limits`` per row run out on the study's rows."""
        rows, weights, count = study.data, study.unit_weights / len(study), len(self.leaves)
        at, spend = self._leaf_of(rows), np.array([leaf.spend for leaf in self.leaves]).T
        if self.unit is None:
            size = group_sums(at, weights * (self._arms_of_rows(rows, at) > 0), count)
            turns = turns_of(self.leaves)
            policy = allocate(turns, limits.resources(spend), size, True).policy
            reached, spent = policy.sum(axis=0), (policy * spend).sum(axis=0) * size
            return replace(self, reached=reached.round(9), spend=spent)
        units = study.groups(self.unit, "unit")
        places = weights / np.bincount(units, study.row_people)[units]
        resources = limits.resources(unit_totals(spend[:, at], units)[:, units], 1, places.sum())
        totals, tickets = self._unit_totals(rows, at), draw_tickets(rows[self.unit])
        tree = replace(self, cutoffs=find_cutoffs(totals, tickets, resources, places))
        arm = tree._arms_of_units(rows, at)
        per_row = (1.0, arm > 0, (arm > 0) * spend[arm - 1, at])
        size, treated, spent = (group_sums(at, weights * values, count) for values in per_row)
        return replace(tree, reached=(treated / size).round(9), spend=spent)
