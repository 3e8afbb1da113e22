"""How much a learnt rule depends on the data that it was learnt from.

In pooled K-fold each fold's rule was trained on the other folds' outcomes, so the folds' errors
are not independent. What that adds to the variance is, nearly, the sum over rows of the squared
score times the variance of the row's treatment under refitting. That variance is measured by
*variants* of the rule, in which every cluster's estimates move at random by as much as the fold
models disagree about them. It is a heuristic, which the coverage study tests.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from causaldecide.core.arrays import Bools, Floats
from causaldecide.core.seeds import derive_seeds
from causaldecide.data.columns import read_numbers
from causaldecide.data.family import Family
from causaldecide.decision.means import Means
from causaldecide.decision.refits import shift_columns
from causaldecide.inference.intervals import Sampling

# Each variant draws afresh for every cluster, so a large study needs few.
_DRAWS, _FEWEST_VARIANTS, _MOST_VARIANTS = 30_000, 2, 8


@dataclass(frozen=True)
class Instability:
    """``shifts`` has axes (effect or treated mean, fold model, treated arm, row).

    They are known for the ``probed`` share of the rows, and are 0 for the rest.
    """

    shifts: Floats
    probed: float

    @classmethod
    def read(cls, parts: Sequence[pd.DataFrame], family: Family) -> Instability | None:
        """From each treated arm's part of a table. None if it lacks the columns."""
        pairs = [pair for pair in shift_columns(family) if set(pair) <= set(parts[0].columns)]
        if not pairs:
            return None
        shifts = np.empty((2, len(pairs), len(parts), len(parts[0])), dtype=np.float32)
        for which, model, arm in np.ndindex(shifts.shape[:3]):
            shifts[which, model, arm] = read_numbers(parts[arm][pairs[model][which]])
        probed = float(np.isfinite(shifts[0, 0]).any(axis=0).mean())
        return cls(np.nan_to_num(shifts, copy=False), probed) if probed else None

    def take(self, rows: Bools | slice) -> Instability:
        return Instability(self.shifts[..., rows], self.probed)

    def variants(self, means: Means, sampling: Sampling) -> Iterator[Means]:
        """The draws are the same for every learner, so that differences stay paired."""
        rng = np.random.default_rng(derive_seeds(sampling.random_state, 6)[5])
        for _ in range(np.clip(_DRAWS // sampling.count, _FEWEST_VARIANTS, _MOST_VARIANTS)):
            draws = rng.standard_normal((self.shifts.shape[1], sampling.count), dtype=np.float32)
            draws = draws if sampling.clusters is None else draws[:, sampling.clusters]
            moved = np.einsum("qmar,mr->qar", self.shifts, draws)
            # The shifts are single precision, so a variant needs no more.
            moved[0] += means.effect
            moved[1] += means.treated
            yield Means(*moved)

    def departures(self, of_variants: Sequence[Floats]) -> Floats:
        """From something's value under each variant (first axis), numbers whose squares sum to
        the variance that it adds."""
        departures = np.array(of_variants)
        departures -= departures.mean(axis=0)
        departures *= ((len(departures) - 1) * self.probed) ** -0.5
        return departures
