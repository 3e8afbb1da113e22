"""One model per fold: the default one, or the user's estimator.

Each kind has ``predict(x, folds)``, which gives means with axes (fold, arm, row).
"""

from dataclasses import dataclass, replace

import numpy as np

from causaldecide.core.arrays import Bools, Floats, Ints, batches, effective_size, group_sums
from causaldecide.data.encoding import Encoder
from causaldecide.data.family import link_slope
from causaldecide.data.pooling import pooled
from causaldecide.data.study import Study
from causaldecide.nuisance.additive import Additive, fit_additive
from causaldecide.nuisance.basis import Basis
from causaldecide.nuisance.boosting import CLEAR_GAIN, BoostedTrees, fit_boosting
from causaldecide.nuisance.estimators import FittedEstimator
from causaldecide.nuisance.response import Response, Terms
from causaldecide.nuisance.search import MAX_TERMS, Grid, make_grids

# With fewer events among the checking rows, a gain could hardly be told from noise.
_BOOSTING_MIN_EVENTS = 50
# A limit on time, which grows with the columns.
_BOOSTING_MAX_COLUMNS = 30


@dataclass(frozen=True)
class DefaultModels:
    """An additive model per fold, corrected by boosted trees where those clearly help."""

    encoder: Encoder
    basis: Basis
    additives: list[Additive]
    trees: list[BoostedTrees]

    def predict(self, x: Floats, folds: slice = slice(None)) -> Floats:
        filled, chosen = self.encoder.fill(x), self.additives[folds]
        by_fold = np.empty((len(chosen), chosen[0].coefficients.shape[1], len(x)))
        for rows in batches(len(x), 20_000):
            terms = self.basis.expand(filled[rows])
            by_fold[:, :, rows] = [model.means(terms) for model in chosen]
        for means, trees in zip(by_fold, self.trees[folds], strict=False):
            for arm, p in enumerate(means):
                step = trees.predict(_boosting_inputs(filled, p, arm, len(means)))
                if chosen[0].link == "logit":
                    p[:] = np.clip(p + p * (1 - p) * step, p / 10, 1 - (1 - p) / 10)
                else:
                    p += step
        return by_fold


@dataclass(frozen=True)
class UserModels:
    """Copies of the user's estimator: a list per fold, with one for each arm."""

    fitted: list[list[FittedEstimator]]

    def predict(self, x: Floats, folds: slice = slice(None)) -> Floats:
        return np.array([[model.predict(x) for model in arms] for arms in self.fitted[folds]])


@dataclass(frozen=True)
class ArmChances:
    """The chance of each of several treated arms, from a model of each against the control.

    A multinomial logit can be fitted in this way (Begg and Gray, 1984).
    """

    pairs: list[DefaultModels | UserModels]

    def predict(self, x: Floats, folds: slice = slice(None)) -> Floats:
        chances = np.concatenate([pair.predict(x, folds) for pair in self.pairs], axis=1)
        odds = chances / np.maximum(1 - chances, 1e-9)
        return odds / (1 + odds.sum(axis=1, keepdims=True))


