"""The fitted model: posterior draws of every arm's mean, for any row."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from causaldecide.core.arrays import Floats, batches
from causaldecide.decision.means import Means
from causaldecide.learners.anchor.bins import Bins
from causaldecide.learners.anchor.regression import Regression
from causaldecide.learners.anchor.shapley import ALL_ARMS, Arms, Shapley
from causaldecide.learners.anchor.state import Located


@dataclass(frozen=True)
class AnchorModel:
    """``mean`` is the outcome's regression, unless that is often zero or long-tailed.

    Then ``mean`` is the chance that it is positive, and ``size`` times ``smearing`` (arm, draw) is
    the mean of the positive values. ``refunds`` times ``refund_size`` is the mean of what lies
    below zero, where that matters, and is taken off. ``arm_errors`` (arm, draw) are added for
    arms with few rows.
    """

    bins: Bins
    mean: Regression
    size: Regression | None = None
    smearing: Floats | None = None
    refunds: Regression | None = None
    refund_size: float = 0.0
    arm_errors: Floats | None = None

    @property
    def n_arms(self) -> int:
        return self.mean.loadings.shape[1]

    def located_draws(self, located: Located) -> Iterator[tuple[slice, Floats]]:
        """Each batch of rows, with posterior draws of its means: axes (arm, draw, row)."""
        for rows in batches(located.shape[1], self.mean.batch_rows):
            draws = self.mean.draws(located[:, rows])
            if self.size is not None and self.smearing is not None:
                sizes = self.size.draws(located[:, rows]) * self.smearing[:, :, None]
                draws *= sizes.clip(0, self.size.link.highest)
            if self.refunds is not None:
                draws -= self.refund_size * self.refunds.draws(located[:, rows])
            if self.arm_errors is not None:
                draws += self.arm_errors[:, :, None]
            yield rows, draws

    def predict(self, x: Floats) -> Means:
        """Posterior means, standard deviations and covariances for encoded rows."""
        mean = np.empty((self.n_arms, len(x)))
        moments = np.empty((3, self.n_arms - 1, len(x)))
        for rows, draws in self.located_draws(self.bins.locate(x)):
            mean[:, rows] = draws.mean(axis=1)
            draws -= mean[:, None, rows]
            effect, treated = draws[1:] - draws[0], draws[1:]
            pairs = (effect, effect), (treated, treated), (effect, treated)
            moments[:, :, rows] = [np.einsum("adr,adr->ar", *pair) for pair in pairs]
        moments /= len(self.mean.forms) - 1
        effect_se, treated_se = np.sqrt(moments[:2])
        return Means(mean[1:] - mean[0], mean[1:], effect_se, treated_se, moments[2])

    def contributions(self, x: Floats, arms: Arms = ALL_ARMS) -> tuple[Floats, Floats]:
        """Each arm's base value, and what each covariate adds to it: axes (arm, covariate, row).

        They add up to the posterior mean. What the approximate Shapley values leave of it is shared
        in proportion to their sizes.
        """
        base, located = self._base[arms], self.bins.locate(x)
        parts = self._shapley_values(located, arms)
        left = self.means(located)[arms] - base[:, None] - parts.sum(axis=1)
        sizes = np.abs(parts).mean(axis=0) + 1e-300
        return base, parts + left[:, None] * (sizes / sizes.sum(axis=0))

    @property
    def importance(self) -> Floats:
        """Each covariate's mean squared contribution: to the effects, and to the control's mean."""
        parts = self._shapley_values(self._shapley[0].rows[:, :128])
        effects, control = parts[1:] - parts[0], parts[:1]
        return np.array([np.mean(part**2, axis=(0, 2)) + 1e-300 for part in (effects, control)])

    def _shapley_values(self, located: Located, arms: Arms = ALL_ARMS) -> Floats:
        sales, *refunds = (part.values(located, arms) for part in self._shapley)
        return sales - self.refund_size * sum(refunds)

    @cached_property
    def _shapley(self) -> list[Shapley]:
        sales = Shapley(self.bins, self.mean, self.size, self.smearing)
        return [sales, Shapley(self.bins, self.refunds, None, None)] if self.refunds else [sales]

    @cached_property
    def _base(self) -> Floats:
        return self.means(self._shapley[0].rows).mean(axis=1)

    def means(self, located: Located) -> Floats:
        """The posterior means, with axes (arm, row)."""
        return np.hstack([draws.mean(axis=1) for _, draws in self.located_draws(located)])
