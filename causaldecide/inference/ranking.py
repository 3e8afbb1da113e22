"""A ranking of the rows, and the exact curve and area that it gives a `Gain`."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from causaldecide.core.arrays import Bools, Floats, Ints, group_sums
from causaldecide.inference.cumulants import Values
from causaldecide.inference.gains import Gain
from causaldecide.inference.intervals import Statistic


def _middles(edges: Floats) -> Floats:
    return (edges[1:] + edges[:-1]) / 2


def overlap(edges: Floats, shares: Values) -> Floats:
    """How much of each stretch between ``edges`` lies below ``shares``."""
    return np.clip((shares - edges[:-1]) / np.maximum(np.diff(edges, axis=0), 1e-300), 0, 1)


@dataclass(frozen=True)
class Part:
    """One fold's ranking. ``edges`` are the shares at which its blocks of tied scores meet."""

    ties: slice
    edges: Floats
    size: float

    def cumulative(self, by_tie: Floats) -> Floats:
        """The fold's part of a curve, at ``edges``."""
        heights = np.zeros(len(self.edges))
        np.cumsum(by_tie[self.ties], out=heights[1:])
        return heights

    def centred(self, by_tie: Floats) -> Floats:
        """Less its mean over the fold, and per unit of the fold's size."""
        return (by_tie - by_tie @ np.diff(self.edges)) / self.size

    def slope(self, cumulative: Floats, shares: Floats) -> Floats:
        """Gain per share at each cut-off: exact within a large tie, else over a window."""
        tie = np.clip(np.searchsorted(self.edges, shares) - 1, 0, len(self.edges) - 2)
        start, stop = self.edges[tie], self.edges[tie + 1]
        # The bandwidth of a density estimate shrinks with the cube root of the count.
        bandwidth = min(len(self.edges) ** (-1 / 3), 0.25)
        small = stop - start < min(bandwidth, 0.05)
        start = np.where(small, np.maximum(shares - bandwidth, 0), start)
        stop = np.where(small, np.minimum(shares + bandwidth, 1), stop)
        ends = np.interp([start, stop], self.edges, cumulative)
        return (ends[1] - ends[0]) / (stop - start)


@dataclass(frozen=True)
class Ranking:
    """Rows ranked within each fold, best first. ``tie`` numbers each row's block of equal scores.

    ``size`` is how much of the share axis each row takes; it sums to 1.
    """

    tie: Ints
    parts: list[Part]
    size: Floats

    @classmethod
    def of(cls, score: Floats, size: Floats, fold: Ints | None) -> Ranking:
        size = size / total if abs((total := size.sum()) - 1) > 1e-12 else size
        tie = np.empty(len(score), dtype=np.int32)
        folds = [None] if fold is None else np.flatnonzero(np.bincount(fold))
        parts, count = [], 0
        for k in folds:
            if k is None:
                order = np.argsort(-score)
            else:
                rows = np.flatnonzero(fold == k)
                order = rows[np.argsort(-score[rows])]
            ordered = score[order]
            last = np.append(ordered[1:] != ordered[:-1], True)
            tie[order] = count + np.cumsum(last, dtype=np.int32) - last
            reached = np.cumsum(size[order])[last]
            edges = np.concatenate([[0.0], reached / reached[-1]])
            parts.append(Part(slice(count, count := count + len(reached)), edges, reached[-1]))
        return cls(tie, parts, size)

    def cumulatives(self, weighted: Floats) -> list[Floats]:
        by_tie = group_sums(self.tie, weighted)
        return [part.cumulative(by_tie) for part in self.parts]

    def curve(self, weighted: Floats, shares: Floats) -> Floats:
        """The sum over the top of each fold, linear between rows and across ties."""
        return self.curves(weighted, shares).sum(axis=0)

    def curves(self, weighted: Floats, shares: Floats) -> Floats:
        """Each fold's part of `curve`, with axes (fold, share)."""
        pairs = zip(self.parts, self.cumulatives(weighted), strict=True)
        return np.array([np.interp(shares, part.edges, heights) for part, heights in pairs])

    def peak(self, weighted: Floats) -> tuple[float, float]:
        """The curve's maximum, at least 0, and the smallest share that reaches it."""
        if len(self.parts) == 1:
            shares, (values,) = self.parts[0].edges, self.cumulatives(weighted)
        else:
            shares = np.unique(np.concatenate([part.edges for part in self.parts]))
            values = self.curve(weighted, shares)
        # Rounding in a long running sum must not decide between equal heights.
        best = int(np.argmax(values >= values.max() - 1e-11 * np.abs(weighted).sum()))
        return float(values[best]), float(shares[best])

    def _by_row(self, by_part: list[Floats]) -> Floats:
        return np.concatenate(by_part)[self.tie]

    def area(self, gain: Gain, over_random: bool) -> Statistic:
        """The area under the curve, or between it and the random line."""
        exposure = self._by_row([_middles(part.edges) for part in self.parts])
        np.subtract(0.5 if over_random else 1.0, exposure, out=exposure)
        # One more row at some rank moves every cut-off below it; in sum that is the curve's height.
        pairs = zip(self.parts, self.cumulatives(gain.per_row), strict=True)
        moved = self._by_row([part.centred(_middles(heights)) for part, heights in pairs])
        del pairs
        moved *= self.size
        return gain.statistic(exposure, moved)

    def exposure(self, shares: Values) -> Floats:
        """How much of each row lies in the top. ``shares`` is one number, or one for each fold."""
        shares = np.broadcast_to(shares, len(self.parts))
        pairs = zip(self.parts, shares, strict=True)
        return self._by_row([overlap(part.edges, share) for part, share in pairs])

    def top(self, gain: Gain, shares: Values) -> Statistic:
        """The gain from treating the top ``shares``."""
        return gain.statistic(self.exposure(shares), self.cutoff_influence(gain.per_row, shares))

    def cutoff_influence(
        self, weighted: Floats, shares: Values, binding: bool | Bools = True
    ) -> Floats:
        """Each row's pull on the sum over the top, through where the cut-off falls.

        Where ``binding``, the share sets the cut-off, which is then an estimate. Elsewhere the
        score alone sets it.
        """
        shares, binding = (np.broadcast_to(v, len(self.parts)) for v in (shares, binding))
        margins = [
            part.slope(heights, np.array([share]))[0] / part.size * bound
            for part, heights, share, bound in zip(
                self.parts, self.cumulatives(weighted), shares, binding, strict=True
            )
        ]
        fold = self.part_of_row
        return self.size * np.array(margins)[fold] * (shares[fold] - self.exposure(shares))

    @cached_property
    def part_of_row(self) -> Ints:
        counts = [len(part.edges) - 1 for part in self.parts]
        return np.repeat(np.arange(len(counts), dtype=np.int8), counts)[self.tie]
