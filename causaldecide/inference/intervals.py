"""Statistics that are linear in per-row scores, and their intervals.

A statistic carries each row's influence on it. A multiplier bootstrap of such a sum is normal
with a variance known in closed form, so only statistics of a whole curve need actual draws.

With few events a normal interval is too short on one side. Ours is Wilson's score interval,
generalised: it lets the variance change with the value tested, by the size of one event's jump.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import stdtrit

from causaldecide.core.arrays import Floats, Ints, group_sums
from causaldecide.core.seeds import derive_seeds
from causaldecide.inference.leverage import Leverage

INTERVAL_COLUMNS = ["estimate", "std_error", "conf_low", "conf_high"]
MAX_BLOCKS = 1024
_TWO_SIDED = 0.75
_FEW_EVENTS = 100


@dataclass(frozen=True)
class Events:
    """The signed and the squared size of a typical event, in units of the mean."""

    skew: Any
    jump: Any

    @classmethod
    def among(cls, influence: Floats) -> "Events":
        squares = influence * influence
        variance = squares.sum() + 1e-300
        return cls(float(squares @ influence / variance), float(squares @ squares / variance))

    def through(self, exposure: Floats, counts: Any = 1) -> "Events":
        """As they enter a sum with these exposures (first axis), each held by ``counts`` rows."""
        first = counts * exposure
        second = first * exposure
        third = second * exposure
        total, reach = second.sum(axis=0) + 1e-300, np.abs(first).sum(axis=0) + 1e-300
        skew, jump = third.sum(axis=0) / total, (third * exposure).sum(axis=0) / total
        # Where events push both ways, missing some does not bias the estimate. Then the usual
        # exposure counts, not the largest.
        lean = np.abs(first.sum(axis=0)) / reach
        size = lean + (1 - lean) * _TWO_SIDED * total / (reach * np.sqrt(jump) + 1e-300)
        return Events(size * self.skew * skew, size**2 * self.jump * jump)

    def or_larger(self, other: "Events") -> "Events":
        own = self.jump >= other.jump
        return Events(np.where(own, self.skew, other.skew), np.where(own, self.jump, other.jump))


@dataclass(frozen=True)
class Noise:
    """How one kind of score varies.

    An event may strike one row or a whole cluster, and a rule that treats a tenth of a cluster
    feels only a tenth of the second kind. ``unseen`` is per-row variance from an arm that such
    rows almost never get, which the sample cannot show. ``shortfall`` is what each of
    `Sampling.heavy_rows` lacks of a usual row's variance, by the luck of its one outcome.
    """

    of_rows: Events
    of_clusters: Events
    unseen: Floats | None = None
    shortfall: Floats | None = None


@dataclass(frozen=True)
class Statistic:
    """``exposure`` is how much of each row's score enters, with axes (treated arm, row).

    ``learned`` marks a rule that might treat rows unlike any seen, so that treating none here is
    not certainty. ``instability``, with axes (variant, row), is how ``influence`` moves when the
    rule is learnt from other data. The squares of its clusters' totals add to the variance.
    """

    estimate: float
    influence: Floats
    exposure: Any
    noise: Noise
    learned: bool = False
    instability: Any = 0.0

    def __sub__(self, other: "Statistic") -> "Statistic":
        return Statistic(
            self.estimate - other.estimate,
            self.influence - other.influence,
            self.exposure - other.exposure,
            self.noise,
            self.learned or other.learned,
            self.instability - other.instability,
        )

    def times(self, factor: float) -> "Statistic":
        scaled = ("estimate", "influence", "exposure", "instability")
        return replace(self, **{name: factor * getattr(self, name) for name in scaled})

    def over(self, other: "Statistic") -> "Statistic":
        """A ratio, by the delta method."""
        ratio = self.estimate / other.estimate
        moved = replace(self, influence=self.influence - ratio * other.influence)
        return moved.times(1 / other.estimate)

    def scaled_by(self, other: "Statistic") -> "Statistic":
        """A product, by the delta method."""
        product = self.times(other.estimate)
        return replace(product, influence=product.influence + self.estimate * other.influence)


@dataclass(frozen=True)
class Errors:
    """What an interval is made from: numbers, or arrays along a curve.

    ``upward`` is the share of ``variance`` that comes from rows which raise the estimate.
    """

    variance: Any
    upward: Any
    events: Events

    def around(self, estimate: Any, z: Any, long_tailed: bool = False) -> tuple[Any, Any]:
        """For a count of like events, ``jump == skew**2`` and this is Wilson's interval.

        The skew lengthens one side and shortens the other. Only the variance of the events that
        cause it is shortened, as in Newcombe's interval for two proportions.

        With a `has_long_tail` outcome no side is shortened. Its skew mostly shows which arm the
        largest amount fell in, and one as large could as well have fallen in another.
        """
        rising = self.events.skew > 0
        shift, padding = z * z * np.abs(self.events.skew) / 2, z * z * self.events.jump / 4
        along = self.variance * np.where(rising, self.upward, 1 - self.upward)
        far = z * np.sqrt(self.variance + padding) + shift
        near = np.hypot(z * np.sqrt(self.variance - along), z * np.sqrt(along + padding) - shift)
        near = far - shift if long_tailed else near
        return estimate - np.where(rising, near, far), estimate + np.where(rising, far, near)


def has_long_tail(y: Floats) -> bool:
    """Whether this is an amount whose variance rests on a few large values, as with rare buyers."""
    squares = ((y - y.mean()) / (np.abs(y).max() or 1.0)) ** 2
    return bool(
        squares.sum() ** 2 < _FEW_EVENTS * (squares @ squares) and not np.isin(y, (0, 1)).all()
    )


def upward_share(influence: Floats) -> Any:
    """The share of the squared influence that is positive, along the first axis."""
    upward = np.maximum(influence, 0)
    part, whole = (np.einsum("i...,i...->...", v, v) for v in (upward, influence))
    return np.minimum(part / (whole + 1e-300), 1)


@dataclass(frozen=True)
class Sampling:
    """How the rows were drawn. ``weights`` sum to 1."""

    weights: Floats
    clusters: Ints | None
    level: float
    draws: int
    random_state: Any
    long_tailed: bool = False

    @cached_property
    def count(self) -> int:
        return len(self.weights) if self.clusters is None else int(self.clusters.max()) + 1

    @cached_property
    def leverage(self) -> Leverage:
        return Leverage.of(self.weights, self.clusters)

    @cached_property
    def heavy_rows(self) -> Ints:
        """Rows whose weight dwarfs the others', each of which is a unit by itself."""
        if self.clusters is None:
            return self.leverage.heavy
        return np.zeros(0, dtype=np.int64)

    @cached_property
    def degrees(self) -> float:
        """Of freedom. A heavy row costs fewer than a large cluster, as others show its variance."""
        if self.clusters is None:
            return max(self.leverage.effective_units - 1, self.leverage.degrees)
        return self.leverage.degrees

    @cached_property
    def z(self) -> float:
        return float(stdtrit(self.degrees, 0.5 + self.level / 2))

    def totals(self, per_row: Floats) -> Floats:
        return per_row if self.clusters is None else group_sums(self.clusters, per_row)

    def noise(self, influence: Floats, unseen: Floats | None = None) -> Noise:
        """Measure the events in the influence of a plain mean."""
        leverage, rows, shortfall = self.leverage, self.heavy_rows, None
        tempered = influence
        if len(leverage.heavy):
            # A heavy unit stands out by design, and is no sign of rare events.
            factors = leverage.tempering
            tempered = influence * (factors if self.clusters is None else factors[self.clusters])
        if len(rows):
            usual = tempered @ tempered / (leverage.spread @ factors**2)
            seen = leverage.inflation[rows] * influence[rows] ** 2
            shortfall = np.maximum(usual * leverage.spread[rows] - seen, 0)
        of_rows = Events.among(tempered)
        of_clusters = of_rows if self.clusters is None else Events.among(self.totals(tempered))
        return Noise(of_rows, of_clusters, unseen, shortfall)

    def mean(self, values: Floats) -> Statistic:
        """The mean of something known for every row."""
        contributions = self.weights * values
        influence = contributions - self.weights * contributions.sum()
        noise = Noise(Events(0.0, 0.0), Events(0.0, 0.0))
        return Statistic(float(contributions.sum()), influence, values, noise)

    def interval(self, statistic: Statistic) -> dict[str, float]:
        noise, by_arm = statistic.noise, np.atleast_2d(statistic.exposure)
        by_arm = np.broadcast_to(by_arm, (len(by_arm), len(self.weights)))
        h = by_arm.reshape(-1)
        squares, totals = h * h, self.totals(statistic.influence)
        variance = (totals * totals) @ self.leverage.inflation
        if noise.shortfall is not None:
            variance += (by_arm[:, self.heavy_rows] ** 2).sum(axis=0) @ noise.shortfall
        if np.ndim(statistic.instability):
            variance += sum(np.square(self.totals(own)).sum() for own in statistic.instability)
        if noise.unseen is not None:
            variance += squares @ noise.unseen.ravel()
        if squares.sum() <= 1e-20:
            events = Events(0.0, noise.of_clusters.jump * statistic.learned)
        else:
            events = noise.of_rows.through(h)
            if self.clusters is not None:
                sizes = group_sums(self.clusters, None)
                shares = np.concatenate([self.totals(own) / sizes for own in by_arm])
                events = events.or_larger(noise.of_clusters.through(shares))
        errors = Errors(variance, upward_share(totals), events)
        found = (
            statistic.estimate,
            np.sqrt(variance),
            *errors.around(statistic.estimate, self.z, self.long_tailed),
        )
        return dict(zip(INTERVAL_COLUMNS, map(float, found), strict=True))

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
    def multipliers(self) -> Any:
        """Axes (draw, block), shared by all curves so that they are paired.

        Normal, since random signs understate a supremum that rests on few events.
        """
        return self._generators[1].standard_normal((self.draws, self.n_blocks), dtype=np.float32)
