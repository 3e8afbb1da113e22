"""Statistics that are linear in per-row scores, and the one formula for an interval.

A statistic carries each row's influence on it. A multiplier bootstrap of such a sum is normal
with a variance known in closed form, so only statistics of a whole curve need actual draws.

README.md in this folder has the formulas, under the numbers that the comments give.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from causaldecide.core.arrays import Floats, Ints, effective_size, group_sums
from causaldecide.core.seeds import derive_seeds
from causaldecide.core.words import Interval
from causaldecide.inference.cumulants import Cumulants, PowerSums, ScoreCumulants, Values
from causaldecide.inference.leverage import Leverage

INTERVAL_COLUMNS = ["estimate", "std_error", "conf_low", "conf_high"]
# A standard error from this many blocks is within about 2% of that from the rows: 1 / sqrt(2 * n).
MAX_BLOCKS = 1024


def t_quantile(degrees: float, level: float) -> float:
    """Student's critical value for a two-sided interval."""
    return float(stdtrit(degrees, 0.5 + level / 2))


def wilson_bounds(
    estimate: Values, cumulants: Cumulants, critical: float, long_tailed: bool
) -> tuple[Floats, Floats]:
    """Eq. 8 to 10: Wilson's score interval, for events of any size and sign.

    The skew lengthens one side and shortens the other. Only the variance of the events that
    cause it is shortened, as in Newcombe's interval for two proportions.

    With a long tail no side is shortened. The skew then mostly shows which arm the largest amount
    fell in, and one as large could as well have fallen in another.
    """
    variance, rising = cumulants.variance, cumulants.third_ratio > 0
    shift = critical**2 * np.abs(cumulants.third_ratio) / 2
    padding = critical**2 * cumulants.fourth_ratio / 4
    skewed = variance * np.where(rising, cumulants.upper_share, 1 - cumulants.upper_share)
    unshifted = critical * np.sqrt(variance + padding)
    shortened = np.hypot(
        critical * np.sqrt(variance - skewed), critical * np.sqrt(skewed + padding) - shift
    )
    far, near = unshifted + shift, unshifted if long_tailed else shortened
    return estimate - np.where(rising, near, far), estimate + np.where(rising, far, near)


def wilson_interval(
    estimate: float, cumulants: Cumulants, critical: float, long_tailed: bool
) -> Interval:
    """An estimate with its standard error and its `wilson_bounds`."""
    bounds = wilson_bounds(estimate, cumulants, critical, long_tailed)
    return as_interval(estimate, np.sqrt(cumulants.variance), *bounds)


def as_interval(estimate: Values, std_error: Values, low: Values, high: Values) -> Interval:
    return dict(zip(INTERVAL_COLUMNS, map(float, (estimate, std_error, low, high)), strict=True))


@dataclass(frozen=True)
class Statistic:
    """``exposure`` is how much of each row's score enters, with axes (treated arm, row).

    ``learned`` marks a rule that might treat rows unlike any seen, so that treating none here is
    not certainty. ``instability``, with axes (variant, row), is how ``influence`` moves when the
    rule is learnt from other data. The squares of its clusters' totals add to the variance.
    """

    estimate: float
    influence: Floats
    exposure: Floats
    scores: ScoreCumulants
    learned: bool = False
    instability: Values = 0.0

    def plus_known(self, other: Statistic) -> Statistic:
        """The sum with a figure that has no outcome in it, such as a cost of contact."""
        estimate, influence = self.estimate + other.estimate, self.influence + other.influence
        return replace(self, estimate=estimate, influence=influence)

    def __sub__(self, other: Statistic) -> Statistic:
        return Statistic(
            self.estimate - other.estimate,
            self.influence - other.influence,
            self.exposure - other.exposure,
            self.scores,
            self.learned or other.learned,
            self.instability - other.instability,
        )

    def times(self, factor: float) -> Statistic:
        scaled = ("estimate", "influence", "exposure", "instability")
        return replace(self, **{name: factor * getattr(self, name) for name in scaled})

    def over(self, other: Statistic) -> Statistic:
        """A ratio, by the delta method."""
        ratio = self.estimate / other.estimate
        moved = replace(self, influence=self.influence - ratio * other.influence)
        return moved.times(1 / other.estimate)

    def scaled_by(self, other: Statistic) -> Statistic:
        """A product, by the delta method."""
        product = self.times(other.estimate)
        return replace(product, influence=product.influence + self.estimate * other.influence)


