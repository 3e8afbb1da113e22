"""The working likelihood: a Gaussian one that matches the true one near the current fit."""

import numpy as np

from causaldecide.learners.anchor.link import ADDED, LINEAR, LINKED, Link
from causaldecide.learners.anchor.noise import relative_variance, tempered_precision
from causaldecide.learners.anchor.state import Reals
from causaldecide.learners.anchor.training import Training

# Shares of the way from a bound to the overall mean. No row is trusted to lie nearer than this.
_MARGIN = {LINKED: 0.002, ADDED: 0.1, LINEAR: 0.1}
# Of an outcome whose variance is scaled to 4. With less, single precision would pass for a signal.
_LEAST_NOISE = 1e-3


class Working:
    """Follows a chain's draws of the means. All means are scaled as in `Link.curve`.

    The link is replaced by a line through its average over recent draws, not by its tangent. Else
    the draws' spread would inflate a rare outcome's mean.
    """

    def __init__(self, rows: Training, link: Link) -> None:
        self.rows, self.link = rows, link
        self.y = ((rows.y - link.centre) / link.slope).astype(np.float32)
        # Axes: (mean or its linear predictor, with effects or baseline alone, row).
        self.recent = np.zeros((2, 2, len(rows)), np.float32)
        self.residual: Reals = self.y
        self.relative_variance: Reals = np.ones(len(rows))

    def follow(self, form: int, baseline: Reals, effect: Reals, pace: float) -> None:
        """Move the running averages towards a draw."""
        link = self.link
        means = np.array([link.combine(form, baseline, added) for added in (effect, 0 * effect)])
        self.residual = self.y - means[0]
        means = link.inside(means, _MARGIN[form])
        self.recent += pace * (np.array([means, link.predictor(means)]) - self.recent)

    def learn_variance(self) -> None:
        if self.link.name != "logit":
            mean = self.link.centre + self.link.slope * self.recent[0, 0].astype(float)
            positive = self.link.name == "log"
            self.relative_variance = relative_variance(self.rows, mean, self.residual, positive)

    def root_precision(self, form: int) -> Reals:
        link = self.link
        if link.name == "logit":
            mean = link.inside(self.recent[0, 0], _MARGIN[form])
            variance = link.gradient(mean) / link.slope
        else:
            noise = np.average(self.residual**2 / self.relative_variance, weights=self.rows.weights)
            variance = np.maximum(self.relative_variance * noise, _LEAST_NOISE)
        precision = tempered_precision(self.rows, variance, self.residual)
        return np.sqrt(precision, dtype=np.float32).clip(1e-6)

    def linearise(self, form: int, root: Reals) -> tuple[Reals, Reals]:
        """Two responses, and the slopes for baseline and effects, all times the root precision.

        The first response is for the average line. The second is for the tangent, which does not
        depend on the form that made the draws, and so compares forms fairly.
        """
        if form == LINEAR:
            return np.array([root * self.y] * 2), np.array([root, root])
        mean, predictor = self.recent[:, int(form == ADDED)]
        slope = self.link.gradient(mean)
        slopes = [root * slope, root if form == ADDED else root * slope]
        predictors = np.array([predictor, self.link.predictor(mean)])
        return root * (self.y - mean + slope * predictors), np.array(slopes)
