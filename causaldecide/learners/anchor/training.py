"""The rows that the model is fitted to, as plain arrays."""

from dataclasses import dataclass, replace

import numpy as np

from causaldecide.core.arrays import Floats, Ints, group_shares, take_rows
from causaldecide.data.family import Family
from causaldecide.data.study import Study
from causaldecide.learners.anchor.basis import Dictionary
from causaldecide.learners.anchor.bins import Bins
from causaldecide.learners.anchor.state import Located

# No row stands for more than the inverse of this in its arm, so that none carries the fit.
_LEAST_OVERLAP = 0.05
# Enough for a sample to place an arm's own mean.
_FEWEST_OF_ARM = 100


@dataclass(frozen=True)
class Binned:
    """Covariates as the sampler sees them."""

    bins: Bins
    dictionary: Dictionary
    located: Located

    @classmethod
    def of(cls, x: Floats, widths: Ints) -> Binned:
        """``x`` may hold NaN. ``widths`` says how many of its columns each covariate takes."""
        bins, bin_means = Bins.learn(x, widths)
        return cls(bins, Dictionary.of(bins, bin_means), bins.locate(x))

    @classmethod
    def of_study(cls, study: Study) -> Binned:
        widths = np.array([at.stop - at.start for _, at in study.encoder.blocks()], np.int64)
        return cls.of(study.x, widths if widths.any() else np.append(widths, 1))

    def take(self, rows: Ints) -> Binned:
        return replace(self, located=take_rows(self.located, rows))


@dataclass(frozen=True)
class Training:
    """``arm`` is 0 for the control, and ``weights`` have mean 1. ``adjusted`` is ``x`` with the
    columns to adjust for, if there are any. ``people`` is as in `Study`."""

    x: Binned
    y: Floats
    arm: Ints
    n_arms: int
    family: Family
    weights: Floats
    clusters: Ints | None = None
    adjusted: Binned | None = None
    people: Floats | None = None

    @classmethod
    def of(cls, study: Study, propensity: Floats) -> Training:
        arm = study.arm.astype(np.intp)
        weights = overlap_weights(arm, study.unit_weights, propensity)
        x, adjusted = Binned.of_study(study), None
        if study.adjust_for:
            adjusted = Binned.of_study(study.adjusted)
        design = study.clusters, adjusted, study.people
        return cls(x, study.y, arm, study.n_arms, study.family, weights, *design)

    def take(self, rows: Ints) -> Training:
        """Some rows, sorted by arm."""
        rows = rows[np.argsort(self.arm[rows], kind="stable")]
        return replace(
            self,
            x=self.x.take(rows),
            y=self.y[rows],
            arm=self.arm[rows],
            weights=self.weights[rows],
            clusters=None if self.clusters is None else self.clusters[rows],
            adjusted=self.adjusted and self.adjusted.take(rows),
            people=None if self.people is None else self.people[rows],
        )

    def thinned(self, count: float, rng: np.random.Generator) -> Training:
        """About ``count`` people at random, and more of an arm that would have few."""
        of_arm = _FEWEST_OF_ARM / np.bincount(self.arm, self.people).clip(1)
        chances = np.maximum(count / self.headcount, of_arm).clip(0, 1)[self.arm]
        if self.people is None:
            return self.take(np.flatnonzero(rng.random(len(self), np.float32) < chances))
        people = rng.binomial(self.people.astype(np.int64), chances).astype(np.float64)
        fewer = replace(self, people=people, weights=self.weights * people / self.people)
        return fewer.take(np.flatnonzero(people))

    @property
    def row_people(self) -> Floats | float:
        return 1.0 if self.people is None else self.people

    @property
    def headcount(self) -> int:
        return len(self) if self.people is None else round(self.people.sum())

    def __len__(self) -> int:
        return len(self.y)

    @property
    def shares(self) -> Floats:
        return group_shares(self.arm, self.weights, self.n_arms)


def overlap_weights(arm: Ints, weights: Floats, propensity: Floats) -> Floats:
    """The rows' ``weights`` times overlap weights, which give all arms the same covariates.

    Then whatever the baseline misses cannot pass for an effect (Li and Li, 2019).
    """
    shares = group_shares(arm, weights, len(propensity))[:, None]
    inverse = shares / np.maximum(propensity, _LEAST_OVERLAP * shares + 1e-12)
    possible = shares * (propensity > 0)
    weights = weights * of_arm(inverse, arm) * possible.sum(axis=0)
    weights /= (possible * inverse).sum(axis=0)
    return weights / weights.mean()


def of_arm(by_arm: Floats, arm: Ints) -> Floats:
    """Each row's value under the arm that it got."""
    return by_arm[arm, np.arange(len(arm))]
