"""grf forests that correct the anchor, each as far as rows that it did not see bear it out.

A forest's splits are greedy, so it is slow to find a condition on five covariates at once. The
anchor, a sum of simple terms, gets such a condition roughly right but cannot draw its edge. So the
forests split on the anchor's estimate as well as on the covariates that matter to it.

Each forest proposes a change ``d(x)``. Its weight is the slope of the anchor's held-out residuals
on the out-of-bag ``d``, and is zero unless that slope is clearly positive. A small pilot forest
goes first, so that a forest that cannot help costs little to fit and nothing to predict.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from causaldecide.bridge import Forest, GrfArguments
from causaldecide.core.arrays import Floats, Ints, batches, effective_size
from causaldecide.data.observations import LARGE_STUDY
from causaldecide.data.study import Study
from causaldecide.learners.anchor.training import of_arm
from causaldecide.learners.forest.growing import ForestInputs
from causaldecide.learners.forest.slopes import Proposal, slope, weigh
from causaldecide.learners.forest.tasks import Features, Task
from causaldecide.learners.forest.trees import Splits, Trees, kernels

# Leaves are large and no variance is needed, so few trees do. A pilot costs a fifth as much.
_PILOT_TREES, _TREES = 24, 120
# The z statistics that a pilot must reach for its forest to be grown, and a forest to be used.
_PROMISING, _CLEAR = 1.5, 2.0
# A limit on time. So many rows a tree is a forest's second or two.
_MOST_DRAWN = 10_000


@dataclass(frozen=True)
class Correction:
    """Adds to the means a row's ``values``, summed over its leaves, and ``mixing @ anchor``.

    ``weight`` is the most that the evidence gave a part of the forest. It is already in both.
    ``moments`` (arm, arm) is the mean product of the changes over the study's rows.
    """

    features: Features
    splits: Splits
    values: Floats
    mixing: Floats
    weight: float
    moments: Floats

    def predict(self, x: Floats, anchor: Floats) -> Floats:
        """The change in the ``anchor``'s means, with axes (arm, row)."""

        def job(rows: Floats) -> Floats:
            return kernels().sum_leaves(self.splits.leaves(rows), self.values).T

        return self.splits.in_batches(job, self.features(x, anchor)) + self.mixing @ anchor


def fit_correction(
    given: ForestInputs, task: Task, anchor: Floats, held_out: Callable[[], Floats], earlier: Floats
) -> tuple[Correction, Floats] | None:
    """The correction and its out-of-bag values for the study's rows; or None if it does not help.

    The forest is grown on the ``anchor``'s means, but judged with its ``held_out`` ones, so that
    neither has seen the row. Those are an approximation that can overshoot, which would flatter the
    forest, so it must pass halfway between the two as well. ``earlier`` is how other corrections
    moved each row's outcome.
    """
    study = given.study
    x, y = task.features(study.x, anchor), study.y - earlier
    target = y - of_arm(anchor, study.arm) + (task.exposure * (task.replaces @ anchor)).sum(axis=0)
    trees = given.options.get("num_trees", _TREES)
    for size, needed in ((min(_PILOT_TREES, trees), _PROMISING), (trees, _CLEAR)):
        if needed == _CLEAR:
            judges = [held_out(), (anchor + held_out()) / 2]
        else:
            # Among many rows, one pulls the anchor too little to matter to a pilot.
            judges = [anchor if len(study) > LARGE_STUDY else held_out()]
        forest = _grow(given, task, x, target, size)
        grown, drawn = Trees.of(forest), [np.sort(rows) for rows in forest.drawn()]
        splits, values, views = grown.splits.pooled(x), _leaf_estimates(grown.moments), []
        for means in judges:
            outputs = _out_of_bag(drawn, splits, values, task.features(study.x, means))
            change = np.nan_to_num(outputs - task.replaces @ means)
            views.append(Proposal(change, y - of_arm(means, study.arm)))
        weights = weigh(study, task.exposure, views, needed)
        if not weights.any():
            return None
    scaled = _to_means(study, task, weights, views[0])
    values = np.ascontiguousarray(values @ scaled.T / len(splits.roots))
    change, weight = scaled @ views[0].change, float(np.linalg.norm(weights, 2))
    mixing, moments = -scaled @ task.replaces, change @ change.T / len(study)
    return Correction(task.features, splits, values, mixing, weight, moments), change


def _to_means(study: Study, task: Task, weights: Floats, view: Proposal) -> Floats:
    """How the forest's outputs move the means, with axes (arm, output)."""
    scaled = task.to_means @ weights
    if task.role != "causal_forest":
        return scaled
    # An effect's error may lie in the treated mean or in the control's. The outcomes say which.
    common = weights.mean(axis=0)
    moved, left = common @ view.change, view.residual - of_arm(scaled @ view.change, study.arm)
    return scaled + common * (slope(study, moved, left, 1) - slope(study, -moved, left, 1))


def _grow(given: ForestInputs, task: Task, x: Floats, target: Floats, trees: int) -> Forest:
    study, causal = given.study, task.role == "causal_forest"
    y_hat = study.y - target if given.y_hat is None else given.y_hat
    outcomes = {"Y": study.y, "Y_hat": y_hat} if causal else {"Y": target}
    sized = replace(given, options=given.options | {"num_trees": trees})
    names = [f"x{j}" for j in range(x.shape[1])]
    return sized.grow(task.role, x, names, _settings(study, x.shape[1], causal) | outcomes)


def _settings(study: Study, width: int, causal: bool) -> GrfArguments:
    """Trees see a falling fraction of larger studies, and leaves grow with the rows."""
    n = len(study)
    drawn = min(n / 2, 4000 * (n / 10_000) ** 0.7, _MOST_DRAWN)
    leaf = 100 * np.sqrt(drawn / 5000 * n / effective_size(study.unit_weights))
    if causal:
        # grf wants this many rows of every arm in a leaf.
        leaf *= np.bincount(study.arm).min() / n
    return {
        "sample_fraction": min(max(drawn / n, 20 / study.n_clusters), 0.5),
        "min_node_size": max(round(leaf), 5),
        "mtry": 2 * width // 3 + 1,
        "ci_group_size": 1,
        "shard": True,
        "compute_oob_predictions": False,
    }


def _leaf_estimates(moments: Floats) -> Floats:
    """Each leaf's regression, with axes (leaf, output), steadied by the typical leaf's."""
    steadied = moments + 0.1 * moments[1:].mean(axis=0)
    slopes = np.linalg.pinv(steadied[:, :, :-1], hermitian=True) @ steadied[:, :, -1:]
    return np.ascontiguousarray(slopes[:, 1:, 0] if slopes.shape[1] > 1 else slopes[:, :, 0])


def _out_of_bag(drawn: list[Ints], splits: Splits, values: Floats, x: Floats) -> Floats:
    """Each row's mean of ``values`` over the trees that saw neither it nor its cluster.

    ``drawn`` holds each tree's rows, in order.
    """
    counted, parts = np.column_stack([values, np.ones(len(values))]), []
    counted[0] = 0
    for part in batches(len(x), 20_000):
        leaves = splits.leaves(x[part])
        for tree, rows in zip(leaves, drawn, strict=True):
            tree[rows[slice(*np.searchsorted(rows, [part.start, part.stop]))] - part.start] = 0
        parts.append(kernels().sum_leaves(leaves, counted))
    sums = np.concatenate(parts).T
    return sums[:-1] / np.where(sums[-1] > 0, sums[-1], np.nan)
