"""What the compiled moves read and change: plain arrays, in named tuples."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from causaldecide.core.arrays import Bools, Floats, Ints

# Of either precision. A chain holds each term's value in each row, so those are single.
Reals = NDArray[np.floating[Any]]
# Each row's bin, with axes (covariate, row).
Located = NDArray[np.uint8]
NONE = -1
MAX_FACTORS = 3


class Design(NamedTuple):
    """A regression with unit noise on rows that are sorted by arm.

    A term with arm pattern ``g`` enters row ``i`` times ``multiplier[g, i]``, which is zero outside
    ``rows[g]``. ``proposal`` is the chance with which each covariate is tried, other than for being
    in use already.
    """

    located: Located
    response: Reals
    multiplier: Reals
    rows: Ints
    proposal: Floats


class Terms(NamedTuple):
    """A slot for each term, empty unless ``active``.

    A term's column is ``scale * (product of factors - centre) * multiplier``. The prior variance of
    its coefficient is ``spread`` times ``part_variance`` of its pattern's part. ``gram`` and
    ``score`` are the columns' inner products with each other and with the response. ``mean`` and
    ``covariance`` are the coefficients' posterior, and zero in empty slots.
    """

    active: Bools
    factors: Ints
    pattern: Ints
    centre: Floats
    scale: Floats
    spread: Floats
    part_variance: Floats
    columns: Reals
    gram: Floats
    score: Floats
    mean: Floats
    covariance: Floats

    def parts(self, slots: Ints) -> Ints:
        """0 for a term of the baseline, and 1 for one of the effects."""
        return np.minimum(self.pattern[slots], 1)

    @classmethod
    def empty(cls, slots: int, rows: int) -> Terms:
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
    """One posterior draw: the sum of ``coefficients * (product of factors - centres)``, by arm
    pattern."""

    form: int
    factors: Ints
    patterns: Ints
    centres: Floats
    coefficients: Floats

    def plus(self, *others: Draw) -> Draw:
        """With their terms too."""
        fields: list[Any] = list(zip(self, *others, strict=True))[1:]
        return Draw(self.form, *map(np.concatenate, fields))


class Counts(NamedTuple):
    """How often the free terms use each factor, covariate and arm pattern."""

    factor: Floats
    covariate: Floats
    pattern: Floats
