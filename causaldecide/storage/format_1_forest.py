"""The default forest of format 1, for prediction only.

Its anchor blended a penalised logit with a Bayesian regression on shapes, once for the effect and
once for the baseline ``share * P11 + (1 - share) * P10``. A grf forest corrected each. The
constants here are part of the format: they must never change.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from causaldecide.core import parallel
from causaldecide.core.arrays import Floats, Ints, batches
from causaldecide.decision.means import Means
from causaldecide.learners.anchor.state import Located, Reals
from causaldecide.learners.forest.stack import Stack
from causaldecide.learners.forest.trees import Trees

_BINS, _SIDE = 256, 16
_QUARTER = np.searchsorted([0.3, 0.5, 0.7], (np.arange(_BINS) + 0.5) / _BINS).astype(np.uint8)
# For the effect, then the baseline: the parameters that no fit sees and their growth with the
# rows; the weights of the posterior variance, the jackknife variance, the forest's squared
# correction and the squared disagreement of logit and shapes.
_ERRORS = ((7.7, 18.0, 0.68, 0.05, 1.0, 0.12), (24.0, 10.0, 2.5, 0.8, 2.0, 0.05))


@dataclass(frozen=True)
class Shapes:
    """Term ``t`` is a table of ``values[t]`` over the joint bins of up to three ``columns[t]``.

    ``coefficients`` has axes (scale, draw, term). Draw 0 is the posterior mean, and the others are
    differences from it. The second scale is multiplied by a row's ``slope``.
    """

    columns: Ints
    values: Reals
    coefficients: Floats

    def predict(self, bins: Located, slope: Floats) -> Floats:
        """The posterior mean and variance."""
        moments, values = np.empty((2, len(slope))), self.values.astype(np.float64)
        for rows in batches(len(slope), 2048):
            terms = np.take_along_axis(values, self._joint(bins[:, rows]).astype(np.intp), axis=1)
            plain, sloped = self.coefficients @ terms
            draws = plain + slope[rows] * sloped
            moments[:, rows] = draws[0], (draws[1:] ** 2).mean(axis=0)
        return moments

    def _joint(self, bins: Located) -> Located:
        """256 bins of one column, 16 by 16 of two, or 4 by 4 by 4 of three."""
        joint, sizes = bins[self.columns[:, 0]], (self.columns >= 0).sum(axis=1)
        pairs, triples = sizes == 2, sizes == 3
        first, second, third = _QUARTER[bins[self.columns[triples].T]]
        joint[triples] = 16 * first + 4 * second + third
        joint[pairs] = joint[pairs] // _SIDE * _SIDE + bins[self.columns[pairs, 1]] // _SIDE
        return joint


@dataclass(frozen=True)
class ShapeAnchor:
    """``shapes`` and their ``weights`` against the logit are for the effect, then the baseline."""

    logits: Any
    columns: Ints
    quantiles: Floats
    shapes: list[Shapes]
    weights: list[float]
    share: float
    spread: float

    def predict(self, x: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """The logit's estimate and jackknife variance, and the shapes' estimate and variance."""
        with parallel.one_thread():
            control, treated = self.logits.predict(x).swapaxes(0, 1)
            by_fold = np.array(
                [treated - control, self.share * treated + (1 - self.share) * control]
            )
            logit, jackknife = by_fold.mean(axis=1), (len(control) - 1) * by_fold.var(axis=1)
            bins, slope = self._bins(x), logit[1] * (1 - logit[1]) / self.spread
            shaped, variance = np.stack([s.predict(bins, slope) for s in self.shapes], axis=1)
        shaped[1] += logit[1]
        return logit, jackknife, shaped, variance

    def _bins(self, x: Floats) -> Located:
        """With axes (column, row). Tied values take the middle of their bins."""
        x, bins = self.logits.encoder.fill(x)[:, self.columns], []
        for quantiles, column in zip(self.quantiles, x.T, strict=True):
            values, first, counts = np.unique(quantiles, return_index=True, return_counts=True)
            bins.append(
                (first + counts // 2)[np.searchsorted((values[1:] + values[:-1]) / 2, column)]
            )
        return np.array(bins, dtype=np.uint8)


@dataclass(frozen=True)
class ShapeForests:
    """``kept`` are the columns of the ``effect`` forest. ``rows`` is how many independent rows the
    study was worth, and ``typical`` their mean noise."""

    anchor: ShapeAnchor
    effect: Trees
    baseline: Trees
    kept: Ints
    rows: float
    typical: Floats

    def predict(self, x: Floats, variance: bool) -> Means:
        logit, jackknife, shaped, posterior = self.anchor.predict(x)
        inputs = (self.effect, x[:, self.kept]), (self.baseline, x)
        forest = np.nan_to_num([trees.predict(rows, False)[0][0] for trees, rows in inputs])
        ite, baseline = logit + np.c_[self.anchor.weights] * (shaped - logit) + forest
        means = Means(ite, baseline + (1 - self.anchor.share) * ite)
        measured = np.array([posterior, jackknife, forest**2, (shaped - logit) ** 2])
        return self._with_errors(means, measured) if variance else means

    def _with_errors(self, means: Means, measured: Floats) -> Means:
        share, rest, size = self.anchor.share, 1 - self.anchor.share, self.rows / 10_000
        control, treated = np.clip(means.matrix, 0.005, 0.995)
        control, treated = control * (1 - control) / rest, treated * (1 - treated) / share
        noise = treated + control, share**2 * treated + rest**2 * control
        variances = []
        for k, (unseen, growth, *weights) in enumerate(_ERRORS):
            parameters = unseen * max(size**-0.2, 1) + growth * max(size**0.5 - 1, 0)
            floor = parameters * (0.8 * noise[k] + 0.2 * self.typical[k]) / self.rows
            variances.append(floor + weights @ measured[:, k])
        (ite, baseline), shared = variances, share * treated - rest * control
        covariance = shared * np.sqrt(ite * baseline / (noise[0] * noise[1]))
        p11 = baseline + 2 * rest * covariance + rest**2 * ite
        stretch = np.sqrt(np.maximum(ite * np.minimum(2 * (rest + shared / noise[0]), 1) / p11, 1))
        errors = np.sqrt(ite), stretch * np.sqrt(p11), stretch * (covariance + rest * ite)
        return Means(means.effect, means.treated, *errors)

    def weight(self, role: str) -> float:
        return 1.0


class ShapeStack(Stack):
    """The stack of format 1, in which the anchor's two models were members. A refit is today's."""

    anchor_: ShapeAnchor

    def _estimate(self, x: Floats, level: float) -> Means:
        if not hasattr(self, "anchor_"):
            return super()._estimate(x, level)
        forest, filled = self.forest_._estimate(x, level), self.encoder_.fill(x)
        logit, _, shaped, _ = self.anchor_.predict(x)
        members = {
            "forest": forest.effect[0],
            "shapes": shaped[0],
            "logit": logit[0],
            "boosting": np.mean([trees.predict(filled) for trees in self.boosting_[0]], axis=0),
            "constant": self.constant_,
        }
        ite: Any = sum(weight * members[name] for name, weight in self.weights_.items())
        return replace(
            forest,
            effect=ite,
            treated=forest.treated + (1 - self.anchor_.share) * (ite - forest.effect),
        )
