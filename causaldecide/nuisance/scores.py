"""Outcome scores: for every row and arm, an unbiased score of the mean outcome under that arm."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from causaldecide.core.arrays import Bools, Floats, Ints, group_sums, take_rows
from causaldecide.core.errors import InputError, check_choice, listing, warn
from causaldecide.core.seeds import as_seed
from causaldecide.core.spelling import call
from causaldecide.core.types import ColumnName, Folds, RandomState
from causaldecide.data import provenance
from causaldecide.data.columns import read_complete_numbers
from causaldecide.data.family import Family
from causaldecide.data.study import Study, check_study
from causaldecide.inference.cumulants import Values
from causaldecide.inference.gains import Gain
from causaldecide.inference.intervals import Sampling
from causaldecide.inference.small_arms import widen_small_arms
from causaldecide.nuisance import cross_fitting

METHODS = ("dr", "paper")


def outcome_scores(
    study: Study,
    *,
    method: str = "dr",
    outcome_model: BaseEstimator | None = None,
    propensity_model: BaseEstimator | None = None,
    folds: Folds | None = 5,
    random_state: RandomState = 0,
) -> pd.DataFrame:
    """Return the scores table, to pass to `evaluate` as ``scores``.

    For each arm, ``score_<label>`` scores the mean outcome under it, and ``expected_<label>`` and
    ``propensity_<label>`` are the models behind that. With two arms and a binary outcome, they
    have the paper's names: ``s11``, ``s01``, ``s10`` and ``s00`` score the chance of each outcome
    (first digit) under each treatment (second digit), from ``mu11``, ``mu10`` and ``propensity``.

    Parameters
    ----------
    method : "dr" or "paper"
        Cross-fitted doubly robust (AIPW) scores, or the paper's, which assume random assignment.
    outcome_model, propensity_model : scikit-learn estimators, optional
        Classifiers, or a regressor for an amount.

    Examples
    --------
    >>> import causaldecide as cd
    >>> scores = outcome_scores(cd.datasets.simulate("constant", 20_000).study())
    >>> bool(abs((scores.s11 - scores.s10).mean() - 0.05) < 0.02)
    True
    """
    check_study(study)
    if check_choice("method", method, METHODS) == "paper":
        scores = Scores.unadjusted(study.y, study.arm, study.unit_weights)
    else:
        scores = Scores.cross_fitted(
            study, outcome_model, propensity_model, folds, as_seed(random_state)
        )
    return scores_table(study, scores)


def scores_table(study: Study, scores: Scores) -> pd.DataFrame:
    """See `outcome_scores`."""
    scarce = scores.adjusted & cross_fitting.scarce_arms(study, scores.propensity)
    if poor := scarce.any(axis=0).sum():
        warn(
            f"Poor overlap: {poor:,} of {len(study):,} rows had almost no chance of one arm. "
            "None is dropped, and intervals are wider for them. Consider limiting the study "
            "to rows that could have been in any arm."
        )
    method = "dr" if scores.adjusted else "paper"
    columns = scores.columns(study) | provenance.mark(method, study.encoder, study.row_hashes)
    return pd.DataFrame(columns, index=study.index, copy=False)


def _column_names(study: Study) -> list[list[str]]:
    """Of each arm's score, expected outcome and propensity. One that is empty is not written."""
    if study.n_arms == 2 and study.family.binary:
        return [["s10", "s11"], ["mu10", "mu11"], ["", "propensity"]]
    return [
        [f"{part}_{arm}" for arm in study.labels] for part in ("score", "expected", "propensity")
    ]


