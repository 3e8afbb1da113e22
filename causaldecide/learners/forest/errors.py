"""Standard errors for the default forest, which allow for its bias as well as its noise.

grf's variance estimate leaves out bias and the anchor's error, and would double the time to
predict. So a row's squared error is modelled as a weighted sum of:

- the shapes' posterior variance, which is large where the form of the function is in doubt;
- the logit's jackknife variance;
- the squares of the forest's correction, and of the gap between the shapes and the logit;
- the variance of a regression with a few more parameters, for what no fit sees.

The constants were set on the tuning worlds of ``benchmarks/``.
"""

from dataclasses import dataclass

import numpy as np

from causaldecide.core.arrays import Floats
from causaldecide.decision.means import Means
from causaldecide.learners.anchor.blend import Opinions
from causaldecide.learners.forest.plain import arm_variances

# Each pair is for the effect, then the level.
_PARAMETERS = (7.7, 24.0)
_PARAMETER_GROWTH = (18.0, 10.0)
_WEIGHTS = {
    "posterior": (0.68, 2.5),
    "jackknife": (0.05, 0.8),
    "correction": (1.0, 2.0),
    "disagreement": (0.12, 0.05),
}


@dataclass(frozen=True)
class Part:
    """The effect or the level: the anchor, and the forest's correction."""

    anchor: Opinions
    correction: Floats

    @property
    def estimate(self) -> Floats:
        return self.anchor.blend + self.correction


@dataclass(frozen=True)
class ForestParts:
    effect: Part
    level: Part
    share: float

    @property
    def ite(self) -> Floats:
        return self.effect.estimate

    @property
    def p11(self) -> Floats:
        return self.level.estimate + (1 - self.share) * self.ite


@dataclass(frozen=True)
class ErrorModel:
    """``rows`` is the number of independent, well-overlapping rows that the study is worth.

    ``typical`` is the mean of `_noise` over the study.
    """

    rows: float
    typical: Floats

    @classmethod
    def learn(cls, effect: Floats, level: Floats, share: float, rows: float) -> "ErrorModel":
        p11 = level + (1 - share) * effect
        return cls(rows, _noise(p11, p11 - effect, share)[:2].mean(axis=1))

    def estimates(self, parts: ForestParts) -> Means:
        effect_noise, level_noise, shared = _noise(parts.p11, parts.p11 - parts.ite, parts.share)
        ite = self._variance(parts.effect, effect_noise, 0)
        level = self._variance(parts.level, level_noise, 1)
        # Both come from the same rows, so their errors are correlated as those rows' noise is.
        covariance = shared * np.sqrt(ite * level / (effect_noise * level_noise))
        rest = 1 - parts.share
        p11 = level + 2 * rest * covariance + rest**2 * ite
        # The effect's bias may lie wholly in the treated arm, unless that is much the larger.
        treated = (rest * effect_noise + shared) / effect_noise
        stretch = np.sqrt(np.maximum(ite * np.minimum(2 * treated, 1) / p11, 1))
        covariance = stretch * (covariance + rest * ite)
        return Means(parts.ite, parts.p11, np.sqrt(ite), stretch * np.sqrt(p11), covariance)

    def _variance(self, part: Part, noise: Floats, which: int) -> Floats:
        # Small studies shrink real effects away, and in large ones bias outlasts noise.
        size, anchor = self.rows / 10_000, part.anchor
        parameters = _PARAMETERS[which] * max(size**-0.2, 1)
        parameters += _PARAMETER_GROWTH[which] * max(size**0.5 - 1, 0)
        # A rate estimated near 0 or 1 must not promise certainty.
        unseen = parameters * (0.8 * noise + 0.2 * self.typical[which]) / self.rows
        measured = {
            "posterior": anchor.shapes_variance,
            "jackknife": anchor.logit_variance,
            "correction": part.correction**2,
            "disagreement": (anchor.shapes - anchor.logit) ** 2,
        }
        return unseen + sum(_WEIGHTS[name][which] * own for name, own in measured.items())


def _noise(p11: Floats, p10: Floats, share: float) -> Floats:
    """One row's variance for the effect and for the level, and the covariance of the two."""
    treated, control = arm_variances(p11, p10, share)
    rest = 1 - share
    level = share**2 * treated + rest**2 * control
    return np.array([treated + control, level, share * treated - rest * control])
