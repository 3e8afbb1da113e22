"""The kinds of outcome. Code that depends on the kind asks a `Family` for what it needs."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from causaldecide.core.arrays import Floats, Ints


@dataclass(frozen=True)
class Family:
    """A kind of outcome.

    Attributes
    ----------
    low, high : float
        The bounds of a mean.
    treated, control : str
        What an estimates table calls the mean outcome with and without treatment.
    link : "logit" or "identity"
        The scale on which a regression of the outcome is usually linear.
    """

    name: str
    low: float
    high: float
    treated: str
    control: str
    link: str

    @property
    def bounded(self) -> bool:
        return bool(np.isfinite(self.high))

    def variance(self, mean: Floats, y: Floats) -> Any:
        """An outcome's variance where its mean is ``mean``. ``y`` is a sample of outcomes."""
        return mean * (1 - mean) if self.bounded else np.full(np.shape(mean), y.var())

    def fold_strata(self, y: Floats) -> Ints:
        """Up to `MAX_STRATA` groups of outcomes, each of which is spread evenly over the folds."""
        if self.bounded:
            return np.round(y).astype(np.int8)
        # Zeros get a group of their own, or else they would crowd rare buyers into one.
        others = y[y != 0] if y.any() else y
        return np.where(y == 0, 0, 1 + np.searchsorted(np.quantile(others, _CUTS), y))


_CUTS = (0.25, 0.5, 0.75, 0.95)
MAX_STRATA = len(_CUTS) + 2

BINARY = Family("binary", 0.0, 1.0, "p11", "p10", "logit")
AMOUNT = Family("amount", -np.inf, np.inf, "mean_treated", "mean_control", "identity")
FAMILIES = {family.name: family for family in (BINARY, AMOUNT)}
