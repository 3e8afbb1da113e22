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

from causaldecide.arrays import Floats, Ints, group_sums
from causaldecide.folds import derive_seeds

INTERVAL_COLUMNS = ["estimate", "std_error", "conf_low", "conf_high"]
MAX_BLOCKS = 1024


@dataclass(frozen=True)
class Noise:
    """How one kind of score varies.

    ``skew`` and ``jump`` are the signed and the squared size of a typical event, in units of the
    mean. ``unseen`` is per-row variance from an arm that such rows almost never get, which the
    sample cannot show.
    """

    skew: float
    jump: float
    unseen: Floats | None = None


@dataclass(frozen=True)
class Statistic:
    """``exposure`` is how much of each row's score enters. ``learned`` marks a rule that might
    treat rows unlike any seen, so that treating none here is not certainty."""

    estimate: float
    influence: Floats
    exposure: Any
    noise: Noise
    learned: bool = False

    def __sub__(self, other: "Statistic") -> "Statistic":
        return Statistic(
            self.estimate - other.estimate,
            self.influence - other.influence,
            self.exposure - other.exposure,
            self.noise,
            self.learned or other.learned,
        )

    def times(self, factor: float) -> "Statistic":
        influence, exposure = factor * self.influence, factor * self.exposure
        return Statistic(factor * self.estimate, influence, exposure, self.noise, self.learned)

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
class Sampling:
    """How the rows were drawn. ``weights`` sum to 1."""

    weights: Floats
    clusters: Ints | None
    level: float
    draws: int
    random_state: Any

    @cached_property
    def count(self) -> int:
        return len(self.weights) if self.clusters is None else int(self.clusters.max()) + 1

    @cached_property
    def z(self) -> float:
        return float(stdtrit(max(self.count - 1, 1), 0.5 + self.level / 2))

    def totals(self, per_row: Floats) -> Floats:
        return per_row if self.clusters is None else group_sums(self.clusters, per_row)

    def std_error(self, influence: Floats) -> float:
        totals = self.totals(influence)
        return float(np.sqrt(totals @ totals * self.count / max(self.count - 1, 1)))

    def noise(self, influence: Floats, unseen: Floats | None = None) -> Noise:
        """Measure the events in the influence of a plain mean."""
        totals = self.totals(influence)
        squares = totals * totals
        variance = squares.sum() + 1e-300
        return Noise(
            float(squares @ totals / variance), float(squares @ squares / variance), unseen
        )

    def interval(self, statistic: Statistic) -> dict[str, float]:
        noise, h = statistic.noise, np.broadcast_to(statistic.exposure, len(self.weights))
        squares = h * h
        variance = self.std_error(statistic.influence) ** 2
        if noise.unseen is not None:
            variance += squares @ noise.unseen
        if (total := squares.sum()) > 1e-20:
            skew, jump = (
                noise.skew * (squares @ h) / total,
                noise.jump * (squares @ squares) / total,
            )
        else:
            skew, jump = 0.0, noise.jump * statistic.learned
        low, high = score_interval(statistic.estimate, variance, skew, jump, self.z)
        found = (statistic.estimate, np.sqrt(variance), low, high)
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
    def multipliers(self) -> Any:
        """Random signs with axes (draw, block), shared by all curves so that they are paired."""
        size = (self.draws, -(-self.n_blocks // 8))
        packed = self._generators[1].integers(256, size=size, dtype=np.uint8)
        bits = np.unpackbits(packed, axis=1, count=self.n_blocks).view(np.int8)
        return (2 * bits - 1).astype(np.float32)


def score_interval(estimate: Any, variance: Any, skew: Any, jump: Any, z: Any) -> tuple[Any, Any]:
    """For a count of like events, ``jump == skew**2`` and this is Wilson's interval."""
    center = estimate + z * z * skew / 2
    reach = z * np.sqrt(variance + z * z * jump / 4)
    return center - reach, center + reach
