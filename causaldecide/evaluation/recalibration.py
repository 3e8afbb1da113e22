"""Recalibrating any estimates table, which the paper names as the ECP ranker's precondition."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from causaldecide.core.arrays import Bools, Floats
from causaldecide.core.errors import InputError
from causaldecide.data import provenance
from causaldecide.data.family import BINARY
from causaldecide.data.folds import make_folds, training_rows
from causaldecide.data.frames import as_frame
from causaldecide.data.study import Study, check_study
from causaldecide.decision.estimates import estimate_columns, read_means
from causaldecide.decision.means import Means
from causaldecide.nuisance.scores import Scores, outcome_scores


@dataclass(frozen=True)
class Recalibration:
    """Two increasing lines: one for ``ite``, and one for the log odds of ``p11``.

    Fit them on held-out estimates, and apply them to the same learner's estimates for new rows.

    Examples
    --------
    >>> import causaldecide as cd
    >>> sim = cd.datasets.simulate("smooth", 20_000)
    >>> timid = sim.truth.assign(ite=sim.truth.ite / 2)
    >>> round(Recalibration.fit(sim.study(), timid).ite_slope)
    2
    """

    ite_intercept: float
    ite_slope: float
    p11_intercept: float
    p11_slope: float

    @classmethod
    def fit(
        cls, study: Study, estimates: Any, *, scores: Any = None, random_state: Any = 0
    ) -> "Recalibration":
        """Fit on every row that has held-out estimates."""
        _, found, row_scores = _read(study, estimates, scores, random_state)
        return _fit(study, found, row_scores, ~np.isnan(found.effect[0]))

    def apply(self, estimates: Any) -> pd.DataFrame:
        """Return the table with new ``ite``, ``p11`` and ``p10``. The learner's standard errors do
        not describe these, and are dropped."""
        table = as_frame(estimates, "estimates")
        found = read_means([table], BINARY)
        return _replace(table, *self._map(found.effect[0], found.treated[0]))

    def _map(self, ite: Floats, p11: Floats) -> tuple[Floats, Floats]:
        index = self.p11_intercept + self.p11_slope * _log_odds(p11)
        return self.ite_intercept + self.ite_slope * ite, expit(index)


def recalibrate(
    study: Study,
    estimates: Any,
    *,
    folds: Any = 5,
    scheme: str = "auto",
    scores: Any = None,
    random_state: Any = 0,
) -> pd.DataFrame:
    """Return held-out estimates with each fold recalibrated on other folds.

    The table's own ``fold`` column is used if it has one. Under the default scheme each fold is
    recalibrated on the earlier ones, so `evaluate` stays valid and the first scored fold becomes
    NaN; ``"kfold"`` keeps every row.
    """
    table, found, row_scores = _read(study, estimates, scores, random_state)
    scored = ~np.isnan(found.effect[0])
    fold = make_folds(study, table.get("fold", folds), random_state)
    ite, p11 = np.full((2, len(study)), np.nan)
    for k, train in training_rows(fold, scheme).items():
        if (rows := (fold == k) & scored).any() and (train & scored).any():
            lines = _fit(study, found, row_scores, train & scored)
            ite[rows], p11[rows] = lines._map(found.effect[0][rows], found.treated[0][rows])
    if np.isnan(ite).all():
        raise InputError("Recalibration needs estimates in at least two folds. Use more folds.")
    result = _replace(table, ite, p11).assign(fold=fold.astype(int))
    if scheme == "kfold" and "origin" in result:
        result = result.assign(**provenance.mark("kfold", study.encoder, study.row_hashes))
    return result


def _read(study: Study, estimates: Any, scores: Any, seed: Any) -> tuple[Any, Means, Scores]:
    as_frame(estimates, "estimates")
    table = check_study(study).align(estimates, "estimates")
    found = read_means([table], BINARY)
    provenance.verify(study, table, "the estimates table")
    scores = outcome_scores(study, random_state=seed) if scores is None else scores
    return table, found, Scores.read(study, study.align(scores, "scores"))


def _fit(study: Study, found: Means, scores: Scores, rows: Bools) -> Recalibration:
    from sklearn.linear_model import LinearRegression, LogisticRegression

    own, weights = scores.take(rows), study.unit_weights[rows]
    treated = own.arm == 1
    if len(np.unique(own.y[treated])) < 2:
        raise InputError(
            f"The {treated.sum():,} treated rows to recalibrate on do not have both outcomes. "
            "Use fewer folds or more data."
        )
    # A negative slope would turn noise into a reversed ranking; then the line is flat instead.
    effect = LinearRegression(positive=True)
    effect.fit(found.effect[0][rows, None], own.effect(), weights)
    index = _log_odds(found.treated[0][rows][treated, None])
    inverse = (weights * own.inverse_weight(1))[treated]
    rate = LogisticRegression(C=100).fit(index, own.y[treated], inverse / inverse.mean())
    intercept, slope = rate.intercept_[0], rate.coef_[0, 0]
    if slope <= 0:
        intercept, slope = logit(np.average(own.y[treated], weights=inverse)), 0.0
    return Recalibration(*map(float, (effect.intercept_, effect.coef_[0], intercept, slope)))


def _log_odds(p: Floats) -> Floats:
    return logit(np.clip(p, 1e-3, 1 - 1e-3))


def _replace(table: pd.DataFrame, ite: Floats, p11: Floats) -> pd.DataFrame:
    stale = [f"{name}_{part}" for name in ("ite", "p11") for part in ("se", "low", "high")]
    kept = table.drop(columns=[*stale, "ite_p11_cov"], errors="ignore")
    return kept.assign(
        **{k: v[0] for k, v in estimate_columns(Means(ite, p11), BINARY, 0.95).items()}
    )
