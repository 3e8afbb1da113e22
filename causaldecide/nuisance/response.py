"""What an additive model is fitted to."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from causaldecide.core.arrays import Floats, Ints, group_shares

# With axes (row, term). Fits hold them in single precision, which halves their time and memory.
type Terms = NDArray[np.floating]


@dataclass(frozen=True)
class Response:
    """Each row's value, weight and arm. Rows of weight 0 take no part.

    ``link`` is ``"logit"`` for values from 0 to 1, or ``"identity"`` for standardised amounts.
    A model without arms has one, numbered 0.
    """

    y: Floats
    weights: Floats
    arm: Ints
    n_arms: int = 1
    link: str = "logit"

    @cached_property
    def rows_by_arm(self) -> list[Ints]:
        return [np.flatnonzero((self.weights > 0) & (self.arm == a)) for a in range(self.n_arms)]

    @cached_property
    def shares(self) -> Floats:
        return group_shares(self.arm, self.weights, self.n_arms)

    @cached_property
    def contrasts(self) -> Floats:
        """What a term is multiplied by in each arm, with axes (contrast, arm).

        The first acts on the base rate and the second on the effect of any treatment. With several
        treated arms, the others set each apart from the rest. They are centred, so that their
        coefficients are nearly uncorrelated.
        """
        treated = np.arange(self.n_arms) > 0
        share = self.shares[1:].sum()
        apart = np.eye(self.n_arms)[1:] - np.outer(self.shares[1:], treated) / max(share, 1e-12)
        every = np.vstack([np.ones(self.n_arms), treated - share, apart])
        return every[: self.n_arms] if self.n_arms <= 2 else every
