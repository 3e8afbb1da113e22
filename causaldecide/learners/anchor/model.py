"""The fitted model: posterior draws of every arm's mean, for any row."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from causaldecide.core.arrays import Floats, batches
from causaldecide.decision.means import Means
from causaldecide.learners.anchor.bins import Bins
from causaldecide.learners.anchor.regression import Regression

# So many draws of means at a time stay in the processor's cache.
_BATCH_VALUES = 50_000


@dataclass(frozen=True)
class AnchorModel:
    """``mean`` is the regression of the outcome, unless that is mostly zero.

    Then ``mean`` is the chance that it is not, ``size`` the regression of its logarithm if so, and
    ``smearing`` (arm, draw) the ratio of a size's mean to its geometric mean.
    """

    bins: Bins
    mean: Regression
    size: Regression | None = None
    smearing: Floats | None = None

    @property
    def n_arms(self) -> int:
        return self.mean.loadings.shape[1]

    @property
    def importance(self) -> Floats:
        """Each covariate's share of the variation in the effects, and in the baseline."""
        parts = [(self.mean, 1.0)] + ([(self.size, self.size.link.slope**2)] if self.size else [])
        found = sum(weight * part.importance(self.bins) for part, weight in parts) + 1e-300
        return found / np.sum(found, axis=1, keepdims=True)

    def draws(self, x: Floats) -> Floats:
        """Posterior draws of the means, with axes (arm, draw, row)."""
        return np.concatenate([draws for _, draws in self.batched_draws(x)], axis=2)

    def batched_draws(self, x: Floats) -> Iterator[tuple[slice, Floats]]:
        located = self.bins.locate(x)
        step = 64 * max(_BATCH_VALUES // (64 * self.n_arms * len(self.mean.forms)), 1)
        for rows in batches(len(x), step):
            own = np.ascontiguousarray(located[:, rows])
            draws = self.mean.draws(own)
            if self.size is not None and self.smearing is not None:
                draws *= np.exp(self.size.draws(own)) * self.smearing[:, :, None]
            yield rows, draws

    def predict(self, x: Floats) -> Means:
        """Posterior means, standard deviations and covariances for encoded rows."""
        mean = np.empty((self.n_arms, len(x)))
        moments = np.empty((3, self.n_arms - 1, len(x)))
        for rows, draws in self.batched_draws(x):
            mean[:, rows] = draws.mean(axis=1)
            draws -= mean[:, None, rows]
            effect, treated = draws[1:] - draws[0], draws[1:]
            pairs = (effect, effect), (treated, treated), (effect, treated)
            moments[:, :, rows] = [np.einsum("adr,adr->ar", *pair) for pair in pairs]
        moments /= len(self.mean.forms) - 1
        return Means(mean[1:] - mean[0], mean[1:], *np.sqrt(moments[:2]), moments[2])
