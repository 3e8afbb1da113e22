"""Standard errors for the default forest, which allow for its bias as well as its noise.

grf's variance estimate leaves out bias, and with few trees it is itself noisy. So a row's squared
error is modelled as the sum of three things:

- the variance of a regression with a dozen or two parameters, for what the fit does not see;
- the squared disagreement of the forest and its anchor, one of which is wrong by that much;
- a share of grf's variance and of the anchor's jackknife variance over folds.

The constants were set on the tuning worlds of ``benchmarks/estimators.py``.
"""

from dataclasses import dataclass

import numpy as np

from causaldecide.arrays import Floats
from causaldecide.estimates import Estimates
from causaldecide.learners.forest_plain import arm_variances

_PARAMETERS = (11.5, 30.0)
# Small studies shrink real effects away, and in large ones bias falls more slowly than noise.
_PARAMETER_TRENDS = (-0.1, 0.17)
_PER_PRODUCT = 9.0
_MEASURED = 0.1


@dataclass(frozen=True)
class ForestParts:
    """The forests' estimates and grf's variances, beside each fold's anchor (axes: fold, row)."""

    ite: Floats
    level: Floats
    anchor_effects: Floats
    anchor_levels: Floats
    ite_variance: Floats
    level_variance: Floats
    share: float

    @property
    def p11(self) -> Floats:
        return self.level + (1 - self.share) * self.ite


@dataclass(frozen=True)
class ErrorModel:
    """``rows`` is the number of independent, well-overlapping rows that the study is worth.

    ``typical`` is the mean of `_noise` over the study. ``products`` counts the anchor's
    interactions: where some were found, others were probably missed.
    """

    rows: float
    typical: Floats
    products: float

    @classmethod
    def learn(
        cls, p11: Floats, p10: Floats, share: float, rows: float, products: float
    ) -> "ErrorModel":
        return cls(rows, _noise(p11, p10, share)[:2].mean(axis=1), products)

    def estimates(self, parts: ForestParts) -> Estimates:
        effect_noise, level_noise, shared = _noise(parts.p11, parts.p11 - parts.ite, parts.share)
        ite = self._variance(parts.ite, parts.anchor_effects, parts.ite_variance, effect_noise, 0)
        level = self._variance(
            parts.level, parts.anchor_levels, parts.level_variance, level_noise, 1
        )
        # Both come from the same rows, so their errors are correlated as those rows' noise is.
        covariance = shared * np.sqrt(ite * level / (effect_noise * level_noise))
        rest = 1 - parts.share
        p11 = level + 2 * rest * covariance + rest**2 * ite
        # The effect's bias may lie wholly in the treated arm, unless that is much the larger.
        treated = (rest * effect_noise + shared) / effect_noise
        stretch = np.sqrt(np.maximum(ite * np.minimum(2 * treated, 1) / p11, 1))
        covariance = stretch * (covariance + rest * ite)
        return Estimates(parts.ite, parts.p11, np.sqrt(ite), stretch * np.sqrt(p11), covariance)

    def _variance(
        self, estimate: Floats, anchors: Floats, forest: Floats, noise: Floats, which: int
    ) -> Floats:
        parameters = _PARAMETERS[which] + _PER_PRODUCT * np.sqrt(min(self.products, 2))
        parameters *= max((self.rows / 10_000) ** trend for trend in _PARAMETER_TRENDS)
        # A rate estimated near 0 or 1 must not promise certainty.
        unseen = parameters * (0.8 * noise + 0.2 * self.typical[which]) / self.rows
        jackknife = (len(anchors) - 1) * anchors.var(axis=0)
        disagreement = (estimate - anchors.mean(axis=0)) ** 2
        return unseen + disagreement + _MEASURED * (np.nan_to_num(forest) + jackknife)


def _noise(p11: Floats, p10: Floats, share: float) -> Floats:
    """One row's variance for the effect and for the level, and the covariance of the two."""
    treated, control = arm_variances(p11, p10, share)
    rest = 1 - share
    level = share**2 * treated + rest**2 * control
    return np.array([treated + control, level, share * treated - rest * control])
