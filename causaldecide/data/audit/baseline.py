"""`Baseline`: the arms that rows got, beside those that the analysis expects of them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from causaldecide.core.arrays import Bools, Floats, Ints, group_sums
from causaldecide.core.types import ColumnName
from causaldecide.data.covariates import Numeric
from causaldecide.data.encoding import Encoder
from causaldecide.data.fences import standardise
from causaldecide.data.observations import Observations

# A sample this large shows any correlation above 0.02, and weaker ones hardly bias an effect.
_MOST_ROWS = 50_000
# Of a study in bundles. Enough for a thousand strata to show their mix of arms.
AUDITED_PEOPLE = 200_000
# These keep the audit of a very wide study to a second or two.
_MOST_CELLS, _MOST_REGRESSORS = 5_000_000, 200
# If less of the treatment's variance than this lies within groups, they were assigned whole.
LEAST_WITHIN = 0.1
# Bernstein's bound is cautious: at this level, 1 in 10,000 random assignments fails it or fewer.
_LEVEL = 1e-3


def sample_rows(study: Observations, among: Bools | None = None) -> Bools:
    """A random sample, the same in every run."""
    among = np.ones(len(study), dtype=bool) if among is None else among
    most = min(_MOST_ROWS, _MOST_CELLS // len(study.encoder.features))
    chosen = among & (np.random.default_rng(0).random(len(study)) < most / among.sum())
    # Even the smallest arm must be seen.
    chosen[[int(np.argmax(in_arm)) for in_arm in study.in_arm]] = True
    return chosen


def counts_by_arm(arm: Ints, groups: Ints, n_arms: int) -> Floats:
    """Rows, with axes (arm, group)."""
    return np.array([group_sums(groups, arm == a) for a in range(n_arms)])


def assigned_whole(study: Observations, groups: Ints | None) -> bool:
    """Whether the arm hardly varies within the groups."""
    if groups is None:
        return False
    counts = counts_by_arm(study.arm, groups, study.n_arms)
    within = len(study) - ((counts**2).sum(axis=0) / counts.sum(axis=0)).sum()
    return bool(within < LEAST_WITHIN * (len(study) - (counts.sum(axis=1) ** 2).sum() / len(study)))


def assigned_rows(study: Observations) -> Bools:
    """A row for each draw of an arm: one of each cluster if those were assigned whole, else all."""
    if assigned_whole(study, study.clusters):
        return ~pd.Series(study.clusters).duplicated().to_numpy()
    return np.ones(len(study), dtype=bool)


@dataclass(frozen=True)
class Baseline:
    """``sample`` holds the study's ``rows``, each of which was assigned on its own.

    ``designed`` are their chances of each arm by the design alone: as declared, or else the mix of
    their block or of the study. Arrays by arm have axes (arm, row).
    """

    sample: Observations
    rows: Bools | Ints
    designed: Floats

    @classmethod
    def of(cls, study: Observations) -> Baseline:
        def make() -> Baseline:
            if study.people is not None:
                of_people = cls.of(study.one_row_each(AUDITED_PEOPLE))
                return replace(of_people, rows=study.people_rows(AUDITED_PEOPLE)[of_people.rows])
            rows = sample_rows(study, assigned_rows(study))
            sample = study.subset(rows)
            if study.chances_are_given and sample.known_propensities is not None:
                chances = sample.known_propensities
            elif study.blocks is not None:
                chances = study.block_shares[:, rows]
            else:
                chances = np.average(sample.in_arm, 1, sample.unit_weights, keepdims=True)
            return cls(sample, rows, np.broadcast_to(chances, sample.in_arm.shape))

        return study.remember("baseline", make)

    @cached_property
    def encoder(self) -> Encoder:
        return self.sample.adjusted.encoder

    @cached_property
    def covariate_names(self) -> list[ColumnName]:
        """The covariate behind each column of `x`."""
        names = [
            covariate.name
            for covariate, at in self.encoder.blocks()
            for _ in range(at.start, at.stop)
        ]
        with_gaps = [c.name for c in self.encoder.covariates if isinstance(c, Numeric) and c.gaps]
        return [*(names or [None]), *with_gaps]

    @cached_property
    def x(self) -> Floats:
        """The covariates and the columns that are adjusted for, standardised."""
        return standardise(self.encoder.fill(self.sample.adjusted.x))[0]

    def regression(self, targets: Floats, training: Bools | slice = slice(None)) -> Floats:
        """The linear fit on `x` of each line of ``targets``, less its mean, for every row."""
        x, targets = self.x[training], targets[:, training]
        moments = (targets - targets.mean(axis=1, keepdims=True)) @ x
        kept = np.argsort(-np.abs(moments).max(axis=0))[:_MOST_REGRESSORS]
        gram = x[:, kept].T @ x[:, kept] + np.eye(len(kept))
        return np.linalg.solve(gram, moments[:, kept].T).T @ self.x[:, kept].T

    @cached_property
    def prognosis(self) -> Floats:
        """What the covariates say of the outcome, whatever the arm."""
        sample = self.sample
        means = group_sums(sample.arm, sample.y) / np.maximum(np.bincount(sample.arm), 1)
        return self.regression((sample.y - means[sample.arm])[None])[0]

    @cached_property
    def imbalance(self) -> Floats:
        """`excess` of each column of `x`, of each one's square, and last of the `prognosis`."""
        return self.excess(np.column_stack([self.x, self.x**2, self.prognosis]), self.designed)

    @property
    def imbalance_by_column(self) -> Floats:
        return np.maximum(*self.imbalance[:-1].reshape(2, -1))

    @property
    def confounded(self) -> bool:
        """Whether the arm depends on the covariates."""
        return bool(self.imbalance.max() > 1)

    @cached_property
    def allowed(self) -> Floats:
        """The chances given the design and the covariates, by a linear probability model."""
        if not self.confounded:
            return self.designed
        chances = self.designed + self.regression(self.sample.in_arm - self.designed)
        chances = np.clip(chances, 1e-3, None) * (self.designed > 0)
        return chances / chances.sum(axis=0)

    def excess(self, columns: Floats, chances: Floats, centred: bool = True) -> Floats:
        """How far each column goes with some arm, as a multiple of what chance can explain.

        Above 1, the column's sum over that arm breaks Bernstein's inequality, with Bonferroni's
        allowance for the arms and columns. Unlike a normal test, this holds for rare values, small
        arms and unequal weights.
        """
        sample, weights = self.sample, self.sample.unit_weights
        terms = weights[:, None] * (columns - centred * np.average(columns, 0, weights))
        residuals = sample.in_arm - chances
        variance = (chances * (1 - chances)) @ terms**2
        if sample.n_clusters < len(sample) and sample.clusters is not None:
            # Parts of a cluster may have been assigned together.
            for arm, residual in enumerate(residuals):
                totals = pd.DataFrame(residual[:, None] * terms).groupby(sample.clusters).sum()
                variance[arm] = np.maximum(variance[arm], totals.var() * len(totals))
        sums, largest = np.abs(residuals @ terms), np.abs(terms).max(axis=0)
        exponent = sums**2 / (2 * (variance + largest * sums / 3) + 1e-9)
        return exponent.max(axis=0) / np.log(2 * (sample.n_arms - 1) * columns.shape[1] / _LEVEL)

    def shift(self, groups: Ints) -> float:
        """How far comparing rows within the groups moves some arm's effect, in standard errors."""
        sample, shifts = self.sample, [0.0]
        for arm in range(1, sample.n_arms):
            rows = sample.rows_of_pair(arm)
            odds = self.allowed[arm, rows] / (self.allowed[[0, arm]][:, rows].sum(axis=0) + 1e-12)
            table = pd.DataFrame({"arm": (sample.arm[rows] == arm) - odds})
            table["y"] = (sample.y - self.prognosis)[rows]
            pooled = table - table.mean()
            within = table - table.groupby(groups[rows]).transform("mean")
            spreads = [part["arm"] @ part["arm"] for part in (pooled, within)]
            if spreads[1] > LEAST_WITHIN * spreads[0] and pooled["y"].any():
                gap = pooled["arm"] @ pooled["y"] / spreads[0]
                gap -= within["arm"] @ within["y"] / spreads[1]
                shifts.append(abs(gap) * np.sqrt(spreads[0]) / pooled["y"].std())
        return max(shifts)
