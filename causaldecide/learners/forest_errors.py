"""Standard errors for the default forest, which allow for its bias as well as its noise."""

from dataclasses import dataclass

import numpy as np

from causaldecide.arrays import Floats
from causaldecide.estimates import Estimates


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
    sample: ForestParts
    rows: float

    @classmethod
    def learn(cls, parts: ForestParts, rows: float) -> "ErrorModel":
        return cls(parts, rows)

    def estimates(self, parts: ForestParts) -> Estimates:
        a, b = np.sqrt(parts.ite_variance) + 0.02, np.sqrt(parts.level_variance) + 0.02
        return Estimates(parts.ite, parts.p11, a, b, a * b / 2)