@dataclass(frozen=True)
class Scores:
    """One observed column, each row's arm, and the held-out models from which its scores follow.

    ``expected`` and ``propensity`` have axes (arm, row), the control first.
    """

    y: Floats
    arm: Ints
    expected: Floats
    propensity: Floats
    adjusted: bool = True

    @classmethod
    def cross_fitted(
        cls,
        study: Study,
        outcome_model: BaseEstimator | None = None,
        propensity_model: BaseEstimator | None = None,
        folds: Folds | None = None,
        random_state: RandomState = 0,
    ) -> Scores:
        chances = cross_fitting.propensities(study, propensity_model, folds, random_state)
        expected = cross_fitting.outcome_fit(study, outcome_model, folds, random_state).held_out
        return cls(study.y, study.arm, expected, chances)

    @classmethod
    def unadjusted(cls, y: Floats, arm: Ints, weights: Floats) -> Scores:
        """The paper's: each arm's own rows, divided by that arm's share."""
        sizes = group_sums(arm, weights)
        means, shares = group_sums(arm, weights * y) / sizes, sizes / sizes.sum()
        expected, chances = np.broadcast_to([[means], [shares]], (2, len(y), len(sizes))).mT
        return cls(y, arm, expected, chances, adjusted=False)

    def columns(self, study: Study) -> dict[str, Floats]:
        scored, *modelled = _column_names(study)
        columns = {}
        for arm in reversed(range(study.n_arms)):
            columns[scored[arm]] = self.mean(arm)
            if scored[arm] == f"s1{arm}":
                columns[f"s0{arm}"] = self.mean(arm, 1.0, -1.0)
        for names, by_arm in zip(modelled, (self.expected, self.propensity), strict=True):
            columns |= {names[a]: by_arm[a] for a in reversed(range(study.n_arms)) if names[a]}
        return columns

    @classmethod
    def read(cls, study: Study, table: pd.DataFrame) -> Scores:
        """Read a table from `outcome_scores`, aligned with the study, and check that it fits."""
        names, remedy = _column_names(study), f"Make it with {call('outcome_scores', 'study')}."
        needed = [name for part in names for name in part if name] + ["origin"]
        if absent := [name for name in needed if name not in table]:
            raise InputError(f"scores lacks {listing(absent)}. {remedy}", argument="scores")
        provenance.verify(study, table, "scores")
        expected, chances = (
            [read_complete_numbers(table[name], "scores") for name in part if name]
            for part in names[1:]
        )
        chances = chances if len(chances) > 1 else [1 - chances[0], chances[0]]
        adjusted = not str(table["origin"].iloc[0]).startswith("paper")
        scores = cls(study.y, study.arm, np.array(expected), np.array(chances), adjusted)
        tolerance = 1e-6 * np.abs(study.y).max()
        for arm, name in enumerate(names[0]):
            if not np.abs(scores.mean(arm) - table[name].to_numpy()).max() < tolerance:
                raise InputError(
                    f"scores was made for other outcomes or treatments than this study's. {remedy}",
                    argument="scores",
                )
        return scores

    @cached_property
    def family(self) -> Family:
        return Family.of(self.y)

    def take(self, rows: Bools | Ints | slice) -> Scores:
        models = take_rows(self.expected, rows), take_rows(self.propensity, rows)
        return Scores(self.y[rows], self.arm[rows], *models, self.adjusted)

    def inverse_weight(self, arm: int) -> Floats:
        return (self.arm == arm) / np.maximum(self.propensity[arm], 1e-300)

    def mean(self, arm: int, fixed: Values = 0.0, per_outcome: Values = 1.0) -> Floats:
        """The score for the mean of ``fixed + per_outcome * y``, if all were given ``arm``."""
        if not self.adjusted:
            return self.inverse_weight(arm) * (fixed + per_outcome * self.y)
        expected = self.expected[arm]
        return fixed + per_outcome * (expected + self.inverse_weight(arm) * (self.y - expected))

    def effect(self, arm: int = 1) -> Floats:
        return self.mean(arm) - self.mean(0)

    @property
    def expected_outcome(self) -> Floats:
        """Not knowing the arm: grf's ``Y.hat``."""
        return (self.propensity * self.expected).sum(axis=0)

    def unseen(self, study: Study, per_outcome: Values = 1.0) -> Floats | None:
        """The variance that rows would have added to each arm's effect, had they been in an arm
        that they seldom get. It has axes (treated arm, row), and is None where overlap is good."""
        scarce = self.adjusted & cross_fitting.scarce_arms(study, self.propensity)
        if not scarce.any():
            return None
        missed = scarce & (self.arm != np.arange(study.n_arms)[:, None])
        variance = per_outcome**2 * self.family.variance(self.expected, self.y)
        by_arm = missed * variance / np.maximum(self.propensity, 1e-12)
        return by_arm[1:] + by_arm[0]

    @cached_property
    def residuals(self) -> Floats:
        return self.y - self.expected[self.arm, np.arange(len(self.y))]

    def gain(self, study: Study, sampling: Sampling) -> Gain:
        """Each treated arm's effect on the outcome."""
        ones = np.ones((len(self.expected), 1))
        return gain_from(study, sampling, [(self, 0 * ones, ones)])

    def of_column(
        self, study: Study, name: ColumnName, rows: Bools | slice, random_state: int
    ) -> Scores:
        """The scores of another column observed afterwards. These cover the study's ``rows``."""
        observed = study.numbers(name, "revenue")
        if not self.adjusted:
            return Scores.unadjusted(observed[rows], self.arm, study.unit_weights[rows])

        def fit() -> Floats:
            """By the default model, in the folds of the study's own outcome."""
            fold = cross_fitting.outcome_fit(study, random_state=random_state).fold
            other = study._with(y=observed, family=Family.of(observed))
            return cross_fitting.outcome_fit(other, None, fold, random_state).held_out

        expected = study.remember(("expected column", name, random_state), fit)
        return replace(self, y=observed[rows], expected=expected[:, rows])


def gain_from(
    study: Study, sampling: Sampling, outcomes: Sequence[tuple[Scores, Floats, Floats]]
) -> Gain:
    """The gain from each treated arm, when each outcome is worth ``fixed + per_outcome * y``.

    ``outcomes`` has each one's scores with those two, whose axes are (arm, row).
    """

    def worth(arm: int) -> Floats:
        first, *rest = (scores.mean(arm, fixed[arm], rate[arm]) for scores, fixed, rate in outcomes)
        return sum(rest, first)

    main, control = outcomes[0][0], worth(0)
    weighted = np.empty((len(main.expected) - 1, len(main.y)))
    for arm, line in enumerate(weighted, 1):
        np.multiply(worth(arm) - control, sampling.weights, out=line)
    unseen = [scores.unseen(study, rate) for scores, _, rate in outcomes]
    variances = [v * sampling.weights**2 / sampling.people for v in unseen if v is not None]
    groups = None if main.adjusted else main.arm
    gain = Gain(weighted, sampling, np.sum(variances, axis=0) if variances else None, groups)
    residuals = [(scores.residuals, rate) for scores, _, rate in outcomes]
    return widen_small_arms(gain, main.arm, main.propensity, residuals)
