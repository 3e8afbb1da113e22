"""The columns of a linear model, and the predictions of one such model per arm."""

from dataclasses import dataclass

import numpy as np

from causaldecide.core.arrays import Floats, Ints, z_value
from causaldecide.core.errors import InputError
from causaldecide.data.family import inverse_link, link_slope
from causaldecide.data.fences import spread
from causaldecide.data.study import Study
from causaldecide.decision.means import Means

# Two arms of 2,000 columns and a constant. Their covariance then takes 128 MB.
MAX_COEFFICIENTS = 4002


@dataclass(frozen=True)
class Design:
    """A constant and the covariates that vary, in their own units unless those are extreme."""

    columns: Ints
    center: Floats
    scale: Floats
    names: list[str]

    @classmethod
    def learn(cls, study: Study) -> Design:
        columns = np.array(study.encoder.independent_columns(), dtype=np.int64)
        if (count := study.n_arms * (1 + len(columns))) > MAX_COEFFICIENTS:
            raise InputError(
                f"A regression takes at most {MAX_COEFFICIENTS:,} coefficients over all arms; "
                f"these covariates make {count:,}. Select fewer, or use another learner."
            )
        x, names = np.asfortranarray(study.encoder.fill(study.x)), study.encoder.filled_features
        columns = columns[np.ptp(x, axis=0)[columns] > 0]
        mean, sd = x.mean(axis=0)[columns], spread(x)[columns]
        extreme = (np.abs(mean) > 1e3 * sd) | (sd > 1e4) | (sd < 1e-4)
        labels = [
            names[j] + " (standardised)" * bool(e) for j, e in zip(columns, extreme, strict=True)
        ]
        scale = np.where(extreme, sd, 1.0)
        return cls(columns, mean * extreme, scale, ["const", *labels])

    def matrix(self, filled: Floats) -> Floats:
        x = np.ones((len(filled), len(self.names)), order="F")
        x[:, 1:] = (filled[:, self.columns] - self.center) / self.scale
        return x


@dataclass(frozen=True)
class ArmRegressions:
    """``coefficients`` has axes (arm, term), the control first. ``covariance`` is that of all of
    them, arm after arm. No linear index goes above ``ceiling``, and ``floor`` is added to
    every mean."""

    design: Design
    link: str
    coefficients: Floats
    covariance: Floats
    ceiling: float
    floor: float = 0.0

    def estimate(self, filled: Floats, level: float) -> Means:
        """Errors are by the delta method."""
        x, (arms, k) = self.design.matrix(filled), self.coefficients.shape
        blocks = self.covariance.reshape(arms, k, arms, k)

        def between(a: int, b: int) -> Floats:
            block = blocks[a, :, b]
            return np.einsum("ij,ij->i", x @ block, x) if block.any() else np.zeros(len(x))

        index = np.minimum(self.coefficients @ x.T, self.ceiling)
        slope = link_slope(self.link, mean := inverse_link(self.link, index))
        index_variance = np.maximum([between(a, a) for a in range(arms)], 0)
        variance = slope**2 * index_variance
        with_control = slope[1:] * slope[0] * [between(a, 0) for a in range(1, arms)]
        effect_variance = np.maximum(variance[1:] - 2 * with_control + variance[0], 0)
        margin = z_value(level) * np.sqrt(index_variance[1:])
        ends = np.minimum([index[1:] - margin, index[1:] + margin], self.ceiling)
        low, high = self.floor + inverse_link(self.link, ends)
        return Means(
            mean[1:] - mean[0],
            mean[1:] + self.floor,
            np.sqrt(effect_variance),
            np.sqrt(variance[1:]),
            variance[1:] - with_control,
            {"treated_low": low, "treated_high": high},
        )
