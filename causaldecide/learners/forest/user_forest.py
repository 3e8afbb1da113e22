"""Estimates from a ``causal_forest`` that the user fitted with grf.

``ite`` is the forest's own. ``p11`` comes from a ``regression_forest`` with the same settings on
its treated rows, as in the plain recipe. ``attrs["made"]`` says what was done.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from causaldecide.bridge import Forest
from causaldecide.bridge.adopted import AdoptedForest
from causaldecide.core import parallel
from causaldecide.core.arrays import Bools, Floats
from causaldecide.core.errors import InputError
from causaldecide.core.seeds import derive_seeds
from causaldecide.data import provenance
from causaldecide.data.family import BINARY
from causaldecide.data.folds import count_split, make_folds, training_rows
from causaldecide.data.frames import as_frame
from causaldecide.data.study import Study
from causaldecide.decision.estimates import estimate_columns, estimates_table
from causaldecide.decision.means import Means
from causaldecide.learners.forest.plain import PlainRecipe
from causaldecide.learners.forest.user_forest_inputs import (
    are_training_rows,
    forest_matrix,
    shares_rows,
)

FOLDS = 5
_P11 = "p11 comes from a regression forest with the same settings on its treated rows."


def forest_estimates(
    forest: Any, *, data: Any = None, study: Study | None = None, random_state: Any = 0
) -> pd.DataFrame:
    """Estimates to decide on, for ``data`` or the forest's own rows; or held-out estimates on which
    to judge the forest, for ``study``."""
    own = AdoptedForest.of(forest)
    if study is not None:
        return _held_out(own, study, random_state)
    frame = None if data is None else as_frame(data)
    index = pd.RangeIndex(len(own.x)) if frame is None else frame.index
    recipe, variance = _recipe(own), own.settings["ci_group_size"] > 1
    if frame is None or are_training_rows(own, frame):
        effect, level = _OutOfBag(recipe.effect, own.w >= 0), _OutOfBag(recipe.level, own.w == 1)
        recipe, x = replace(recipe, effect=effect, level=level), own.x
        made = f"ite is the grf forest's out-of-bag estimate for its own {len(x):,} rows."
    else:
        x, made = forest_matrix(own, frame), "ite is the grf forest's prediction for these rows."
    found = recipe.estimate(x, parallel.thread_count(None), variance)
    return _table(estimate_columns(found, BINARY, 0.95), index, f"{made} {_P11}")


def _held_out(own: AdoptedForest, study: Study, random_state: Any) -> pd.DataFrame:
    if np.array_equal(study.w, own.w) and np.array_equal(study.y, own.y):
        if own.clusters is not None:
            _check_clusters(study, own.clusters)
        weights = study.row_weights if own.weights is None else own.weights
        return _regrown(replace(own, weights=weights), study, random_state)
    if _recoded(own, study):
        raise InputError(
            "The forest was fitted on this study's rows, but with another outcome or the arms "
            "swapped. Make its Y and W agree with the study's positive= and treated=."
        )
    x = forest_matrix(own, study.data, study.encoder.missing)
    if shares_rows(own, x, study):
        if own.clusters is not None and study.clusters is None:
            raise _cluster_error()
        chance = study.known_propensity
        if chance is None and np.ptp(own.w_hat) == 0:
            chance = own.w_hat[0]
        w_hat: Any = None if chance is None else np.broadcast_to(chance, len(study))
        moved = replace(own, x=x, y=study.y, w=study.w, w_hat=w_hat, weights=study.row_weights)
        return _regrown(moved, study, random_state)
    found = _recipe(own).estimate(x, parallel.thread_count(None), variance=False)
    mark = provenance.mark("fitted", study.encoder, study.row_hashes)
    made = f"The grf forest was trained on other rows than the study's, and is judged as is. {_P11}"
    return _table(estimate_columns(found, BINARY, 0.95) | mark, study.index, made)


def _recoded(own: AdoptedForest, study: Study) -> bool:
    """The same rows with the same assignment, or its mirror image."""
    if len(study) != len(own.w) or len(np.unique(study.w == own.w)) > 1:
        return False
    return are_training_rows(own, study.data)


def _check_clusters(study: Study, clusters: Floats) -> None:
    groups = pd.factorize(clusters)[0]
    if count_split(groups, np.arange(len(study)) if study.clusters is None else study.clusters):
        raise _cluster_error()


def _cluster_error() -> InputError:
    return InputError(
        "The forest was fitted with clusters that the study does not keep whole, so intervals "
        "would be too narrow. Name the same column as the study's cluster=."
    )


def _regrown(own: AdoptedForest, study: Study, random_state: Any) -> pd.DataFrame:
    """Out-of-bag estimates would not do: each row's ranking rests on all the other outcomes, which
    makes intervals too narrow."""
    fold = make_folds(study, FOLDS, random_state)
    plan = training_rows(fold, "sequential")
    own = replace(own, clusters=None if study.clusters is None else study.clusters.astype(float))
    jobs = [partial(_one_fold, own, rows, fold == k) for k, rows in plan.items()]
    ite, p11 = np.full((2, len(study)), np.nan)
    for k, found in zip(plan, parallel.run(jobs, "Regrowing the forest"), strict=True):
        ite[fold == k], p11[fold == k] = found.effect[0], found.treated[0]
    mark = provenance.mark("sequential", study.encoder, study.row_hashes)
    made = (
        "The grf forest was trained on rows of this study, so what is judged is its recipe: for "
        f"each of {len(plan)} folds, a forest with its settings ({own.forest.trees:,} trees) was "
        f"regrown on the earlier folds, with Y.hat estimated there anew. {_P11}"
    )
    columns = estimate_columns(Means(ite, p11), BINARY, 0.95) | {"fold": fold.astype(int)} | mark
    return _table(columns, study.index, made)


def _one_fold(own: AdoptedForest, train: Bools, test: Bools) -> Means:
    w_hat = None if own.w_hat is None else own.w_hat[train]
    effect = _grow(own, "causal_forest", train, W=own.w[train], W_hat=w_hat)
    recipe = PlainRecipe(effect, _grow(own, "regression_forest", train & (own.w == 1)), 0.5)
    return recipe.estimate(own.x[test], parallel.thread_count(None), variance=False)


def _recipe(own: AdoptedForest) -> PlainRecipe:
    return PlainRecipe(own.forest, _grow(own, "regression_forest", own.w == 1), own.w.mean())


def _grow(own: AdoptedForest, kind: str, rows: Bools, **arguments: Any) -> Forest:
    settings = dict(own.settings)
    if kind == "regression_forest":
        settings["seed"] = derive_seeds(settings["seed"], 1)[0]
    return Forest.fit(
        kind,
        own.names,
        X=own.x[rows],
        Y=own.y[rows],
        sample_weights=None if own.weights is None else own.weights[rows],
        clusters=None if own.clusters is None else own.clusters[rows],
        compute_oob_predictions=False,
        num_threads=parallel.thread_count(None),
        **settings,
        **arguments,
    )


class _OutOfBag(Forest):
    """Predicts out of bag for the rows of ``x`` that it was ``trained`` on."""

    def __init__(self, forest: Forest, trained: Bools) -> None:
        super().__init__(forest.held, forest.trees)
        self._trained = trained

    def predict(self, x: Any, threads: int, variance: bool = True) -> tuple[Floats, Floats]:
        found = np.empty((2, len(x)))
        found[:, self._trained] = super().predict(None, threads, variance)
        if not self._trained.all():
            found[:, ~self._trained] = super().predict(x[~self._trained], threads, variance)
        return found[0], found[1]


def _table(columns: dict[str, Any], index: pd.Index, made: str) -> pd.DataFrame:
    table = estimates_table(columns, index, [0, 1])
    table.attrs["made"] = [made]
    return table
