"""grf forests that correct the anchor, each as far as rows that it did not see bear it out.

A forest's splits are greedy, so it is slow to find a condition on five covariates at once. The
anchor, a sum of simple terms, gets such a condition roughly right but cannot draw its edge. So the
forests split on the anchor's own estimate as well as on the covariates that matter to it.

Each forest proposes a change ``d(x)``. Its weight is the slope of the anchor's held-out residuals
on the out-of-bag ``d``, and is zero unless that slope is clearly positive. A small pilot forest
goes first, so that a forest that cannot help costs little to fit and nothing to predict.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from causaldecide.bridge import Forest
from causaldecide.core.arrays import Floats, Ints, batches, effective_size, group_sums
from causaldecide.data.study import Study
from causaldecide.learners.forest.growing import ForestInputs
from causaldecide.learners.forest.trees import Splits, Trees, kernels

_PILOT_TREES, _TREES = 24, 120
# The z statistics that a pilot must reach for its forest to be grown, and a forest to be used.
_PROMISING, _CLEAR = 1.25, 2.0
# The anchor's estimate is rounded to this many steps per standard deviation. grf splits at values
# that it saw, so without rounding the last bit of a sum could decide a row's side.
_STEPS = 100


@dataclass(frozen=True)
class Features:
    """What a forest splits on: some encoded ``columns``, and ``readings @ anchor``, rounded."""

    columns: Ints
    readings: Floats

    def __call__(self, x: Floats, anchor: Floats) -> Floats:
        return np.column_stack([x[:, self.columns], np.round(self.readings @ anchor).T])


@dataclass(frozen=True)
class Correction:
    """Adds to the means a row's ``values``, summed over its leaves, and ``mixing @ anchor``.

    ``weight`` is what the evidence gave the forest. It is already part of both.
    """

    features: Features
    splits: Splits
    values: Floats
    mixing: Floats
    weight: float

    def predict(self, x: Floats, anchor: Floats) -> Floats:
        """The change in the ``anchor``'s means, with axes (arm, row)."""

        def job(rows: Floats) -> Floats:
            return kernels().sum_leaves(self.splits.leaves(rows), self.values).T

        return self.splits.in_batches(job, self.features(x, anchor)) + self.mixing @ anchor


@dataclass(frozen=True)
class Task:
    """One forest's job. Its outputs estimate ``replaces @ means`` and what the anchor leaves of
    that. ``exposure`` (output, row) is how far each output moves each row's outcome, and
    ``to_means`` (arm, output) how it moves the means."""

    role: str
    features: Features
    replaces: Floats
    exposure: Floats
    to_means: Floats


def effect_task(given: ForestInputs, columns: Ints, anchor: Floats) -> Task:
    """A causal forest for the whole effects, to be averaged with the anchor's."""
    study, count = given.study, given.study.n_arms - 1
    assert given.chances is not None
    contrasts = np.column_stack([-np.ones(count), np.eye(count)])
    exposure = (study.arm == np.arange(1, count + 1)[:, None]) - given.chances[1:]
    # Each arm moves, and the mean over all arms stays.
    to_means = np.eye(count + 1)[:, 1:] - _shares(study)[1:]
    features = Features(columns, _main_readings(contrasts, anchor))
    return Task("causal_forest", features, contrasts, exposure, to_means)


def level_task(given: ForestInputs, columns: Ints, anchor: Floats) -> Task:
    """A regression forest for what the anchor leaves of the outcome, alike in all arms."""
    study, shares = given.study, _shares(given.study)[None]
    features = Features(columns, _main_readings(shares, anchor))
    ones = np.ones((1, len(study))), np.ones((study.n_arms, 1))
    return Task("regression_forest", features, np.zeros_like(shares), *ones)


def fit_correction(
    given: ForestInputs, task: Task, anchor: Floats, held_out: Floats, earlier: Floats
) -> tuple[Correction, Floats] | None:
    """The correction and its out-of-bag values for the study's rows; or None if it does not help.

    The forest is grown on the ``anchor``'s means, but judged with its ``held_out`` ones, so that
    neither has seen the row. ``earlier`` is how other corrections moved each row's outcome.
    """
    study = given.study
    x, unseen = (task.features(study.x, means) for means in (anchor, held_out))
    target, residual = (
        study.y - of_own_arm(study, means) - earlier for means in (anchor, held_out)
    )
    target += (task.exposure * (task.replaces @ anchor)).sum(axis=0)
    trees = given.options.get("num_trees", _TREES)
    for size, needed in ((min(_PILOT_TREES, trees), _PROMISING), (trees, _CLEAR)):
        forest = _grow(given, task, x, target, size)
        grown = Trees.of(forest)
        values = _leaf_estimates(grown.moments)
        outputs = _out_of_bag(forest, grown.splits, values, unseen)
        change = np.nan_to_num(outputs - task.replaces @ held_out)
        weights = _weigh(study, task.exposure, change, residual, needed)
        if not weights.any():
            return None
    scaled = task.to_means @ weights
    if task.role == "causal_forest":
        # An effect's error may lie in the treated mean or in the control's. The outcomes say which.
        common = weights.mean(axis=0)
        moved, left = common @ change, residual - of_own_arm(study, scaled @ change)
        scaled += common * (_slope(study, moved, left, 1) - _slope(study, -moved, left, 1))
    values = np.ascontiguousarray(values @ scaled.T / len(grown.splits.roots))
    weight = float(np.trace(weights) / len(weights))
    correction = Correction(task.features, grown.splits, values, -scaled @ task.replaces, weight)
    return correction, scaled @ change


