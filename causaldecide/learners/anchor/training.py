"""The rows that the model is fitted to, as plain arrays."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from causaldecide.core.arrays import Floats, Ints, batches, group_shares
from causaldecide.data.study import Study
from causaldecide.learners.anchor.bins import Bins

# No row stands for more than the inverse of this in its arm.
_LEAST_OVERLAP = 0.05


@dataclass(frozen=True)
class Training:
    """``x`` may hold NaN. ``widths`` says how many of its columns each covariate takes, if any.

    ``arm`` is 0 for the control. ``propensity`` has axes (arm, row); without it, assignment is
    taken to be completely random.
    """

    x: Floats
    y: Floats
    arm: Ints
    n_arms: int
    widths: Ints
    binary: bool
    weights: Floats | None = None
    clusters: Ints | None = None
    propensity: Floats | None = None

    @classmethod
    def of(cls, study: Study, propensity: Floats | None) -> "Training":
        widths = np.array([at.stop - at.start for _, at in study.encoder.blocks()], np.int64)
        return cls(
            study.x,
            study.y,
            study.arm,
            study.n_arms,
            widths if widths.any() else np.append(widths, 1),
            study.family.bounded,
            study.row_weights,
            study.clusters,
            propensity,
        )

    def binned(self, bins: Bins) -> "Rows":
        """In the same order."""
        located = np.hstack([bins.locate(self.x[rows]) for rows in batches(len(self.y), 20_000)])
        weights = self.balancing_weights()
        return Rows(located, self.y, self.arm.astype(np.intp), self.n_arms, weights, self.clusters)

    def balancing_weights(self) -> Floats:
        """The rows' weights times overlap weights, which give all arms the same covariates.

        Then whatever the baseline misses cannot pass for an effect (Li and Li, 2019).
        """
        weights = np.ones(len(self.y)) if self.weights is None else self.weights
        if self.propensity is None:
            return weights / weights.mean()
        shares = group_shares(self.arm, weights, self.n_arms)[:, None]
        inverse = shares / np.maximum(self.propensity, _LEAST_OVERLAP * shares + 1e-12)
        own = np.take_along_axis(inverse, self.arm[None].astype(np.intp), 0)[0]
        possible = shares * (self.propensity > 0)
        weights = weights * own * possible.sum(axis=0) / (possible * inverse).sum(axis=0)
        return weights / weights.mean()


@dataclass(frozen=True)
class Rows:
    """Binned training rows. ``bins`` has axes (covariate, row)."""

    bins: Any
    y: Floats
    arm: Ints
    n_arms: int
    weights: Floats
    clusters: Ints | None

    def take(self, rows: Ints) -> "Rows":
        """Some rows, sorted by arm."""
        rows = rows[np.argsort(self.arm[rows], kind="stable")]
        return replace(
            self,
            bins=np.ascontiguousarray(self.bins[:, rows]),
            y=self.y[rows],
            arm=self.arm[rows],
            weights=self.weights[rows],
            clusters=None if self.clusters is None else self.clusters[rows],
        )

    def __len__(self) -> int:
        return len(self.y)

    @property
    def shares(self) -> Floats:
        return group_shares(self.arm, self.weights, self.n_arms)
