"""`Observations`: a study's rows as arrays, with its design. `Study` makes them from a frame."""

import copy
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from causaldecide.core.arrays import Bools, Floats, Ints
from causaldecide.core.types import ByArm, ColumnName, ColumnNames, Label
from causaldecide.data import columns
from causaldecide.data.blocks import Blocks
from causaldecide.data.coding import Arms, count_arms
from causaldecide.data.counts import one_each, spread_over
from causaldecide.data.covariates import Category, Numeric
from causaldecide.data.encoding import Encoder, Hashes
from causaldecide.data.family import Family
from causaldecide.data.finding import Finding
from causaldecide.data.frames import column
from causaldecide.data.names import as_list, covariate_names

# Beyond so many rows, methods that pass over every row many times give way to ones that do not.
LARGE_STUDY = 20_000


class Observations:
    """`Study` describes the attributes. Arrays by arm have axes (arm, row), the control first."""

    data: pd.DataFrame
    outcome: ColumnName
    treatment: ColumnName
    covariates: list[ColumnName]
    cluster: ColumnName
    strata: ColumnNames
    weights: ColumnName
    counts: ColumnName
    propensity: ByArm[float | ColumnName]
    labels: list[Label]
    arms: pd.DataFrame
    family: Family
    encoder: Encoder
    y: Floats
    arm: Ints
    row_weights: Floats | None
    clusters: Ints | None
    blocks: Blocks | None
    known_propensities: Floats | None
    _cache: dict[Hashable, Any]
    # With defaults, for studies that were saved without them.
    adjust_for: Sequence[ColumnName] = ()
    accept: Sequence[str] = ()
    findings: Sequence[Finding] = ()
    offered: Bools | None = None
    adjusting: Sequence[Numeric | Category] = ()
    people: Floats | None = None

    def __len__(self) -> int:
        return len(self.y)

    @property
    def row_people(self) -> Floats:
        """How many people each row stands for: one, unless the rows are bundles."""
        return np.broadcast_to(1.0, len(self)) if self.people is None else self.people

    @property
    def headcount(self) -> int:
        return len(self) if self.people is None else round(self.people.sum())

    @property
    def in_replicates(self) -> bool:
        """Whether ``clusters`` are only the replicates of `data.counts`."""
        return self.people is not None and self.cluster is None

    def people_rows(self, most: float) -> Ints:
        """The row of each person in `one_row_each`."""
        return np.arange(len(self)) if self.people is None else spread_over(self.people, most)

    def one_row_each(self, most: float) -> Self:
        """For what cannot take bundles, a row for each of at most so many of their people."""

        def make() -> Any:
            part = self.subset(self.people_rows(most))
            each = part.unit_weights / part.row_people
            part.row_weights = each / each.mean() if np.ptp(each) > 1e-6 * each.max() else None
            part.clusters, part.people = None if self.in_replicates else part.clusters, None
            part.data = one_each(part.data, self.counts)
            return part._recounted()

        return self if self.people is None else self.remember(("one row each", most), make)

    @property
    def outcome_sample(self) -> Floats:
        """Outcomes in their people's proportions, with every row's among them."""
        return self.y if self.people is None else np.r_[self.y, self.y[self.people_rows(1e6)]]

    @property
    def index(self) -> pd.Index:
        return self.data.index

    @property
    def n_arms(self) -> int:
        """The control counts as one."""
        return len(self.labels)

    @property
    def arm_names(self) -> list[str]:
        """What a message calls each arm, as in "the treated rows"."""
        return ["control", *(["treated"] if self.n_arms == 2 else map(repr, self.labels[1:]))]

    @property
    def outcome_type(self) -> str:
        return self.family.name

    @property
    def w(self) -> Floats:
        return self.remember("w", lambda: (self.arm > 0).astype(np.float64))

    @property
    def in_arm(self) -> Bools:
        """Whether each row was in each arm."""
        return self.arm == np.arange(self.n_arms)[:, None]

    @property
    def known_propensity(self) -> Floats | float | None:
        """The declared chance of being treated at all."""
        if self.known_propensities is None:
            return None
        treated = self.known_propensities[1:].sum(axis=0)
        return float(treated[0]) if len(treated) == 1 else treated

    @property
    def chances_are_given(self) -> bool:
        """Whether the user gave the chances as numbers, so that no block can change them."""
        return self.propensity not in (None, "randomized")

    @property
    def eligible(self) -> Bools | None:
        """Which rows could have had each treated arm, with axes (arm, row); None if all could.

        That follows from the declared chances or else from ``offered``, the arms of a row's block.
        """
        known = self.known_propensities
        return self.offered if known is None or known.all() else known[1:] > 0

    @property
    def x(self) -> Floats:
        return self.remember("x", lambda: self.encoder.encode(self.data))

    @property
    def row_hashes(self) -> Hashes:
        return self.remember("row_hashes", lambda: self.encoder.hash_rows(self.data))

    @property
    def unit_weights(self) -> Floats:
        """Weights with mean 1; all ones if none were given."""
        return np.ones(len(self)) if self.row_weights is None else self.row_weights

    @property
    def n_clusters(self) -> int:
        """The number of independent units: clusters, or else rows."""
        return len(self) if self.clusters is None else int(self.clusters.max()) + 1

    @property
    def block_shares(self) -> Floats:
        """Each arm's share of each row's block. It needs ``blocks``."""
        blocks = self.blocks
        assert blocks is not None
        return self.remember("block_shares", lambda: blocks.shares(self))

    @property
    def named_columns(self) -> list[ColumnName]:
        """Those that the user gave a role."""
        given = self.propensity
        return [
            *(self.outcome, self.treatment, self.cluster, self.weights, self.counts),
            *(given.values() if isinstance(given, Mapping) else [given]),
            *as_list(self.strata),
            *self.covariates,
            *self.adjust_for,
        ]

    def unused_columns(self) -> list[ColumnName]:
        names = self.data.columns
        return list(names[~names.isin(self.named_columns) & ~names.duplicated(keep=False)])

    def record(self, finding: Finding) -> Finding:
        """Keep a finding of the audit, as accepted if the user has overruled it, and return it."""
        finding = finding.unless_in(list(self.accept))
        self.findings = [*(kept for kept in self.findings if kept.name != finding.name), finding]
        return finding

    def remember[T](self, key: Hashable, make: Callable[[], T]) -> T:
        """Compute something once for these rows, so that learners and scores can share it."""
        if key not in self._cache:
            self._cache[key] = make()
        return self._cache[key]

    def forget(self, *keys: Hashable) -> None:
        """Free the memory of what is remembered. It is made again when next needed."""
        for key in keys:
            self._cache.pop(key, None)

    def numbers(self, name: ColumnName, role: str) -> Floats:
        """A complete numeric column."""
        values = column(self.data, name, role)
        return columns.read_complete_numbers(values, role, self.encoder.missing)

    def groups(self, name: ColumnName, role: str) -> Ints:
        """An id column as group numbers."""
        return columns.read_groups(column(self.data, name, role), role, self.encoder.missing)

    def subset(self, rows: Bools | Ints) -> Self:
        """Some rows, with the same encoding and nothing that was fitted on the others."""
        part = self._with(data=self.data.iloc[rows], y=self.y[rows], arm=self.arm[rows])
        part._cache = {k: self._cache[k][rows] for k in ("x", "row_hashes") if k in self._cache}
        if self.clusters is not None:
            part.clusters = pd.factorize(self.clusters[rows])[0]
        if self.blocks is not None:
            part.blocks = self.blocks.take(rows)
        if self.row_weights is not None:
            part.row_weights = self.row_weights[rows] / self.row_weights[rows].mean()
        if self.known_propensities is not None and self.known_propensities.shape[1] > 1:
            part.known_propensities = self.known_propensities[:, rows]
        if self.offered is not None:
            part.offered = self.offered[:, rows]
        if self.people is not None:
            part.people = self.people[rows]
        return part._recounted()

    def without_outcomes(self) -> Self:
        """For what must not depend on them, such as folds that are stratified by arm alone."""
        return self._with(y=np.zeros(len(self)))

    def with_covariates(self, names: Iterable[ColumnName]) -> Self:
        """The same rows with more covariates."""
        if not (new := tuple(n for n in names if n not in [*self.covariates, *self.adjust_for])):
            return self
        covariate_names(new, self.outcome, self.treatment)
        learn = partial(Encoder.learn, self.data, new, self.encoder.missing)
        return self.remember(("with_covariates", new), lambda: self._extended(learn().covariates))

    @property
    def adjusted(self) -> Self:
        """The rows as outcome and propensity models see them, with ``adjust_for`` as covariates."""
        if not self.adjusting:
            return self
        emptied = {"adjust_for": (), "adjusting": ()}
        return self.remember("adjusted", partial(self._extended, self.adjusting, **emptied))

    def _extended(self, more: Sequence[Numeric | Category], **changes: object) -> Self:
        encoder = replace(self.encoder, covariates=[*self.encoder.covariates, *more])
        return self._with(covariates=encoder.names, encoder=encoder, **changes)

    def rows_of_pair(self, arm: int) -> Bools:
        """The rows of one treated arm, and the control rows that could have had it."""
        rows = (self.arm == 0) | (self.arm == arm)
        return rows if (eligible := self.eligible) is None else rows & eligible[arm - 1]

    def _recounted(self) -> Self:
        arms = Arms(self.arm, self.labels, list(range(self.n_arms)))
        self.arms = count_arms(arms, self.y, self.family, self.people)
        return self

    def _with(self, **changes: object) -> Self:
        other = copy.copy(self)
        other.__dict__.update(changes, _cache={})
        return other

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_cache": {}}
