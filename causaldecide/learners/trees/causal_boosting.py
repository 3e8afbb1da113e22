"""Causal boosting: a sum of small causal trees, each fitted to what the others leave."""

from dataclasses import dataclass, field

import numpy as np
import sklearn
from numpy.typing import NDArray
from sklearn.tree import DecisionTreeRegressor
from sklearn.tree._tree import Tree

from causaldecide.core.arrays import Bools, Floats, group_sums
from causaldecide.core.errors import check_count, check_number
from causaldecide.data.folds import make_folds
from causaldecide.data.study import Study
from causaldecide.learners.meta.adjusted import EffectLearner, residuals
from causaldecide.learners.trees.splits import Bins, TreeEffect, leaf_rows

# A limit on time. Rows only place a tree's few splits; all of them give its values.
_MOST_ROWS_PER_TREE = 10_000


@dataclass(eq=False, repr=False, kw_only=True)
class CausalBoosting(EffectLearner):
    """Boost causal trees, whose leaves correct both arms' outcomes (Powers et al., 2018).

    It starts from the shared outcome model and a constant effect, and adjusts for confounding
    with each row's propensity where the paper uses strata. One sequence is boosted per fold; they
    stop together where their held-out R-loss is least, and are averaged.

    Parameters
    ----------
    num_trees : int
        The most trees in a sequence.
    learning_rate : float
    max_depth : int
    min_node_size : int
        The rows of the smaller arm to expect in a leaf.
    outcome_model, propensity_model : scikit-learn estimators, optional
        Classifiers, except that the outcome model of an amount is a regressor.
    random_state, n_jobs : int, optional
        Boosting takes one thread.

    Attributes
    ----------
    num_trees_ : int
        The trees kept in each sequence.

    Examples
    --------
    >>> import causaldecide as cd
    >>> sim = cd.datasets.simulate("step", 4000, n_covariates=5)
    >>> estimates = CausalBoosting(random_state=1).fit(sim.study()).predict(sim.data)
    >>> bool(estimates["ite"].corr(sim.truth["ite"]) > 0.8)
    True
    """

    num_trees: int = 500
    learning_rate: float = 0.1
    max_depth: int = 2
    min_node_size: int = 50

    def _fit_effect(self, study: Study, seed: int) -> TreeEffect:
        most = check_count("num_trees", self.num_trees, 1, 100_000)
        rate = check_number("learning_rate", self.learning_rate, 0.001, 1)
        rng = np.random.default_rng(seed)
        model = DecisionTreeRegressor(
            max_depth=check_count("max_depth", self.max_depth, 1, 8),
            min_samples_leaf=leaf_rows(study, self.min_node_size),
            max_features=0.5,
            random_state=np.random.RandomState(seed),
        )
        outcome, treatment = residuals(self._scores(study))
        weights, bins = study.unit_weights, Bins.of(study)
        constant = float((weights * treatment) @ outcome / (weights @ treatment**2))
        left = outcome - constant * treatment
        fold = make_folds(study, None, seed)
        sequences = [
            _Sequence(bins.codes, treatment, weights, fold == k, left.copy(), left[fold == k])
            for k in np.unique(fold)
        ]
        losses = [float(weights @ left**2)]
        with sklearn.config_context(skip_parameter_validation=True):
            while len(losses) <= min(most, np.argmin(losses) + 10 + 1 / rate):
                losses.append(sum(sequence.extend(model, rate, rng) for sequence in sequences))
        self.num_trees_ = int(np.argmin(losses))
        kept = [pair for sequence in sequences for pair in sequence.grown[: self.num_trees_]]
        averaged = [(tree, effects / len(sequences)) for tree, effects in kept]
        return TreeEffect(study.encoder, bins.plain(constant, averaged))


@dataclass
class _Sequence:
    """``left`` is what the trees so far leave of each outcome. ``unexplained`` is what their
    effects alone leave of the ``held_out`` ones."""

    codes: NDArray[np.float32]
    treatment: Floats
    weights: Floats
    held_out: Bools
    left: Floats
    unexplained: Floats
    grown: list[tuple[Tree, Floats]] = field(default_factory=list)

    def extend(self, model: DecisionTreeRegressor, rate: float, rng: np.random.Generator) -> float:
        """Add a tree, and return the held-out R-loss."""
        u, train, test = self.treatment, np.flatnonzero(~self.held_out), self.held_out
        size = max(min(len(train) // 2, _MOST_ROWS_PER_TREE), 8 * model.min_samples_leaf)
        rows = rng.choice(train, min(size, len(train)), replace=False, shuffle=False)
        target, weights = self.left[rows] / u[rows], self.weights[rows] * u[rows] ** 2
        tree = model.fit(self.codes[rows], target, weights, check_input=False).tree_
        leaf = tree.apply(self.codes)
        # Weighting by the chance of the other arm makes a leaf's two arms alike.
        cell, balance = 2 * leaf + (u > 0), self.weights * np.abs(u) * ~test
        sums, sizes = (group_sums(cell, balance * v, 2 * tree.node_count) for v in (self.left, 1))
        means = rate * sums / (sizes + 5 * balance.mean())
        self.left -= means[cell]
        effects = means[1::2] - means[::2]
        self.unexplained -= u[test] * effects[leaf[test]]
        self.grown.append((tree, np.where(tree.children_left > 0, np.nan, effects)))
        return float(self.weights[test] @ self.unexplained**2)
