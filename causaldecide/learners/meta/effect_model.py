"""The meta-learners' default regression: additive, with learned penalties, plus boosted trees."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from causaldecide.core import parallel
from causaldecide.core.arrays import Floats, batches
from causaldecide.data.encoding import Encoder
from causaldecide.data.study import Study
from causaldecide.nuisance.additive import Additive, fit_additive
from causaldecide.nuisance.basis import Basis
from causaldecide.nuisance.boosting import BoostedTrees, fit_boosting
from causaldecide.nuisance.models import checking_rows, information_weights
from causaldecide.nuisance.response import Response
from causaldecide.nuisance.search import make_grids

_BOOSTING_MIN_ROWS = 200
_BOOSTING_MIN_Z = 1.5


@dataclass(frozen=True)
class EffectModel:
    """The effect is ``reach * (2 * p - 1)`` for the additive logit's ``p``, plus the trees."""

    encoder: Encoder
    basis: Basis
    logit: Additive
    reach: float
    trees: BoostedTrees | None = None

    def predict(self, x: Floats) -> Floats:
        filled, effect = self.encoder.fill(x), np.empty(len(x))
        for rows in batches(len(x), 20_000):
            effect[rows] = _additive(self.logit, self.reach, self.basis.expand(filled[rows]))
        return effect if self.trees is None else effect + self.trees.predict(filled)


def _additive(logit: Additive, reach: float, terms: Any) -> Floats:
    return reach * (2 * logit.means(terms)[0] - 1)


def _noise(basis: Basis, terms: Any, squared_scores: Floats, weights: Floats) -> float:
    """The variance per unit of weight, along the smooth term where it is largest.

    With rare outcomes the noise gathers in a tail, where its mean level would let it pass for a
    step.
    """
    smooth = np.r_[0, 1 + basis.bent, np.flatnonzero(basis.is_bend)]
    sums = np.full((2, len(smooth)), 1e-12)
    for rows in batches(len(terms), 20_000):
        sums += np.array([squared_scores[rows], weights[rows]]) @ terms[rows, smooth] ** 2
    return float((sums[0] / sums[1]).max()) + 1e-4


def _reach(study: Study, mean: float) -> float:
    """A size that no effect should come near. An amount's can be many times its spread, if only
    a few rows respond."""
    least = 0.01 if study.family.bounded else np.ptp(np.quantile(study.y, [0.002, 0.998]))
    return float(max(3 * study.y.std(), 2 * abs(mean), least)) or 1.0


def fit_effect_model(study: Study, target: Floats, weights: Floats) -> EffectModel:
    """Regress a noisy signal of the effect on the covariates. Rows of weight 0 take no part.

    The additive logit serves as a regression by quasi-likelihood: the target is mapped to around
    one half, where the link is nearly straight, and the weights carry its precision.
    """
    filled, own = study.encoder.fill(study.x), weights * study.unit_weights
    mean = np.average(target, weights=own)
    reach = _reach(study, mean)
    with parallel.one_thread():
        basis = Basis.learn(filled, study.encoder.independent_columns())
        terms = basis.expand(filled, np.float32)
        scores = weights * (target - mean) / reach
        worth = information_weights(study, terms, scores, weights > 0)
        noise = _noise(basis, terms, worth * scores**2, worth * weights)
        precision, grids = worth * weights / noise, make_grids(basis, terms)
        response = Response((1 + target / reach) / 2, precision, np.zeros_like(study.arm))
        logit = fit_additive(basis, terms, grids, response)
        check, trees = checking_rows(study), None
        if min((own[side] > 0).sum() for side in (check, ~check)) >= _BOOSTING_MIN_ROWS:
            left = target - _additive(logit, reach, terms)
            unit = 1.0 if study.family.bounded else reach
            found, z = fit_boosting(filled, left / unit, own, check, rate=0.1, leaves=6, leaf=100)
            if z > _BOOSTING_MIN_Z:
                trees = replace(found, base=found.base * unit, value=found.value * unit)
    return EffectModel(study.encoder, basis, logit, reach, trees)
