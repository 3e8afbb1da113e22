"""One probability model per fold: the default one, or the user's classifier."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from causaldecide.core.arrays import Floats, Ints, batches, effective_size, group_sums
from causaldecide.data.encoding import Encoder
from causaldecide.data.study import Study
from causaldecide.nuisance.additive import AdditiveLogit, fit_additive
from causaldecide.nuisance.basis import Basis
from causaldecide.nuisance.boosting import BoostedTrees, fit_boosting
from causaldecide.nuisance.estimators import FittedEstimator
from causaldecide.nuisance.search import make_grids

_BOOSTING_MIN_EVENTS = 50
_BOOSTING_MIN_Z = 1.5


@dataclass(frozen=True)
class DefaultModels:
    """An additive logit per fold, corrected by boosted trees where those clearly help."""

    encoder: Encoder
    basis: Basis
    logits: list[AdditiveLogit]
    trees: list[BoostedTrees]
    independent_rows: float

    def __len__(self) -> int:
        return len(self.logits)

    def additive(self, x: Floats, folds: slice = slice(None)) -> Floats:
        """The logits alone, with axes (fold, arm, row)."""
        filled, chosen = self.encoder.fill(x), self.logits[folds]
        found = np.empty((len(chosen), chosen[0].coefficients.shape[1], len(x)))
        for rows in batches(len(x), 20_000):
            terms = self.basis.expand(filled[rows])
            found[:, :, rows] = [model.probabilities(terms) for model in chosen]
        return found

    def predict(self, x: Floats, folds: slice = slice(None)) -> Floats:
        """Means with axes (fold, arm, row), the control first."""
        found = self.additive(x, folds)
        filled, arms = self.encoder.fill(x), found.shape[1]
        for p, trees in zip(found, self.trees[folds], strict=False):
            for a in range(arms):
                step = trees.predict(_boosting_inputs(filled, p[a], 1 - a))
                p[a] = np.clip(p[a] + p[a] * (1 - p[a]) * step, p[a] / 10, 1 - (1 - p[a]) / 10)
        return found[:, ::-1]


@dataclass(frozen=True)
class UserModels:
    """Copies of the user's classifier: a list per fold, with one for each arm."""

    fitted: list[list[FittedEstimator]]

    def __len__(self) -> int:
        return len(self.fitted)

    def predict(self, x: Floats, folds: slice = slice(None)) -> Floats:
        """Means with axes (fold, arm, row), the control first."""
        return np.array([[model.probability(x) for model in own] for own in self.fitted[folds]])


def fit_user_models(
    estimator: Any, study: Study, target: Floats, by_arm: bool, fold: Ints, seed: int
) -> UserModels:
    def fit(rows: Any) -> FittedEstimator:
        return FittedEstimator.fit(estimator, study, target, seed=seed, rows=rows)

    arms: list[Any] = [study.arm == a for a in range(study.n_arms)] if by_arm else [True]
    return UserModels([[fit((fold != k) & arm) for arm in arms] for k in range(fold.max() + 1)])


def fit_default_models(study: Study, target: Floats, by_arm: bool, fold: Ints) -> DefaultModels:
    filled = study.encoder.fill(study.x)
    basis = Basis.learn(filled, study.encoder.independent_columns())
    terms, arm = basis.expand(filled, np.float32), study.w if by_arm else None
    count, boost = int(fold.max()) + 1, basis.width > 2
    grids = make_grids(basis, terms)
    logits, trees = [], []
    for k in range(count):
        weights = information_weights(study, terms, target, fold != k)
        logits.append(fit_additive(basis, terms, grids, target, arm, weights))
        if not boost:
            continue
        p = logits[-1].probabilities(terms)
        p = np.clip(np.where(study.w == 1, p[0], p[-1]), 0.01, 0.99)
        check = checking_rows(study) & (fold != k)
        events = [
            min(target[r].sum(), (1 - target[r]).sum()) for r in (check, ~check & (fold != k))
        ]
        if k == 0 and min(events) < _BOOSTING_MIN_EVENTS:
            boost = False
            continue
        variance = p * (1 - p)
        found, z = fit_boosting(
            _boosting_inputs(filled, p, study.w if by_arm else 1),
            (target - p) / variance,
            weights * variance,
            check,
            rate=0.2,
            leaves=6,
            leaf=int(np.clip(5 / variance.mean(), 30, 500)),
        )
        # The first fold decides for all, which spares most studies the other fits.
        if boost := k > 0 or z > _BOOSTING_MIN_Z:
            trees.append(found)
    worth = information_weights(study, terms, target, True).sum()
    return DefaultModels(study.encoder, basis, logits, trees, float(worth))


def checking_rows(study: Study) -> Any:
    """A fixed fifth of the rows, in whole clusters, on which to stop boosting."""
    drawn = np.random.default_rng(0).random(study.n_clusters) < 0.2
    return drawn if study.clusters is None else drawn[study.clusters]


def information_weights(study: Study, terms: Any, target: Floats, rows: Any) -> Floats:
    """Weights on ``rows``, scaled to the number of independent rows that they are worth.

    Without this, a penalty learned from the data would take a cluster's echoes for evidence.
    """
    weights = study.unit_weights * rows
    weights *= effective_size(weights) / weights.sum()
    if study.clusters is None:
        return weights
    residual = weights * (target - np.average(target, weights=weights))
    ratios = []
    for j in range(min(terms.shape[1], 20)):
        scores = residual * terms[:, j]
        totals = group_sums(study.clusters, scores)
        ratios.append((totals @ totals + 1e-12) / (scores @ scores + 1e-12))
    return weights / max(float(np.mean(ratios)), 1.0)


def _boosting_inputs(x: Floats, p: Floats, arm: Any) -> Floats:
    """The logit's own probability lets a shallow tree mend a many-way interaction."""
    return np.column_stack([x, p.round(9), np.broadcast_to(arm, len(x))])
