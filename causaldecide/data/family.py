"""The kinds of outcome, and an outcome's shape. Code that depends on either asks a `Family`."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from causaldecide.core.arrays import Bools, Floats, Ints

# From this share of zeros, whether an amount is zero and how large it is are modelled apart.
_MANY_ZEROS = 0.3
# From this share of zeros, an amount so often reaches its floor that a straight line would pass it.
_SOME_ZEROS = 0.05
# Negative values in up to this share of the rows are refunds on an amount that is else positive.
_MOST_REFUNDS = 0.05
# A variance that rests on fewer values than this is itself too uncertain for a normal interval.
_FEW_LARGE_VALUES = 100
# The variance of a count with a median of up to this follows its mean, which a log link allows for.
_SMALL_COUNT = 5
# From this coefficient of variation, least squares on log-normal amounts needs twice the rows that
# it does on their logarithms: 1.5**2 / log(1 + 1.5**2) = 1.9.
_SKEWED = 1.5
# The quartiles of an amount, and its top twentieth, which holds most of a long tail's variance.
_FOLD_QUANTILES = (0.25, 0.5, 0.75, 0.95)
MAX_STRATA = len(_FOLD_QUANTILES) + 2
# More rows than this are a kind of customer, which a model should learn, and not accidents.
_MOST_EXTREME = 5
# The largest of 3,000 log-normal amounts (sigma 1) is this many times the next in 1% of samples.
_EXTREME_GAP = 3
# Among fewer values than this, honest gaps are wider, and drawing one in takes much off the mean.
_FEW_VALUES = 200


def inverse_link[Float: np.floating](link: str, index: NDArray[Float]) -> NDArray[Float]:
    """The mean at a linear index."""
    if link == "identity":
        return index
    return expit(index) if link == "logit" else np.exp(index)


def link_slope(link: str, mean: Floats) -> Floats:
    """The derivative of `inverse_link` at this mean. Up to a constant, it is also the variance
    that a generalised linear model assumes there."""
    if link == "identity":
        return np.ones_like(mean)
    return mean * (1 - mean) if link == "logit" else mean


@dataclass(frozen=True)
class Family:
    """A kind of outcome and, once `shaped_by` a study's values, its shape.

    Attributes
    ----------
    low, high : float
        The bounds of a mean.
    treated, control : str
        What an estimates table calls the mean outcome with and without treatment.
    link : "logit", "log" or "identity"
        The scale on which causes of the outcome tend to add up. It is ``"log"`` for an amount that
        is never negative, or only in a few rows, as spend is by refunds.
    mostly_zero : bool
        Whether it is an amount that is zero, or a refund, in many rows.
    long_tailed : bool
        Whether it is an amount whose variance rests on a few large values, as with rare buyers.
    two_part : bool
        Whether it is best modelled as the chance of a positive value times its size.
    often_zero : bool
        Whether it is an amount that is exactly zero in a twentieth of the rows or more.
    """

    name: str
    low: float
    high: float
    treated: str
    control: str
    link: str
    mostly_zero: bool = False
    long_tailed: bool = False
    two_part: bool = False
    often_zero: bool = False

    @staticmethod
    def of(y: Floats) -> Family:
        """For a column whose kind nobody has declared."""
        return BINARY if np.isin(y, (0, 1)).all() else AMOUNT.shaped_by(y)

    def shaped_by(self, y: Floats) -> Family:
        """This kind of outcome with the shape of the values ``y``."""
        if self.binary:
            return self
        negative = np.mean(y < 0)
        positive = negative <= _MOST_REFUNDS and negative < np.mean(y > 0)
        squares = ((y - y.mean()) / (np.abs(y).max() or 1.0)) ** 2
        few_large = squares.sum() ** 2 < _FEW_LARGE_VALUES * (squares @ squares)
        mostly_zero = bool(np.mean(y == 0) + positive * negative >= _MANY_ZEROS)
        return replace(
            self,
            link="log" if positive else "identity",
            mostly_zero=mostly_zero,
            long_tailed=bool(few_large and not np.isin(y, (0, 1)).all()),
            two_part=bool(positive) and _has_sizes(self.drawn_in(y)[y > 0], mostly_zero),
            often_zero=bool(np.mean(y == 0) >= _SOME_ZEROS),
        )

    @property
    def binary(self) -> bool:
        return self.link == "logit"

    @property
    def spend(self) -> bool:
        """Whether it is like spend: zero in many rows, and otherwise positive but for refunds."""
        return self.link == "log" and self.mostly_zero

    @property
    def regression_link(self) -> str:
        """For a regression that has to settle on one link: an amount gets ``link`` only if it is
        `often_zero`."""
        return self.link if self.binary or self.often_zero else "identity"

    @property
    def width(self) -> float:
        """The greatest size that an effect can have."""
        return self.high - self.low

    @property
    def estimator_method(self) -> str:
        """The method by which a scikit-learn estimator gives the mean."""
        return "predict_proba" if self.binary else "predict"

    def extreme(self, y: Floats) -> Bools:
        """The few amounts, if any, that are several times further from the median than the rest."""
        distance = np.abs(y - np.median(y))
        count = int(np.count_nonzero(distance))
        most = min(_MOST_EXTREME, count // 4)
        gap = _EXTREME_GAP * np.sqrt(max(_FEW_VALUES / max(count, 1), 1))
        largest = np.sort(np.partition(distance, -most - 1)[-most - 1 :])
        below_gap = largest[:-1][largest[1:] > gap * largest[:-1]]
        return distance > below_gap.min(initial=np.inf)

    def drawn_in(self, y: Floats) -> Floats:
        """For fitting a model: `extreme` amounts are set to the nearest of the others.

        One giant order then cannot decide a list. Scores always use the outcomes as they are.
        """
        if not (extreme := self.extreme(y)).any():
            return y
        return np.clip(y, y[~extreme].min(), y[~extreme].max())

    def variance(self, mean: Floats, y: Floats) -> Floats:
        """An outcome's variance where its mean is ``mean``. ``y`` is a sample of outcomes."""
        return mean * (1 - mean) if self.binary else np.full(np.shape(mean), y.var())

    def fold_strata(self, y: Floats) -> Ints:
        """Up to `MAX_STRATA` groups of outcomes, each of which is spread evenly over the folds."""
        if self.binary:
            return np.round(y).astype(np.int8)
        # Zeros get a group of their own, or else they would crowd rare buyers into one.
        others = y[y != 0] if y.any() else y
        return np.where(y == 0, 0, 1 + np.searchsorted(np.quantile(others, _FOLD_QUANTILES), y))


def _has_sizes(sizes: Floats, mostly_zero: bool) -> bool:
    """Whether positive values are worth a model of their own."""
    small_counts = np.all(sizes % 1 == 0) and np.median(sizes) <= _SMALL_COUNT
    return not small_counts and bool(mostly_zero or sizes.std() > _SKEWED * sizes.mean())


BINARY = Family("binary", 0.0, 1.0, "p11", "p10", "logit")
AMOUNT = Family("amount", -np.inf, np.inf, "mean_treated", "mean_control", "identity")
FAMILIES = {family.name: family for family in (BINARY, AMOUNT)}
