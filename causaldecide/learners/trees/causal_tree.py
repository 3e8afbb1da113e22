"""The causal tree: a few segments, each with its own honestly estimated effect."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeRegressor
from sklearn.tree._tree import Tree

from causaldecide.core.arrays import Bools, Floats, Ints
from causaldecide.core.errors import check_choice, check_count
from causaldecide.data.folds import fold_count, make_folds
from causaldecide.data.pooling import FEWEST_ROWS
from causaldecide.data.study import Study
from causaldecide.inference.intervals import INTERVAL_COLUMNS, Sampling
from causaldecide.learners.common import check_flag
from causaldecide.learners.meta.adjusted import EffectLearner, residuals
from causaldecide.learners.meta.transformed_outcome import transformed_outcome
from causaldecide.learners.trees.splits import Bins, TreeEffect, leaf_rows
from causaldecide.nuisance.scores import Scores


@dataclass(eq=False, repr=False, kw_only=True)
class CausalTree(EffectLearner):
    """Grow a tree on half the rows, and estimate its leaves on the rest (Athey and Imbens, 2016).

    Cross-validation chooses the number of leaves, and each leaf's effect is a mean of doubly
    robust scores. If either half alone finds the same segments, each is an honest sample for the
    other's tree, and all rows estimate the leaves.

    Parameters
    ----------
    criterion : "causal" or "transformed"
        Split to make the leaves' effects differ most, or by least squares on the transformed
        outcome. Either way the leaves are re-estimated.
    honest : bool
        ``False`` grows and estimates on all rows, which exaggerates the differences between
        leaves; `leaves` then has no intervals.
    max_leaves : int
    min_node_size : int
        The rows of the smaller arm to expect in a leaf while growing.
    outcome_model, propensity_model : scikit-learn estimators, optional
        Classifiers, except that the outcome model of an amount is a regressor.
    random_state, n_jobs : int, optional
        One tree takes one thread.

    Examples
    --------
    >>> import causaldecide as cd
    >>> study = cd.datasets.simulate("step", 8000, n_covariates=5).study()
    >>> CausalTree(max_leaves=2, random_state=1).fit(study).leaves()["rule"].str[:4].tolist()
    ['x2 <', 'x2 >']
    """

    criterion: str = "causal"
    honest: bool = True
    max_leaves: int = 32
    min_node_size: int = 50

    def _fit_effect(self, study: Study, seed: int) -> TreeEffect:
        criterion = check_choice("criterion", self.criterion, ("causal", "transformed"))
        honest = check_flag("honest", self.honest)
        model = DecisionTreeRegressor(
            max_leaf_nodes=check_count("max_leaves", self.max_leaves, 2, 256),
            min_samples_leaf=leaf_rows(study, self.min_node_size),
            random_state=seed,
        )
        scores, weights = self._scores(study), study.unit_weights
        if criterion == "causal":
            outcome, treatment = residuals(scores)
            target, weights = outcome / treatment, weights * treatment**2
        else:
            target = transformed_outcome(study, scores.propensity[1])
        fold = make_folds(study, fold_count(study, 10), seed)
        grower = _Grower(study, Bins.of(study), model, target, weights, fold)

        everyone = np.ones(len(study), dtype=bool)
        growing, estimating = (fold % 2 == 0, fold % 2 == 1) if honest else (everyone, everyone)
        tree, leaves = grower.grow(growing, estimating)
        if honest and _same_segments(leaves, grower.grow(estimating, growing)[1]):
            estimating = everyone
        effects = _leaf_effects(study, scores, leaves, estimating)
        values = np.full(tree.node_count, np.nan)
        values[[leaf.node for leaf in leaves]] = effects[:, 0]
        if not honest:
            effects[:, 1:] = np.nan
        shares = [study.unit_weights[leaf.rows].sum() / len(study) for leaf in leaves]
        self.rules_ = [" and ".join(leaf.conditions.values()) or "all rows" for leaf in leaves]
        self.leaf_figures_ = np.column_stack([shares, effects])
        return TreeEffect(study.encoder, grower.bins.plain(0.0, [(tree, values)]))

    def leaves(self) -> pd.DataFrame:
        """A row per leaf: its ``rule``, its ``share`` of the rows, and its average effect with a
        95% interval. The interval is for that average, not for each member's own effect. With
        several arms each has its own tree, named in ``arm``."""
        return self._table_by_arm(CausalTree._leaves)

    def _leaves(self) -> pd.DataFrame:
        table = pd.DataFrame(self.leaf_figures_, columns=["share", *INTERVAL_COLUMNS], copy=True)
        table.insert(0, "rule", self.rules_)
        return table


@dataclass(frozen=True)
class _Leaf:
    node: int
    rows: Bools
    conditions: dict[tuple[int, int], str]


@dataclass(frozen=True)
class _Grower:
    """scikit-learn grows best first and numbers nodes as it goes, so the tree after ``k`` splits
    is its first ``2 * k + 1`` nodes, and one fit per fold scores every size."""

    study: Study
    bins: Bins
    model: DecisionTreeRegressor
    target: Floats
    weights: Floats
    fold: Ints

    def grow(self, growing: Bools, estimating: Bools) -> tuple[Tree, list[_Leaf]]:
        gains = np.zeros(self.model.max_leaf_nodes)
        for k in np.unique(self.fold[growing]):
            if (train := growing & (self.fold != k)).any():
                in_fold = self._split_gains(self._fit(train), self.fold == k)
                gains[1 : 1 + len(in_fold)] += in_fold
        tree, last = self._fit(growing), 2 * int(np.cumsum(gains).argmax())
        root = _Leaf(0, np.ones(len(growing), dtype=bool), {})
        return tree, list(self._leaves(tree, root, last, estimating))

    def _fit(self, rows: Bools) -> Tree:
        return self.model.fit(self.bins.codes[rows], self.target[rows], self.weights[rows]).tree_

    def _split_gains(self, tree: Tree, rows: Bools) -> Floats:
        """How much each split, in the order made, lowers the squared error of held-out rows."""
        path, value = tree.decision_path(self.bins.codes[rows]), tree.value.ravel()
        size, total = self.weights[rows] @ path, (self.weights * self.target)[rows] @ path
        fit = 2 * value * total - value**2 * size
        parents = np.flatnonzero(tree.children_left > 0)
        parents = parents[np.argsort(tree.children_left[parents])]
        return fit[tree.children_left[parents]] + fit[tree.children_right[parents]] - fit[parents]

    def _leaves(self, tree: Tree, at: _Leaf, last: int, estimating: Bools) -> Iterator[_Leaf]:
        """A split is undone if it leaves fewer rows of an arm than an export may describe."""
        node = at.node
        if 0 < tree.children_left[node] <= last:
            j = tree.feature[node]
            left = self.bins.codes[:, j] <= tree.threshold[node]
            if self._smallest_arm(left, at.rows & estimating) >= FEWEST_ROWS:
                sides = (tree.children_left[node], left), (tree.children_right[node], ~left)
                for side, (child, rows) in enumerate(sides):
                    # A later bound on the same side of a covariate replaces the earlier one.
                    conditions = at.conditions | {(j, side): self._conditions(tree, node)[side]}
                    below = _Leaf(child, at.rows & rows, conditions)
                    yield from self._leaves(tree, below, last, estimating)
                return
        yield at

    def _smallest_arm(self, left: Bools, rows: Bools) -> int:
        """The fewest rows, or clusters, that an arm has on either side of a split."""
        cells = (2 * left + self.study.w.astype(int))[rows]
        if self.study.clusters is not None:
            cells = np.unique(4 * self.study.clusters[rows] + cells) % 4
        return int(np.bincount(cells, minlength=4).min())

    def _conditions(self, tree: Tree, node: int) -> tuple[str, str]:
        encoder, j = self.study.encoder, tree.feature[node]
        name = encoder.filled_features[j]
        if name not in map(str, encoder.names):
            # A category's level, or the mark of a missing number.
            return f"not {name}", name
        threshold = self.bins.threshold(tree, node)
        return f"{name} <= {threshold:.6g}", f"{name} > {threshold:.6g}"


def _same_segments(first: list[_Leaf], second: list[_Leaf]) -> bool:
    return {leaf.rows.tobytes() for leaf in first} == {leaf.rows.tobytes() for leaf in second}


def _leaf_effects(study: Study, scores: Scores, leaves: list[_Leaf], rows: Bools) -> Floats:
    """A row per leaf, with the `INTERVAL_COLUMNS`."""
    part = study.subset(rows)
    weights = part.unit_weights / part.unit_weights.sum()
    sampling = Sampling(weights, part.clusters, 0.95, 0, 0, study.family.long_tailed)
    gain = scores.take(rows).gain(part, sampling)
    intervals = [sampling.interval(gain.among(leaf.rows[rows])) for leaf in leaves]
    width = study.family.width
    return np.clip(pd.DataFrame(intervals).to_numpy(), -width, width)
