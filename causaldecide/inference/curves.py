"""The bootstrap of a whole curve: bands, maximum profit and the near-best shares."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from causaldecide.core.arrays import Bools, Floats, Ints, group_sums, z_value
from causaldecide.inference.cumulants import Cumulants, PowerSums, Values
from causaldecide.inference.gains import Gain
from causaldecide.inference.intervals import MAX_BLOCKS, Sampling, wilson_bounds
from causaldecide.inference.ranking import Ranking, overlap

GRID = np.linspace(0, 1, 101)
# A share counts as possibly the best until it trails the best by this many standard errors.
# One so far behind comes out on top less often than the 2.5% that a lower end may miss.
_SLACK = 2.0
# A tie narrower than this, under a third of the grid's step, shares a bin with the rows before it.
_WIDE_TIE = 0.003


@dataclass(frozen=True)
class Curve:
    """A curve at ``points``, with each block's influence on it (axes: block, point)."""

    points: Floats
    profit: Floats
    influence: Floats
    cumulants: Cumulants
    sampling: Sampling

    @classmethod
    def of(
        cls,
        ranking: Ranking,
        gain: Gain,
        points: Floats,
        shares: Floats | None = None,
        most: Values = 1.0,
    ) -> Curve:
        """The gain from the top of each fold.

        ``points`` are shares, unless ``shares`` says what share each is in every fold (first axis).
        A fold goes no further than its share in ``most``.
        """
        shares = np.broadcast_to(
            points if shares is None else shares, (len(ranking.parts), len(points))
        )
        bins = _Bins.of(ranking, gain, shares, np.broadcast_to(most, len(shares)))
        influence = bins.influence(gain, ranking.size)
        return cls(points, bins.heights, influence, bins.cumulants(gain, influence), gain.sampling)

    def widened(self, instability: Floats) -> Curve:
        """``instability`` is as in `Statistic`, with axes (variant, block, point)."""
        added = np.einsum("vbs,vbs->s", instability, instability)
        # For the draws, any one variant shows how the added errors go together along the curve.
        influence = self.influence + instability[0] * np.sqrt(len(instability))
        cumulants = replace(self.cumulants, variance=self.cumulants.variance + added)
        return replace(self, influence=influence, cumulants=cumulants)

    @cached_property
    def draws(self) -> Floats:
        """Bootstrap errors with axes (share, draw), scaled to the variance."""
        raw = np.einsum("bs,bs->s", self.influence, self.influence)
        scale = np.sqrt(self.cumulants.variance / np.maximum(raw, 1e-300))
        return (self.influence * scale).astype(np.float32).T @ self.sampling.multipliers.T

    def bounds(self, critical: float) -> tuple[Floats, Floats]:
        return wilson_bounds(self.profit, self.cumulants, critical, self.sampling.long_tailed)

    def _standardised(self, errors: Floats) -> Floats:
        return errors / np.sqrt(self.cumulants.variance + 1e-60).astype(np.float32)[:, None]

    def _critical(self, maxima: Floats, coverage: float) -> float:
        """A quantile of a supremum, which is never less than one point's; few clusters widen it."""
        widening = self.sampling.critical / z_value(self.sampling.level)
        return max(float(np.quantile(maxima, coverage)) * widening, self.sampling.critical)

    @cached_property
    def band_critical(self) -> float:
        """The critical value that makes intervals hold at all shares at once."""
        return self._critical(
            np.abs(self._standardised(self.draws)).max(axis=0), self.sampling.level
        )

    @cached_property
    def _contending(self) -> Floats:
        """Draws lowered by how far, at the least, each share trails the best."""
        best = int(self.profit.argmax())
        spread = (self.draws - self.draws[best]).std(axis=1)
        behind = np.maximum(self.profit[best] - self.profit - _SLACK * spread, 0)
        return self.draws - behind.astype(np.float32)[:, None]

    def maximum_interval(self) -> tuple[float, float]:
        """An interval for the true curve's maximum.

        The upper end only has to hold at the true best share, so it is pointwise. The lower end
        must hold for every share that might come out on top, and only for those (the intersection
        bounds of Chernozhukov, Lee and Rosen, 2013).
        """
        maxima = self._standardised(self._contending).max(axis=0)
        low = self.bounds(self._critical(maxima, 0.5 + self.sampling.level / 2))[0]
        return float(low.max()), float(self.bounds(self.sampling.critical)[1].max())

    def redrawn(self) -> Floats:
        """Bootstrap copies of the curve, with axes (share, draw)."""
        return self.profit[:, None] + self.draws

    def _overshoot(self, other: Curve, shares: slice | Bools, coverage: float) -> Floats:
        """Quantiles of how far chance lifts this curve's top above ``other`` at each share."""
        lifts = np.sort(self._contending.max(axis=0) - other.draws[shares], axis=1)
        return lifts[:, int(coverage * lifts.shape[1])]

    @property
    def _missed_events(self) -> float:
        """How far `wilson_bounds` reach with no variance at all. The draws cannot show that."""
        return self.sampling.critical**2 * np.sqrt(self.cumulants.fourth_ratio.max()) / 2

    @cached_property
    def near_best(self) -> Bools:
        """The shares that the data cannot tell from the best."""
        allowed = self._overshoot(self, slice(None), self.sampling.level)
        return self.profit.max() - self.profit <= np.hypot(allowed, self._missed_events)

    def maximum_margin(self, other: Curve) -> float:
        """How much chance could have added to this curve's maximum less ``other``'s."""
        coverage = 0.5 + self.sampling.level / 2
        overshoot = self._overshoot(other, other.near_best, coverage).max()
        return float(np.hypot(overshoot, self._missed_events))