def of_own_arm(study: Study, means: Floats) -> Floats:
    return means[study.arm, np.arange(len(study))]


def _shares(study: Study) -> Floats:
    return group_sums(study.arm, study.unit_weights) / study.unit_weights.sum()


def _main_readings(readings: Floats, anchor: Floats, most: int = 3) -> Floats:
    """The readings of the anchor, or their principal components if they are many, in `_STEPS`."""
    if len(readings) > most:
        readings = np.linalg.eigh(np.cov(readings @ anchor))[1][:, -most:].T @ readings
    spread = (readings @ anchor).std(axis=1, keepdims=True)
    varies = spread > 1e-9 * np.abs(anchor).max()
    return np.divide(_STEPS * readings, spread, out=np.zeros_like(readings), where=varies)


def _grow(given: ForestInputs, task: Task, x: Floats, target: Floats, trees: int) -> Forest:
    study = given.study
    arguments: dict[str, Any] = {"Y": target}
    if task.role == "causal_forest":
        arguments = {
            "Y": study.y,
            "Y_hat": study.y - target if given.y_hat is None else given.y_hat,
        }
    sized = replace(given, options=given.options | {"num_trees": trees})
    names = [f"x{j}" for j in range(x.shape[1])]
    settings = _settings(study, x.shape[1], task.role == "causal_forest")
    return sized.grow(task.role, x, names, shard=True, **settings, **arguments)


def _settings(study: Study, width: int, causal: bool) -> dict[str, Any]:
    """Trees see a falling fraction of larger studies, and leaves grow with the rows."""
    n = len(study)
    drawn = min(n / 2, 4000 * (n / 10_000) ** 0.7)
    leaf = 100 * np.sqrt(drawn / 5000 * n / effective_size(study.unit_weights))
    if causal:
        # grf wants this many rows of every arm in a leaf.
        leaf *= np.bincount(study.arm).min() / n
    return {
        "sample_fraction": min(max(drawn / n, 20 / study.n_clusters), 0.5),
        "min_node_size": max(round(leaf), 5),
        "mtry": 2 * width // 3 + 1,
        "ci_group_size": 1,
        "compute_oob_predictions": False,
    }


def _leaf_estimates(moments: Floats) -> Floats:
    """Each leaf's own regression, with axes (leaf, output), steadied by the typical leaf's."""
    steadied = moments + 0.1 * moments[1:].mean(axis=0)
    found = np.linalg.pinv(steadied[:, :, :-1], hermitian=True) @ steadied[:, :, -1:]
    return np.ascontiguousarray(found[:, 1:, 0] if found.shape[1] > 1 else found[:, :, 0])


def _out_of_bag(forest: Forest, splits: Splits, values: Floats, x: Floats) -> Floats:
    """Each row's mean of ``values`` over the trees that saw neither it nor its cluster."""
    drawn, found = [np.sort(rows) for rows in forest.drawn()], []
    counted = np.column_stack([values, np.ones(len(values))])
    counted[0] = 0
    for part in batches(len(x), 20_000):
        leaves = splits.leaves(x[part])
        for own, rows in zip(leaves, drawn, strict=True):
            own[rows[slice(*np.searchsorted(rows, [part.start, part.stop]))] - part.start] = 0
        found.append(kernels().sum_leaves(leaves, counted))
    sums = np.concatenate(found).T
    return sums[:-1] / np.where(sums[-1] > 0, sums[-1], np.nan)


def _weigh(
    study: Study, exposure: Floats, change: Floats, residual: Floats, needed: float
) -> Floats:
    """The matrix that scales the forest's outputs. What several arms share, and what sets them
    apart, each get a weight of their own."""
    count = len(change)
    shared, weights = np.full((count, count), 1 / count), np.zeros((count, count))
    for part in (shared, np.eye(count) - shared)[: min(count, 2)]:
        moved = (exposure * (part @ change)).sum(axis=0)
        weight = _slope(study, moved, residual, needed)
        weights, residual = weights + weight * part, residual - weight * moved
    return weights


def _slope(study: Study, moved: Floats, residual: Floats, needed: float) -> float:
    """The slope of ``residual`` on ``moved``, shrunk by its noise; 0 unless its z is ``needed``."""
    weighted = study.unit_weights * moved
    scores = weighted * residual
    totals = scores if study.clusters is None else group_sums(study.clusters, scores)
    noise = np.linalg.norm(totals)
    if not scores.sum() > needed * noise:
        return 0.0
    shrinkage = 1 - (noise / scores.sum()) ** 2
    return min(float(shrinkage * scores.sum() / (weighted @ moved)), 1.0)
