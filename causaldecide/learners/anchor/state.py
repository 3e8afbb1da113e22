"""What the compiled moves read and change: plain arrays, in named tuples."""

from typing import Any, NamedTuple

import numpy as np

NONE = -1
MAX_FACTORS = 3


class Design(NamedTuple):
    """A regression with unit noise on rows that are sorted by arm.

    A term with arm pattern ``g`` enters row ``i`` times ``multiplier[g, i]``, which is zero outside
    ``rows[g]``. ``bins`` has axes (covariate, row). ``promise`` is the chance with which each
    covariate is tried, other than for being in use already.
    """

    bins: Any
    response: Any
    multiplier: Any
    rows: Any
    promise: Any


class Terms(NamedTuple):
    """A slot for each term, empty unless ``active``.

    A term's column is ``scale * (product of factors - centre) * multiplier``. The prior variance of
    its coefficient is ``spread`` times ``part_variance`` of its pattern's part. ``gram`` and
    ``score`` are the columns' inner products with each other and with the response. ``mean`` and
    ``covariance`` are the coefficients' posterior, and zero in empty slots.
    """

    active: Any
    factors: Any
    pattern: Any
    centre: Any
    scale: Any
    spread: Any
    part_variance: Any
    columns: Any
    gram: Any
    score: Any
    mean: Any
    covariance: Any

    def parts(self, slots: Any) -> Any:
        """0 for a term of the baseline, and 1 for one of the effects."""
        return np.minimum(self.pattern[slots], 1)

    @classmethod
    def empty(cls, slots: int, rows: int) -> "Terms":
        return cls(
            active=np.zeros(slots, np.bool_),
            factors=np.full((slots, MAX_FACTORS), NONE),
            pattern=np.zeros(slots, np.int64),
            centre=np.zeros(slots),
            scale=np.ones(slots),
            spread=np.ones(slots),
            part_variance=np.ones(2),
            columns=np.zeros((slots, rows), np.float32),
            gram=np.zeros((slots, slots)),
            score=np.zeros(slots),
            mean=np.zeros(slots),
            covariance=np.zeros((slots, slots)),
        )


class Draw(NamedTuple):
    """One posterior draw: the sum of ``sizes * (product of factors - centres)`` by arm pattern."""

    form: int
    factors: Any
    patterns: Any
    centres: Any
    sizes: Any


class Counts(NamedTuple):
    """How often the free terms use each factor, covariate and arm pattern."""

    factor: Any
    covariate: Any
    pattern: Any