@dataclass(frozen=True)
class _Bins:
    """Rows between neighbouring points of a curve act alike, so only their sums are needed.

    With axes (bin, point), ``exposure`` is how much of a bin is treated, and ``pull`` what a unit
    of its size does to the curve by moving the cut-off.
    """

    of_row: Ints
    exposure: Floats
    pull: Floats
    heights: Floats

    @classmethod
    def of(cls, ranking: Ranking, gain: Gain, shares: Floats, most: Floats) -> _Bins:
        bin_of_tie, exposures, pulls, count = [], [], [], 0
        heights = np.zeros(shares.shape[1])
        for part, cumulative, asked, last in zip(
            ranking.parts, ranking.cumulatives(gain.per_row), shares, most, strict=True
        ):
            at = np.minimum(asked, last)
            heights += np.interp(at, part.edges, cumulative)
            cuts = _cuts(part.edges, at)
            exposures.append(overlap(part.edges[cuts][:, None], at))
            slope = (asked <= last) * part.slope(cumulative, at)
            pulls.append(slope / part.size * (at - exposures[-1]))
            numbers = np.arange(count, count := count + len(cuts) - 1, dtype=np.int32)
            bin_of_tie.append(np.repeat(numbers, np.diff(cuts)))
        return cls(
            np.concatenate(bin_of_tie)[ranking.tie], np.vstack(exposures), np.vstack(pulls), heights
        )

    def sums(self, values: Floats | Ints | Bools) -> Floats:
        return group_sums(self.of_row, values, len(self.exposure))

    def influence(self, gain: Gain, size: Floats) -> Floats:
        """With axes (block, point)."""
        sampling, count = gain.sampling, len(self.exposure)
        cell = sampling.blocks.astype(np.int64) * count + self.of_row

        def by_block(values: Floats, response: Floats) -> Floats:
            sums = group_sums(cell, values, sampling.n_blocks * count).reshape(-1, count)
            return np.matmul(sums, response, dtype=np.float32)

        influence = by_block(gain.per_row, self.exposure) + by_block(size, self.pull)
        groups = np.zeros(1, dtype=np.int8) if gain.groups is None else gain.groups
        for rows in (groups == group for group in range(groups.max() + 1)):
            weights = group_sums(sampling.blocks, sampling.weights * rows)
            influence = influence - np.outer(
                weights / weights.sum(), self.sums(gain.per_row * rows) @ self.exposure
            )
        return influence

    def cumulants(self, gain: Gain, influence: Floats) -> Cumulants:
        scores, sampling = gain.cumulants, gain.sampling
        chosen = np.ones(gain.weighted.shape) if gain.chosen is None else gain.chosen
        unseen: Values = 0.0
        if scores.unseen is not None:
            unseen = self.sums((scores.unseen * chosen).sum(axis=0)) @ self.exposure**2
        counts = np.array([self.sums(rows) for rows in chosen])
        rows, clusters = PowerSums.of(self.exposure, partial(np.matmul, counts)), None
        if sampling.clusters is not None:
            # The clusters are taken to get the arms in the same proportions as the rows.
            mix = rows.second / np.maximum(rows.second.sum(axis=0), 1e-300)
            shares = _cluster_bins(sampling.clusters, self.of_row, len(self.exposure))
            clusters = PowerSums.of(shares @ self.exposure, lambda powers: mix * powers.sum(axis=0))
        return scores.of_sum(influence, sampling.block_inflation, unseen, rows, clusters)


def _cluster_bins(clusters: Ints, bins: Ints, count: int) -> Floats:
    """For a spread of clusters, the share of each one's rows in every bin."""
    cluster, left_out = np.divmod(clusters, max(int(clusters.max()) // MAX_BLOCKS, 1))
    cluster, bins = cluster[left_out == 0].astype(np.int64), bins[left_out == 0]
    rows = group_sums(cluster * count + bins, None, (cluster.max() + 1) * count).reshape(-1, count)
    return rows / np.maximum(rows.sum(axis=1, keepdims=True), 1)


def _cuts(edges: Floats, shares: Floats) -> Ints:
    """Edges that bound the bins: after each share, and also before it if it lies in a wide tie."""
    after = np.clip(np.searchsorted(edges, shares), 1, len(edges) - 1)
    wide = edges[after] - edges[after - 1] > _WIDE_TIE
    return np.unique(np.r_[0, after, after[wide] - 1, len(edges) - 1])
