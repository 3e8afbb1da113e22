"""Shallow boosted trees, fitted by scikit-learn and kept as plain arrays."""

from dataclasses import dataclass

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor

from causaldecide.core.arrays import Bools, Floats, Ints, batches

# Limits on time. The trees only mend what a smooth model misses, so coarse cuts serve.
_MAX_ROWS, _BINS = 200_000, 32
# Trees are kept if their held-out gain has this z statistic, as noise does one time in fifteen
# before the choice of where to stop.
CLEAR_GAIN = 1.5


@dataclass(frozen=True)
class BoostedTrees:
    """The nodes of all trees. A node with ``left == 0`` is a leaf."""

    base: float
    roots: Ints
    feature: Ints
    threshold: Floats
    left: Ints
    right: Ints
    value: Floats

    @classmethod
    def from_sklearn(cls, model: HistGradientBoostingRegressor, count: int) -> BoostedTrees:
        """Copy the first ``count`` trees. scikit-learn has no public view of them."""
        trees = [stage[0].nodes for stage in model._predictors[: max(count, 1)]]
        sizes = [len(tree) for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]])
        nodes = np.concatenate(trees)
        left, right = (
            np.where(nodes["is_leaf"], 0, nodes[side] + np.repeat(roots, sizes))
            for side in ("left", "right")
        )
        base = float(np.ravel(model._baseline_prediction)[0])
        feature, threshold = nodes["feature_idx"].copy(), nodes["num_threshold"].copy()
        return cls(base, roots[:count], feature, threshold, left, right, nodes["value"].copy())

    def predict(self, x: Floats) -> Floats:
        """``x`` has no missing values."""
        total = np.full(len(x), self.base)
        for rows in batches(len(x), 16_384):
            columns = np.ascontiguousarray(x[rows].T)
            for root in self.roots:
                total[rows] += self._descend(root, columns)
        return total

    def _descend(self, node: int, columns: Floats) -> Floats:
        if self.left[node] == 0:
            return self.value[node]
        left, right = (self._descend(side[node], columns) for side in (self.left, self.right))
        # Arithmetic, since np.where is several times slower on an unpredictable condition.
        return right + (columns[self.feature[node]] <= self.threshold[node]) * (left - right)


def bin_edges(values: Floats) -> Floats:
    """Thresholds between distinct values, or at quantiles where there are many."""
    distinct = np.unique(values)
    if len(distinct) <= _BINS:
        return (distinct[1:] + distinct[:-1]) / 2
    return np.unique(np.quantile(values, np.arange(1, _BINS) / _BINS, method="midpoint"))


def fit_boosting(
    x: Floats, target: Floats, weights: Floats, check: Bools, *, rate: float, leaves: int, leaf: int
) -> tuple[BoostedTrees, float]:
    """Least-squares boosting, stopped early on the rows in ``check``.

    Also returns the z statistic of its gain over a constant on those rows. Rows of weight 0 take
    no part.
    """
    train, test = (np.flatnonzero((weights > 0) & side) for side in (~check, check))
    if min(len(train), len(test)) == 0:
        # Too few rows or clusters to stop on: no trees, only their mean.
        none = np.zeros(0, dtype=np.int64)
        mean = float(np.average(target, weights=weights))
        return BoostedTrees(mean, none, none, np.zeros(0), none, none, np.zeros(0)), 0.0
    train, test = (rows[:: -(-len(rows) // _MAX_ROWS)] for rows in (train, test))
    weights = weights / weights[train].mean()
    model = HistGradientBoostingRegressor(
        learning_rate=rate,
        max_iter=200,
        max_leaf_nodes=leaves,
        max_depth=4,
        min_samples_leaf=leaf,
        l2_regularization=float(leaf),
        max_bins=_BINS,
        early_stopping=True,
        n_iter_no_change=8,
        random_state=0,
    )
    # Binned here: scikit-learn's own binning is slow with weights.
    edges = [bin_edges(values) for values in x[train[:: -(-len(train) // 20_000)]].T]

    def binned(rows: Ints) -> Floats:
        return np.column_stack([np.searchsorted(e, x[rows, j]) for j, e in enumerate(edges)]) * 1.0

    model.fit(
        binned(train),
        target[train],
        weights[train],
        X_val=binned(test),
        y_val=target[test],
        sample_weight_val=weights[test],
    )
    trees = BoostedTrees.from_sklearn(model, int(np.argmax(model.validation_score_)))
    splits = np.flatnonzero(trees.left)
    trees.threshold[splits] = [edges[trees.feature[i]][int(trees.threshold[i])] for i in splits]
    before, after = target[test] - trees.base, target[test] - trees.predict(x[test])
    gain = weights[test] * (before**2 - after**2)
    return trees, float(gain.sum() / np.sqrt(gain @ gain + 1e-300))