@dataclass(frozen=True)
class Design:
    """A study's covariates as the default models take them. ``rows`` picks from the study."""

    study: Study
    basis: Basis
    filled: Floats
    terms: Terms
    grids: list[Grid]
    rows: Bools | slice

    @classmethod
    def of(cls, study: Study, pool: bool) -> Design:
        """``pool`` is for models that may be exported."""
        filled = pooled_covariates(study) if pool else study.encoder.fill(study.x)
        usable = study.encoder.independent_columns()
        basis = study.remember(("basis", pool), lambda: Basis.learn(filled, usable))
        terms = basis.expand(filled, np.float32)
        grids = study.remember(("grids", pool), lambda: make_grids(basis, terms))
        return cls(study, basis, filled, terms, grids, slice(None))

    def take(self, rows: Bools) -> Design:
        if rows.all():
            return self
        grids = [replace(grid, bins=grid.bins[rows]) for grid in self.grids]
        return replace(
            self, filled=self.filled[rows], terms=self.terms[rows], grids=grids, rows=rows
        )

    def fit(
        self, target: Floats, fold: Ints | None, by_arm: bool, link: str = "logit"
    ) -> DefaultModels:
        """``target`` and ``fold`` cover the whole study. Without folds, one model has all rows."""
        study = self.study
        y, check = target[self.rows], checking_rows(study)[self.rows]
        trainings = (
            [True] if fold is None else [fold[self.rows] != k for k in range(fold.max() + 1)]
        )
        arm, arms = study.arm[self.rows] * by_arm, study.n_arms if by_arm else 1
        additives, trees, boost = [], [], self.basis.width > 2
        for k, training in enumerate(trainings):
            weights = information_weights(study, self.terms, y, training, self.rows)
            response = Response(y, weights, arm, arms, link)
            additives.append(fit_additive(self.basis, self.terms, self.grids, response))
            if boost := boost and (k > 0 or _enough_to_boost(response, check)):
                boosted, z = self._boost(additives[-1], response, check)
                # The first fold decides for all, which spares most studies the other fits.
                if boost := k > 0 or z > CLEAR_GAIN:
                    trees.append(boosted)
        return DefaultModels(study.encoder, self.basis, additives, trees)

    def _boost(
        self, additive: Additive, response: Response, check: Bools
    ) -> tuple[BoostedTrees, float]:
        mean = additive.means(self.terms)[response.arm, np.arange(len(check))]
        if response.link == "logit":
            mean = np.clip(mean, 0.01, 0.99)
        variance = link_slope(response.link, mean)
        columns, count = self._worth_boosting(additive), self.filled.shape[1]
        inputs = _boosting_inputs(self.filled[:, columns], mean, response.arm, response.n_arms)
        trees, z = fit_boosting(
            inputs,
            (response.y - mean) / variance,
            response.weights * variance,
            check,
            rate=0.2,
            leaves=6,
            leaf=int(np.clip(5 / variance.mean(), 30, 500)),
        )
        places = np.r_[np.arange(count)[columns], count : count + response.n_arms + 1]
        return replace(trees, feature=places[trees.feature]), z

    def _worth_boosting(self, additive: Additive) -> Bools | Ints | slice:
        """Not the levels of large categories, whose rows are too few to split again. In very wide
        data, only the columns that the additive model found to matter most."""
        if self.basis.width <= MAX_TERMS:
            wanted = np.ones(self.filled.shape[1], dtype=bool)
            for _, at in self.study.encoder.blocks():
                wanted[at] = at.stop - at.start <= _BOOSTING_MAX_COLUMNS
            return slice(None) if wanted.all() else wanted
        sizes = np.abs(additive.coefficients[1 : 1 + len(self.basis.columns)]).max(axis=1)
        best = np.argsort(-sizes)[:_BOOSTING_MAX_COLUMNS]
        return self.basis.columns[best[sizes[best] > 0]]


def _enough_to_boost(response: Response, check: Bools) -> bool:
    sides = [response.y[(response.weights > 0) & side] for side in (check, ~check)]
    events = [min(y.sum(), (1 - y).sum()) if response.link == "logit" else len(y) for y in sides]
    return bool(min(events) >= _BOOSTING_MIN_EVENTS)


def pooled_covariates(study: Study) -> Floats:
    """The filled covariates, from which no bound, knot or threshold can give away a row's value."""

    def pool() -> Floats:
        return np.array([pooled(column) for column in study.encoder.fill(study.x).T]).T

    return study.remember("pooled covariates", pool)


def checking_rows(study: Study) -> Bools:
    """A fixed fifth of the rows, in whole clusters, on which to stop boosting."""
    drawn = np.random.default_rng(0).random(study.n_clusters) < 0.2
    return drawn if study.clusters is None else drawn[study.clusters]


def information_weights(
    study: Study,
    terms: Terms,
    target: Floats,
    rows: Bools | bool,
    among: Bools | slice = slice(None),
) -> Floats:
    """Weights on ``rows``, scaled to the number of independent rows that they are worth.

    Without this, a penalty learned from the data would take a cluster's echoes for evidence.
    The arrays cover the study's rows ``among``.
    """
    weights = study.unit_weights[among] * rows
    weights *= effective_size(weights) / weights.sum()
    if study.clusters is None:
        return weights
    residual = weights * (target - np.average(target, weights=weights))
    ratios, clusters = [], study.clusters[among]
    for j in range(min(terms.shape[1], 20)):
        scores = residual * terms[:, j]
        totals = group_sums(clusters, scores)
        ratios.append((totals @ totals + 1e-12) / (scores @ scores + 1e-12))
    return weights / max(float(np.mean(ratios)), 1.0)


def _boosting_inputs(x: Floats, mean: Floats, arm: Ints | int, n_arms: int) -> Floats:
    """The additive model's own mean lets a shallow tree mend a many-way interaction."""
    arms = np.broadcast_to(arm, len(x))
    # A single treated arm's column would repeat the first.
    apart = [arms == a for a in range(1, n_arms)] if n_arms > 2 else []
    return np.column_stack([x, mean.round(9), arms > 0, *apart])
