"""Outcome scores: per row, an unbiased score for each outcome-by-treatment cell."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from causaldecide.core.arrays import Floats, group_sums
from causaldecide.core.errors import InputError, check_choice, listing, warn
from causaldecide.core.seeds import derive_seeds
from causaldecide.data import provenance
from causaldecide.data.columns import read_complete_numbers
from causaldecide.data.study import Study, check_study
from causaldecide.nuisance import cross_fitting

METHODS = ("dr", "paper")
_MODEL_COLUMNS = ("mu11", "mu10", "propensity")


def outcome_scores(
    study: Study,
    *,
    method: str = "dr",
    outcome_model: Any = None,
    propensity_model: Any = None,
    folds: Any = 5,
    random_state: Any = 0,
) -> pd.DataFrame:
    """Return the scores table, to pass to `evaluate` as ``scores``.

    ``s11``, ``s01``, ``s10`` and ``s00`` score the chance of each outcome (first digit) under each
    treatment (second digit). ``mu11``, ``mu10`` and ``propensity`` are the models behind them.

    Parameters
    ----------
    method : "dr" or "paper"
        Cross-fitted doubly robust (AIPW) scores, or the paper's, which assume random assignment.
    outcome_model, propensity_model : scikit-learn classifiers, optional

    Examples
    --------
    >>> import causaldecide as cd
    >>> scores = outcome_scores(cd.datasets.simulate("constant", 20_000).study())
    >>> bool(abs((scores.s11 - scores.s10).mean() - 0.05) < 0.02)
    True
    """
    check_study(study)
    if check_choice("method", method, METHODS) == "paper":
        found = Scores.unadjusted(study.y, study.w, study.unit_weights)
    else:
        derive_seeds(random_state, 1)
        chance = cross_fitting.propensity(study, propensity_model, folds, random_state)
        mu11, mu10 = cross_fitting.outcome_fit(study, outcome_model, folds, random_state).held_out
        found = Scores(study.y, study.w, mu11, mu10, chance, adjusted=True)
        if poor := cross_fitting.poor_overlap(study, chance).sum():
            low, high = cross_fitting.overlap_limits(study)
            warn(
                f"Poor overlap: {poor:,} of {len(study):,} rows have a chance of treatment below "
                f"{low:.3g} or above {high:.3g}. None is dropped, and intervals are wider for "
                "them. Consider limiting the study to rows that could have been in either arm."
            )
    columns = {f"s{y}{w}": found.cell(y, w) for w in (1, 0) for y in (1, 0)}
    columns |= {name: getattr(found, name) for name in _MODEL_COLUMNS}
    columns |= provenance.mark(method, study.encoder, study.row_hashes)
    return pd.DataFrame(columns, index=study.index, copy=False)


@dataclass(frozen=True)
class Scores:
    """Outcomes, treatments and the held-out models from which every score follows."""

    y: Floats
    w: Floats
    mu11: Floats
    mu10: Floats
    propensity: Floats
    adjusted: bool

    @classmethod
    def unadjusted(cls, y: Floats, w: Floats, weights: Floats) -> "Scores":
        """The paper's: each arm's own rows, divided by that arm's share."""
        arms = w.astype(np.int8)
        sizes = group_sums(arms, weights)
        control, treated = group_sums(arms, weights * y) / sizes
        constants = (treated, control, sizes[1] / sizes.sum())
        mu11, mu10, share = (np.broadcast_to(value, len(y)) for value in constants)
        return cls(y, w, mu11, mu10, share, adjusted=False)

    @classmethod
    def read(cls, study: Study, table: pd.DataFrame) -> "Scores":
        """Read a table from `outcome_scores`, aligned with the study, and check that it fits."""
        if absent := [c for c in ("s11", "s10", *_MODEL_COLUMNS, "origin") if c not in table]:
            raise InputError(f"scores lacks {listing(absent)}. Make it with outcome_scores(study).")
        provenance.verify(study, table, "scores")
        mu11, mu10, chance = (read_complete_numbers(table[c], "scores") for c in _MODEL_COLUMNS)
        adjusted = not str(table["origin"].iloc[0]).startswith("paper")
        found = cls(study.y, study.w, mu11, mu10, chance, adjusted)
        for w in (1, 0):
            if not np.abs(found.cell(1, w) - table[f"s1{w}"].to_numpy()).max() < 1e-6:
                raise InputError(
                    "scores was made for other outcomes or treatments than this study's. "
                    "Make it with outcome_scores(study)."
                )
        return found

    def take(self, rows: Any) -> "Scores":
        mu11, mu10, chance = self.mu11[rows], self.mu10[rows], self.propensity[rows]
        return Scores(self.y[rows], self.w[rows], mu11, mu10, chance, self.adjusted)

    def inverse_weight(self, w: int) -> Floats:
        return self.w / self.propensity if w else (1 - self.w) / (1 - self.propensity)

    def mean(self, w: int, observed: Floats, expected: Any) -> Floats:
        """The score for the mean of anything observed, had everyone been given treatment ``w``."""
        if not self.adjusted:
            return self.inverse_weight(w) * observed
        return expected + self.inverse_weight(w) * (observed - expected)

    def cell(self, y: int, w: int) -> Floats:
        mu = self.mu11 if w else self.mu10
        return self.mean(w, self.y, mu) if y else self.mean(w, 1 - self.y, 1 - mu)


def expected_revenue(study: Study, name: Any, random_state: int) -> Floats:
    """Cross-fitted revenue under treatment and under control, with axes (arm, row).

    Within each arm it is a ridge regression on the chance of outcome 1, alone and times each
    covariate.
    """

    def fit() -> Floats:
        outcome = cross_fitting.outcome_fit(study, None, None, random_state)
        x = study.encoder.fill(study.x)
        x = np.clip((x - x.mean(axis=0)) / np.maximum(x.std(axis=0), 1e-12), -4, 4)
        penalty = np.diag(np.r_[1e-6, 1e-2, np.full(x.shape[1], 100.0)])
        rows = [np.flatnonzero(outcome.fold == k) for k in range(outcome.fold.max() + 1)]
        observed, found = study.numbers(name, "revenue"), np.empty((2, len(study)))
        for a, chance in enumerate(outcome.held_out):
            design = np.column_stack([np.ones(len(x)), chance, x * chance[:, None] / chance.mean()])
            weighted = design * (study.unit_weights * (study.w == 1 - a))[:, None]
            grams = np.array([weighted[own].T @ design[own] for own in rows])
            moments = np.array([observed[own] @ weighted[own] for own in rows])
            for own, gram, moment in zip(rows, grams, moments, strict=True):
                others = grams.sum(axis=0) - gram + penalty, moments.sum(axis=0) - moment
                found[a, own] = design[own] @ np.linalg.solve(*others)
        return found

    return study.remember(("revenue", name, random_state), fit)
