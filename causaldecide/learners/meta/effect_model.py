"""The meta-learners' default regression: additive, with learned penalties, plus boosted trees."""

from dataclasses import dataclass, replace

import numpy as np

from causaldecide.core import parallel
from causaldecide.core.arrays import Floats, batches
from causaldecide.data.encoding import Encoder
from causaldecide.data.pooling import pooled
from causaldecide.data.study import Study
from causaldecide.nuisance.additive import Additive, fit_additive
from causaldecide.nuisance.basis import Basis
from causaldecide.nuisance.boosting import CLEAR_GAIN, BoostedTrees, fit_boosting
from causaldecide.nuisance.models import Design, checking_rows, information_weights
from causaldecide.nuisance.response import Response, Terms

# Two leaves' worth, among the training and among the checking rows.
_BOOSTING_MIN_ROWS = 200


@dataclass(frozen=True)
class EffectModel:
    """The effect is ``bound * (2 * p - 1)`` for the additive logit's ``p``, plus the trees."""

    encoder: Encoder
    basis: Basis
    logit: Additive
    bound: float
    trees: BoostedTrees | None = None

    def predict(self, x: Floats) -> Floats:
        filled = self.encoder.fill(x)
        effect = _additive(self.logit, self.bound, self.basis.expand(filled))
        return effect if self.trees is None else effect + self.trees.predict(filled)


def _additive(logit: Additive, bound: float, terms: Terms) -> Floats:
    return bound * (2 * logit.means(terms)[0] - 1)


def _noise(basis: Basis, terms: Terms, squared_scores: Floats, weights: Floats) -> float:
    """The variance per unit of weight, along the smooth term where it is largest.

    With rare outcomes the noise gathers in a tail, where its mean level would let it pass for a
    step.
    """
    smooth = np.r_[0, 1 + basis.bent, np.flatnonzero(basis.is_bend)]
    sums = np.full((2, len(smooth)), 1e-12)
    for rows in batches(len(terms), 20_000):
        sums += np.array([squared_scores[rows], weights[rows]]) @ terms[rows, smooth] ** 2
    return float((sums[0] / sums[1]).max()) + 1e-4


def _bound(study: Study, mean: float) -> float:
    """A size that no effect should come near. An amount's can be many times its spread, if only
    a few rows respond."""
    least = 0.01 if study.family.binary else np.ptp(np.quantile(pooled(study.y), [0.002, 0.998]))
    return float(max(3 * study.y.std(), 2 * abs(mean), least)) or 1.0


def fit_effect_model(study: Study, target: Floats, weights: Floats) -> EffectModel:
    """Regress a noisy signal of the effect on the covariates. Rows of weight 0 take no part.

    The additive logit serves as a regression by quasi-likelihood: the target is mapped to around
    one half, where the link is nearly straight, and the weights carry its precision.
    """
    row_weights = weights * study.unit_weights
    mean = np.average(target, weights=row_weights)
    bound = _bound(study, mean)
    with parallel.one_thread():
        design = Design.of(study, pool=True)
        basis, terms = design.basis, design.terms
        scores = weights * (target - mean) / bound
        worth = information_weights(study, terms, scores, weights > 0)
        noise = _noise(basis, terms, worth * scores**2, worth * weights)
        precision = worth * weights / noise
        response = Response((1 + target / bound) / 2, precision, np.zeros_like(study.arm))
        logit = fit_additive(basis, terms, design.grids, response)
        check, trees = checking_rows(study), None
        if min((row_weights[side] > 0).sum() for side in (check, ~check)) >= _BOOSTING_MIN_ROWS:
            left = target - _additive(logit, bound, terms)
            unit = 1.0 if study.family.binary else bound
            boosted, z = fit_boosting(
                design.filled, left / unit, row_weights, check, rate=0.1, leaves=6, leaf=100
            )
            if z > CLEAR_GAIN:
                trees = replace(boosted, base=boosted.base * unit, value=boosted.value * unit)
    return EffectModel(study.encoder, basis, logit, bound, trees)
