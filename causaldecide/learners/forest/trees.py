"""grf's fitted trees as plain arrays, which predict without R.

Each of grf's forests solves a small weighted regression at every new row: of the outcome on a
constant and the treatments, of which a regression forest has none. A leaf stores the moments of
that regression, and the forest averages them over its trees (Athey, Tibshirani and Wager, 2019).
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from types import ModuleType

import numpy as np
from scipy.special import erfc

from causaldecide.bridge import Forest
from causaldecide.core.arrays import Bools, Floats, Ints, batches
from causaldecide.data.pooling import pooled_cuts

# Rows times trees in one batch: few enough for the leaf numbers to stay in the processor's cache.
_CELLS_PER_BATCH = 250_000
# But enough rows that a batch's calls cost little.
_FEWEST_ROWS = 512


def kernels() -> ModuleType:
    """The compiled loops. numba is slow to import, so they are loaded on first use."""
    from causaldecide.learners.forest import kernels

    return kernels


@dataclass(frozen=True)
class Splits:
    """The nodes of all trees. A row goes to node ``left`` if its ``column`` is at most
    ``threshold``, or is missing and ``missing_left``; otherwise it goes to ``left + 1``.

    A leaf sends every row to itself. ``leaf`` numbers the leaves from 1, with 0 for empty ones.
    """

    roots: Ints
    depths: Ints
    column: Ints
    threshold: Floats
    left: Ints
    missing_left: Bools
    leaf: Ints

    def leaves(self, x: Floats) -> Ints:
        """Where each row ends, with axes (tree, row)."""
        arrays = self.roots, self.depths, self.column, self.threshold, self.left
        return kernels().find_leaves(
            np.ascontiguousarray(x, dtype=np.float64), *arrays, self.missing_left, self.leaf
        )

    def pooled(self, x: Floats) -> Splits:
        """With thresholds that give away no value of the training rows ``x``, as grf's do."""
        threshold = self.threshold.copy()
        for j, values in enumerate(x.T):
            threshold[self.column == j] = pooled_cuts(values, threshold[self.column == j])
        return replace(self, threshold=threshold)

    def in_batches(self, job: Callable[[Floats], Floats], x: Floats) -> Floats:
        """Apply ``job`` to the rows, and join its results along their last axis."""
        size = max(_CELLS_PER_BATCH // len(self.roots), _FEWEST_ROWS)
        return np.concatenate([job(x[rows]) for rows in batches(len(x), size)], axis=-1)


@dataclass(frozen=True)
class Trees:
    """A grf forest. With ``z = (1, treatments)``, ``moments[leaf]`` is the leaf's mean of
    ``weight * z (z, y)'``. Trees come in groups of ``group`` that share half of the rows."""

    splits: Splits
    moments: Floats
    group: int

    @classmethod
    def of(cls, forest: Forest) -> Trees:
        fields = forest.arrays()
        splits, nodes = _reachable(fields)
        filled = fields["filled"] > 0
        stored = fields["moments"].reshape(-1, int(fields["width"][0]))
        kept = stored[(np.cumsum(filled) - 1)[nodes[splits.leaf > 0]]]
        moments = kept[:, _layout(str(fields["class"][0]), kept.shape[1])]
        empty = np.zeros((1, *moments.shape[1:]))
        return cls(splits, np.ascontiguousarray(np.r_[empty, moments]), int(fields["group"][0]))

    def predict(self, x: Floats, variance: bool = True) -> tuple[Floats, Floats]:
        """grf's estimates and their variances (NaN unless asked for), with axes (effect, row).

        A regression forest has one line, its mean. Rows that reach no usable leaf get NaN.
        """
        solved = self.splits.in_batches(lambda rows: self._solve(rows, variance), x)
        estimate, spread = solved[:, 1:] if solved.shape[1] > 1 else solved
        return estimate, spread

    def _solve(self, x: Floats, variance: bool) -> Floats:
        leaves = self.splits.leaves(x)
        sums = kernels().sum_leaves(leaves, self.moments.reshape(len(self.moments), -1))
        sums = sums.reshape(len(x), *self.moments.shape[1:])
        inverse = _invert(sums[:, :, :-1])
        coefficients = np.einsum("ijk,ik->ij", inverse, sums[:, :, -1])
        variances = np.full_like(coefficients, np.nan)
        if variance:
            inverse *= np.count_nonzero(leaves, axis=0)[:, None, None]
            spread = kernels().spread_of_groups(
                leaves, self.moments, coefficients, inverse, self.group
            )
            variances = _little_bags(spread, self.group)
        return np.array([coefficients.T, variances.T])


def _invert(matrices: Floats) -> Floats:
    """Each matrix's inverse, or NaN where it has none."""
    usable = np.linalg.slogdet(matrices)[0] > 0
    inverse = np.full(matrices.shape, np.nan)
    inverse[usable] = np.linalg.inv(matrices[usable])
    return inverse


def _little_bags(spread: Floats, group: int) -> Floats:
    """The variance between groups of trees, less what a group's small size adds to it.

    That difference may be negative. grf reports its posterior mean under a flat prior on the
    positive numbers, which is the mean of a truncated normal.
    """
    count = spread[2]
    with np.errstate(divide="ignore", invalid="ignore"):
        between, total = spread[:2] / count
        noise = (total - between) / (group - 1)
        error = np.maximum(between, noise) * np.sqrt(2 / count)
        z = (between - noise) / error
        # 1 / sqrt(2 pi) and 1 / sqrt(2), rounded as in grf.
        lift = 0.3989422804 * np.exp(-(z**2) / 2) / (erfc(-z * 0.70710678118) / 2)
    return np.where(error == 0, 0, between - noise + error * lift)


def _layout(kind: str, width: int) -> Ints:
    """Where grf stores each element of a leaf's moments."""
    if kind == "regression_forest":
        return np.array([[1, 0]])
    if kind == "causal_forest":
        return np.array([[6, 1, 0], [2, 4, 3]])
    # The weight, y, and then w, y * w and w * w' for the k treatments.
    k = int(np.sqrt(width - 1)) - 1
    w, at = 2 + np.arange(k), np.arange(k * k).reshape(k, k)
    return np.vstack([np.r_[0, w, 1], np.column_stack([w, 2 + 2 * k + at, w + k])])


def _reachable(fields: dict[str, Floats]) -> tuple[Splits, Ints]:
    """The nodes that survived grf's pruning, level by level, and grf's number for each."""
    sizes = fields["sizes"].astype(np.intp)
    starts = np.cumsum(sizes) - sizes
    children = np.column_stack([fields["left"], fields["right"]]).astype(np.intp)
    inner = children.any(axis=1)
    children += np.repeat(starts, sizes)[:, None]
    tree, depths = np.repeat(np.arange(len(sizes)), sizes), np.zeros(len(sizes), dtype=np.uint32)
    levels = [starts + fields["roots"].astype(np.intp)]
    while len(parents := levels[-1][inner[levels[-1]]]):
        depths[tree[parents]] = len(levels)
        levels.append(children[parents].ravel())
    nodes = np.concatenate(levels)
    # A stable sort keeps each tree's nodes together, its root first and siblings side by side.
    nodes = nodes[np.argsort(tree[nodes], kind="stable")]
    number = np.zeros(len(tree), dtype=np.uint32)
    number[nodes] = np.arange(len(nodes))
    splits, threshold = inner[nodes], fields["threshold"][nodes]
    filled = ~splits & (fields["filled"][nodes] > 0)
    return Splits(
        roots=number[levels[0]],
        depths=depths,
        column=np.where(splits, fields["column"][nodes], 0).astype(np.uint32),
        threshold=np.where(splits, threshold, np.inf),
        left=number[np.where(splits, children[nodes, 0], nodes)],
        # A threshold of NaN parts the missing values from all others.
        missing_left=~splits | np.isnan(threshold) | (fields["missing_left"][nodes] > 0),
        leaf=np.where(filled, np.cumsum(filled), 0).astype(np.uint32),
    ), nodes