@dataclass(frozen=True)
class Sampling:
    """How the rows were drawn. ``weights`` sum to 1, and ``long_tailed`` is the `Family`'s.

    A row that stands for several ``people`` has their total weight, and lies in a cluster.
    """

    weights: Floats
    clusters: Ints | None
    level: float
    draws: int
    random_state: int
    long_tailed: bool = False
    people: Values = 1.0

    @cached_property
    def count(self) -> int:
        """Of independent units: clusters, or else rows."""
        return len(self.weights) if self.clusters is None else int(self.clusters.max()) + 1

    @cached_property
    def leverage(self) -> Leverage:
        return Leverage.of(self.weights, self.clusters)

    @cached_property
    def degrees(self) -> float:
        """Of freedom. A heavy row costs fewer than a large cluster, as others show its variance."""
        if self.clusters is None:
            return max(effective_size(self.weights) - 1, self.leverage.degrees)
        return self.leverage.degrees

    @cached_property
    def critical(self) -> float:
        """The critical value of one interval."""
        return t_quantile(self.degrees, self.level)

    def totals(self, per_row: Floats) -> Floats:
        """By unit."""
        return per_row if self.clusters is None else group_sums(self.clusters, per_row)

    def mean(self, values: Floats) -> Statistic:
        """The mean of something known for every row."""
        contributions = self.weights * values
        influence = contributions - self.weights * contributions.sum()
        no_events = Cumulants.stacked([Cumulants(0.0)])
        scores = ScoreCumulants(no_events, no_events)
        return Statistic(float(contributions.sum()), influence, values[None], scores)

    def cumulants(self, statistic: Statistic) -> Cumulants:
        scores, exposure = statistic.scores, statistic.exposure
        rows, clusters = PowerSums.of(exposure), None
        if self.clusters is not None:
            sizes = group_sums(self.clusters, None)
            clusters = PowerSums.of(np.array([self.totals(h) / sizes for h in exposure]))
        unseen = 0.0 if scores.unseen is None else (exposure**2 * scores.unseen).sum()
        influence = self.totals(statistic.influence)
        cumulants = scores.of_sum(influence, self.leverage.inflation, unseen, rows, clusters)
        if rows.second.sum() <= 1e-20:
            # Nobody here is treated, but a learnt rule might treat someone: allow for one event.
            one_event = scores.of_clusters.fourth_ratio.min() * statistic.learned
            cumulants = replace(cumulants, third_ratio=0.0, fourth_ratio=one_event)
        variants = () if isinstance(statistic.instability, float) else statistic.instability
        instability = sum(np.square(self.totals(departure)).sum() for departure in variants)
        return replace(cumulants, variance=cumulants.variance + instability)

    def interval(self, statistic: Statistic) -> Interval:
        cumulants = self.cumulants(statistic)
        return wilson_interval(statistic.estimate, cumulants, self.critical, self.long_tailed)

    @cached_property
    def _generators(self) -> list[np.random.Generator]:
        return [np.random.default_rng(seed) for seed in derive_seeds(self.random_state, 4)[2:]]

    @property
    def n_blocks(self) -> int:
        return min(self.count, MAX_BLOCKS)

    @cached_property
    def blocks(self) -> Ints:
        """Clusters dealt at random into blocks, which the bootstrap resamples in their place."""
        dealt = np.resize(np.arange(self.n_blocks, dtype=np.int16), self.count)
        self._generators[0].shuffle(dealt)
        return dealt if self.clusters is None else dealt[self.clusters]

    @cached_property
    def block_inflation(self) -> Floats:
        """`Leverage.inflation` for the blocks."""
        of_unit = np.empty(self.count, dtype=np.int16)
        of_unit[slice(None) if self.clusters is None else self.clusters] = self.blocks
        return self.leverage.merged(of_unit).inflation

    @cached_property
    def multipliers(self) -> NDArray[np.float32]:
        """Axes (draw, block), shared by all curves so that they are paired.

        Normal, since random signs understate a supremum that rests on few events.
        """
        return self._generators[1].standard_normal((self.draws, self.n_blocks), dtype=np.float32)
