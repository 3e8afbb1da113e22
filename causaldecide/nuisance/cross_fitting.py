"""Cross-fitted outcome and propensity models, for learners and for outcome scores.

A fit is remembered on its `Study`, so everything trained on the same rows shares it, and nothing
trained on other rows can.
"""

from dataclasses import dataclass
from typing import Any

import joblib
import numpy as np

from causaldecide.core import parallel
from causaldecide.core.arrays import Bools, Floats, Ints
from causaldecide.core.errors import InputError, TooFewRowsError
from causaldecide.core.seeds import as_seed, derive_seeds
from causaldecide.data.folds import make_folds
from causaldecide.data.study import Study
from causaldecide.nuisance.estimators import check_estimator
from causaldecide.nuisance.probability import (
    DefaultModels,
    UserModels,
    fit_default_models,
    fit_user_models,
)

NO_OVERLAP_SHARE = 0.1
_FEWEST_TO_JUDGE = 100


@dataclass(frozen=True)
class CrossFit:
    """A model per fold, and each row's probabilities from the model that did not see it.

    ``held_out`` has axes (arm, row): the control first for outcomes, one line for propensity.
    """

    models: DefaultModels | UserModels
    fold: Ints
    held_out: Floats

    def predict(self, x: Floats) -> Floats:
        """The folds' mean probabilities for new rows, with axes (arm, row)."""
        return self.models.predict(x).mean(axis=0)


def outcome_fit(
    study: Study, model: Any = None, folds: Any = None, random_state: Any = 0
) -> CrossFit:
    """Cross-fit P11 and P10."""
    return _cross_fit(study, "outcome_model", model, folds, random_state)


def propensity_fit(
    study: Study, model: Any = None, folds: Any = None, random_state: Any = 0
) -> CrossFit:
    """Cross-fit the chance of treatment, whether or not the study declares it."""
    return _cross_fit(study, "propensity_model", model, folds, random_state)


def propensity(study: Study, model: Any = None, folds: Any = None, random_state: Any = 0) -> Floats:
    """Each row's chance of treatment: the study's own, or else cross-fitted.

    An estimate is kept a tenth of `overlap_limits` away from 0 and 1. `poor_overlap` counts the
    rows concerned, and intervals are widened for them.
    """
    if study.known_propensity is not None:
        return np.broadcast_to(study.known_propensity, len(study)).astype(np.float64)
    estimate = propensity_fit(study, model, folds, random_state).held_out[0]
    _refuse_no_overlap(study, estimate)
    low, high = overlap_limits(study)
    return np.clip(estimate, low / 10, 1 - (1 - high) / 10)


def propensities(
    study: Study, model: Any = None, folds: Any = None, random_state: Any = 0
) -> Floats:
    """Each row's chance of each arm, with axes (arm, row) and the control first."""
    if study.known_propensities is not None:
        return np.broadcast_to(study.known_propensities, (study.n_arms, len(study)))
    treated = propensity(study, model, folds, random_state)
    return np.array([1 - treated, treated])


def scarce_arms(study: Study, chances: Floats) -> Bools:
    """Where a row had almost no chance of an arm for which it was eligible; axes (arm, row)."""
    shares = np.bincount(study.arm) / len(study)
    return (chances < np.minimum(0.02, shares / 10)[:, None]) & (chances > 0)


def overlap_limits(study: Study) -> tuple[float, float]:
    """Propensities beyond these count as poor overlap. They are looser for a small arm."""
    share = float(study.w.mean())
    return min(0.02, share / 10), 1 - min(0.02, (1 - share) / 10)


def poor_overlap(study: Study, chance: Floats) -> Bools:
    low, high = overlap_limits(study)
    return (chance < low) | (chance > high)


def require_overlap(study: Study, random_state: Any) -> None:
    """Refuse a study without overlap. Where a line barely predicts the arm, no model is fitted."""
    if study.known_propensity is not None or len(study) < _FEWEST_TO_JUDGE:
        return
    rows = slice(None, None, -(-len(study) // 20_000))
    x, w = study.encoder.fill(study.x[rows]), study.w[rows]
    x, w = (x - x.mean(axis=0)) / np.maximum(x.std(axis=0), 1e-12), w - w.mean()
    slope = x.T @ w
    explained = slope @ np.linalg.solve(x.T @ x + np.eye(x.shape[1]), slope)
    if explained >= (0.02 + 2 * x.shape[1] / len(x)) * (w @ w):
        propensity(study, random_state=random_state)


def _refuse_no_overlap(study: Study, chance: Floats) -> None:
    low, high = overlap_limits(study)
    for rows, arm, name in ((chance < low, 1, "treated"), (chance > high, 0, "control")):
        seen = int((study.w[rows] == arm).sum())
        if rows.mean() > NO_OVERLAP_SHARE and seen <= rows.sum() * min(low, 1 - high) / 10:
            raise InputError(
                f"There is no overlap: {rows.sum():,} of {len(study):,} rows had next to no chance "
                f"of being {name} ({seen:,} of them were), so their effect cannot be estimated. "
                "Leave out any covariate recorded after treatment, or keep only rows that could "
                "have been in either arm."
            )


def _cross_fit(study: Study, role: str, model: Any, folds: Any, random_state: Any) -> CrossFit:
    if model is not None:
        check_estimator(model, role)
    if study.n_clusters < 2:
        raise TooFewRowsError("A model cannot be cross-fitted within a single cluster.")
    folds = min(5, study.n_clusters) if folds is None else folds
    seed = 0 if random_state is None else as_seed(random_state)

    def fit() -> CrossFit:
        fold = make_folds(study, folds, seed)
        _require_both_arms(study, fold)
        by_arm = role == "outcome_model"
        target = study.y if by_arm else study.w
        if model is not None:
            own_seed = derive_seeds(seed, 1)[0]
            models = fit_user_models(model, study, target, by_arm, fold, own_seed)
            return CrossFit(models, fold, own_fold(models.predict, study.x, fold))
        with parallel.one_thread():
            default = fit_default_models(study, target, by_arm, fold)
            return CrossFit(default, fold, own_fold(default.predict, study.x, fold))

    return study.remember((role, joblib.hash((model, folds)), seed), fit)


def own_fold(predict: Any, x: Floats, fold: Ints) -> Floats:
    """Apply to each row the model of its own fold. The result has axes (arm, row)."""
    parts = [predict(x[fold == k], slice(k, k + 1))[0] for k in range(fold.max() + 1)]
    found = np.empty((len(parts[0]), len(x)))
    found[:, np.argsort(fold, kind="stable")] = np.concatenate(parts, axis=1)
    return found


def _require_both_arms(study: Study, fold: Ints) -> None:
    for arm, name in ((1, "treated"), (0, "control")):
        own = fold[study.w == arm]
        if len(own) == 0 or np.ptp(own) == 0:
            raise TooFewRowsError(
                f"The {len(own):,} {name} rows of these {len(study):,} fall in a single fold, so "
                "no model can be checked on rows it did not see."
            )
