"""The plain grf recipe: a causal forest for the effects, and a regression forest on one arm."""

from dataclasses import dataclass

import numpy as np

from causaldecide.bridge import Forest
from causaldecide.core import parallel
from causaldecide.core.arrays import Floats
from causaldecide.core.errors import InputError
from causaldecide.core.spelling import argument
from causaldecide.decision.means import Means
from causaldecide.learners.forest.growing import ALL, ForestInputs, level_arm
from causaldecide.learners.forest.trees import Trees

Predictions = tuple[Floats, Floats]


@dataclass(frozen=True)
class PlainForests:
    """``shares`` are the arms' shares of the rows. ``binary`` is about the outcome."""

    effect: Trees
    level: Trees
    shares: Floats
    binary: bool

    def predict(self, x: Floats, variance: bool) -> Means:
        effect, level = (trees.predict(x, variance) for trees in (self.effect, self.level))
        return plain_means(effect, level, self.shares, self.binary, variance)

    def weight(self, role: str) -> float:
        return 1.0


def fit_plain(given: ForestInputs) -> tuple[PlainForests, dict[str, Forest]]:
    """The trees, and the grf objects that they came from."""
    study = given.study
    names, level_rows = study.encoder.features, study.arm == level_arm(study.n_arms)
    jobs = {"causal_forest": (ALL, given.y_hat), "regression_forest": (level_rows, None)}
    forests = {
        role: given.grow(role, study.x, names, {"Y": study.y[rows], "Y_hat": y_hat}, rows)
        for role, (rows, y_hat) in parallel.progress(jobs.items(), len(jobs), "Growing forests")
    }
    effect, level = map(Trees.of, forests.values())
    shares = np.bincount(study.arm) / len(study)
    return PlainForests(effect, level, shares, study.family.binary), forests


def plain_means(
    effect: Predictions, level: Predictions, shares: Floats, binary: bool, variance: bool
) -> Means:
    """Join the two forests' estimates and variances, which have axes (output, row)."""
    (ite, ite_variance), (mean, mean_variance) = effect, level
    if absent := np.count_nonzero(~np.isfinite(ite + mean).all(axis=0)):
        raise InputError(
            f"grf gave no estimate for {absent:,} rows. Raise {argument('num_trees')}, or use "
            "more rows.",
            argument="num_trees",
        )
    several = len(ite) > 1
    treated = mean + ite if several else mean
    if not variance:
        return Means(ite, treated)
    # The noise of the regression forest's arm enters the effect too. This is their covariance if
    # both forests weigh rows alike.
    part = _treated_part(treated, treated - ite, shares, binary)
    shared = np.sqrt(ite_variance * mean_variance * (1 - part if several else part))
    if several:
        mean_variance, shared = mean_variance + ite_variance - 2 * shared, ite_variance - shared
    return Means(ite, treated, np.sqrt(ite_variance), np.sqrt(mean_variance), shared)


def _treated_part(treated: Floats, control: Floats, shares: Floats, binary: bool) -> Floats:
    """The treated arm's part in the variance of its effect."""
    noise = np.ones((2, 1, 1))
    if binary:
        chances = np.clip([treated, control], 0.005, 0.995)
        noise = chances * (1 - chances)
    of_treated, of_control = noise[0] / shares[1:, None], noise[1] / shares[0]
    return of_treated / (of_treated + of_control)
