"""From the baseline and the effects to the mean outcome."""

from dataclasses import dataclass

import numpy as np

from causaldecide.core.arrays import Floats
from causaldecide.data.pooling import FEWEST_ROWS, pooled_range
from causaldecide.learners.anchor.state import Reals

# The forms of the mean: effects act through the link; they are added after it; there is no link.
LINKED, ADDED, LINEAR = 0, 1, 2
# Their prior chances.
Forms = tuple[float, float, float]
ONLY_LINKED = (1.0, 0.0, 0.0)
_FORM_PRIORS = {"logit": (0.6, 0.4, 0.0), "log": (0.5, 0.0, 0.5), "identity": (0.0, 0.0, 1.0)}
# The exponential of this can still be squared in single precision.
_LARGEST = 30
# So near a bound, an added effect would often cross it.
_RARE = 0.04


@dataclass(frozen=True)
class Link:
    """Where the linear predictor is 0, the mean is ``centre`` and rises by ``slope`` per unit.

    For an amount, a unit is half a standard deviation, which is what one log odds is at even odds.
    With a logit or log link, means lie between ``lowest`` and ``highest``.
    """

    name: str
    centre: float
    slope: float
    highest: float
    lowest: float = 0.0

    @classmethod
    def of(cls, name: str, y: Floats, weights: Floats) -> Link:
        centre = float(np.average(y, weights=weights))
        if name == "logit":
            centre = (centre * len(y) + 0.5) / (len(y) + 1)
            return cls(name, centre, centre * (1 - centre), 1.0)
        half = float(np.sqrt(np.average((y - centre) ** 2, weights=weights))) / 2
        if name == "log" and np.ptp(y) > 0 and centre > 0:
            return cls(name, centre, min(half, centre), *bounds(y, centre))
        return cls("identity", centre, max(half, 1e-12 * abs(centre)) or 1e-12, *bounds(y, centre))

    @property
    def form_priors(self) -> Forms:
        if self.name == "logit" and min(self.centre, 1 - self.centre) < _RARE:
            return ONLY_LINKED
        return _FORM_PRIORS[self.name]

    def curve(self, predictor: Reals) -> Reals:
        """The inverse link, as the mean's distance from ``centre`` in units of ``slope``."""
        if self.name == "identity":
            return predictor
        if self.name == "log":
            rate = self.slope / self.centre
            return (np.exp(np.minimum(rate * predictor, _LARGEST)) - 1) / rate
        change = np.exp(np.minimum(predictor, _LARGEST)) - 1
        return change / (1 + self.centre * change)

    def predictor(self, scaled: Reals) -> Reals:
        """The inverse of `curve`."""
        # `numpy.log1p` takes five times as long, for digits that single precision lacks anyway.
        if self.name == "log":
            rate = self.slope / self.centre
            return np.log(1 + rate * scaled) / rate
        return np.log(1 + scaled / (1 - self.centre * scaled)) if self.name == "logit" else scaled

    def gradient(self, scaled: Reals) -> Reals:
        """The slope of `curve` where it has this value."""
        if self.name == "logit":
            return (1 + (1 - self.centre) * scaled) * (1 - self.centre * scaled)
        return 1 + self.slope / self.centre * scaled if self.name == "log" else np.ones_like(scaled)

    def inside(self, scaled: Reals, margin: float) -> Reals:
        """Kept from 0 and ``highest`` by this share of the way to ``centre``."""
        if self.name == "identity":
            return scaled
        scale = (1 - margin) / self.slope
        return np.clip(scaled, -scale * self.centre, scale * (self.highest - self.centre))

    def mean(self, scaled: Floats) -> Floats:
        """In the outcome's units, and within the bounds."""
        mean = self.centre + self.slope * scaled
        return mean if self.name == "identity" else mean.clip(self.lowest, self.highest)

    def combine(self, form: int, baseline: Reals, effect: Reals) -> Reals:
        """The scaled mean, as in `curve`."""
        if form == LINKED:
            return self.curve(baseline + effect)
        return (self.curve(baseline) if form == ADDED else baseline) + effect


def bounds(y: Floats, centre: float) -> tuple[float, float]:
    """The highest and the lowest mean allowed: twice as far out as any five amounts reach.

    They keep an extreme new row from an absurd estimate, and give away no row's amount.
    """
    low, high = pooled_range(y[y != 0])
    return 2 * float(max(high or y.sum() / FEWEST_ROWS, centre)), 2 * min(low, 0.0)
