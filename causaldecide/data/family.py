"""The kinds of outcome, and an outcome's shape. Code that depends on either asks a `Family`."""

from dataclasses import dataclass, replace

import numpy as np

from causaldecide.core.arrays import Floats, Ints

# From this share of zeros, whether an amount is zero and how large it is are modelled apart.
_MANY_ZEROS = 0.3
# Negative values in up to this share of the rows are refunds on an amount that is else positive.
_MOST_REFUNDS = 0.05
# A variance that rests on fewer values than this is itself too uncertain for a normal interval.
_FEW_LARGE_VALUES = 100
# The quartiles of an amount, and its top twentieth, which holds most of a long tail's variance.
_FOLD_QUANTILES = (0.25, 0.5, 0.75, 0.95)
MAX_STRATA = len(_FOLD_QUANTILES) + 2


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
        Whether it is an amount that is zero in many rows.
    long_tailed : bool
        Whether it is an amount whose variance rests on a few large values, as with rare buyers.
    """

    name: str
    low: float
    high: float
    treated: str
    control: str
    link: str
    mostly_zero: bool = False
    long_tailed: bool = False

    @staticmethod
    def of(y: Floats) -> "Family":
        """For a column whose kind nobody has declared."""
        return BINARY if np.isin(y, (0, 1)).all() else AMOUNT.shaped_by(y)

    def shaped_by(self, y: Floats) -> "Family":
        """This kind of outcome with the shape of the values ``y``."""
        if self.binary:
            return self
        negative, positive = np.mean(y < 0), np.mean(y > 0)
        squares = ((y - y.mean()) / (np.abs(y).max() or 1.0)) ** 2
        few_large = squares.sum() ** 2 < _FEW_LARGE_VALUES * (squares @ squares)
        return replace(
            self,
            link="log" if negative <= _MOST_REFUNDS and negative < positive else "identity",
            mostly_zero=bool(np.mean(y == 0) >= _MANY_ZEROS),
            long_tailed=bool(few_large and not np.isin(y, (0, 1)).all()),
        )

    @property
    def binary(self) -> bool:
        return self.link == "logit"

    bounded = binary  # TEMPORARY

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


BINARY = Family("binary", 0.0, 1.0, "p11", "p10", "logit")
AMOUNT = Family("amount", -np.inf, np.inf, "mean_treated", "mean_control", "identity")
FAMILIES = {family.name: family for family in (BINARY, AMOUNT)}
