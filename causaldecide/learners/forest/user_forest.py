"""Estimates from a ``causal_forest`` or ``multi_arm_causal_forest`` that the user fitted with grf.

``ite`` is the forest's own. The means come from a ``regression_forest`` with the same settings on
the rows of one arm, as in the plain recipe. ``attrs["made"]`` says what was done.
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
from causaldecide.core.errors import InputError, listing
from causaldecide.core.seeds import derive_seeds
from causaldecide.core.spelling import argument
from causaldecide.data import provenance
from causaldecide.data.columns import label
from causaldecide.data.family import AMOUNT, BINARY, Family
from causaldecide.data.folds import count_split, make_folds, training_rows
from causaldecide.data.frames import as_frame
from causaldecide.data.study import Study
from causaldecide.decision.estimates import estimate_columns, estimates_table
from causaldecide.decision.means import Means
from causaldecide.learners.forest.growing import causal_kind, level_arm, treatment_arguments
from causaldecide.learners.forest.plain import Predictions, plain_means
from causaldecide.learners.forest.user_forest_inputs import (
    are_training_rows,
    forest_matrix,
    shares_rows,
)

FOLDS = 5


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
    variance = own.settings["ci_group_size"] > 1
    if frame is None or are_training_rows(own, frame):
        made = f"ite is the grf forest's out-of-bag estimate for its own {len(own.x):,} rows."
        return _table(own, _means(own, None, variance), {}, index, made)
    means = _means(own, forest_matrix(own, frame), variance)
    return _table(own, means, {}, index, "ite is the grf forest's prediction for these rows.")


def _held_out(own: AdoptedForest, study: Study, random_state: Any) -> pd.DataFrame:
    order = _study_arms(own, study)
    own, arm = replace(own, labels=[study.labels[k] for k in order]), np.argsort(order)[study.arm]
    if np.array_equal(arm, own.arm) and np.array_equal(study.y, own.y):
        if own.clusters is not None:
            _check_clusters(study, own.clusters)
        weights = study.row_weights if own.weights is None else own.weights
        return _regrown(replace(own, weights=weights), study, random_state)
    if _recoded(own, study) or _family(own) != study.family:
        raise InputError(
            "The forest was fitted with another outcome than this study's, or with the arms "
            f"swapped. Make its Y and W agree with the study's {argument('outcome')}, "
            f"{argument('positive')} and {argument('treated')}."
        )
    x = forest_matrix(own, study.data, study.encoder.missing)
    if shares_rows(own, x, arm, study.y):
        if own.clusters is not None and study.clusters is None:
            raise _cluster_error()
        moved = replace(own, x=x, y=study.y, arm=arm, weights=study.row_weights)
        return _regrown(replace(moved, chances=_chances(own, study, order)), study, random_state)
    mark = provenance.mark("fitted", study.encoder, study.row_hashes)
    made = "The grf forest was trained on other rows than the study's, and is judged as is."
    return _table(own, _means(own, x, variance=False), mark, study.index, made)


def _study_arms(own: AdoptedForest, study: Study) -> list[int]:
    """The study's number for each of the forest's arms."""
    if own.labels == [0, 1] and study.n_arms == 2:
        return [0, 1]
    theirs, ours = ([label(one) for one in labels] for labels in (own.labels, study.labels))
    if sorted(theirs) != sorted(ours) or theirs[0] != ours[0]:
        raise InputError(
            f"The forest's arms are {listing(own.labels, 20)} and the study's are "
            f"{listing(study.labels, 20)}. Give W the study's labels, with the control as its "
            "first level."
        )
    return [ours.index(one) for one in theirs]


def _chances(own: AdoptedForest, study: Study, order: list[int]) -> Floats | None:
    """The propensities of the study's rows, if it declares them or the forest's are constant."""
    known = None if study.known_propensities is None else study.known_propensities[order]
    if known is None and own.chances is not None and not np.ptp(own.chances, axis=1).any():
        known = own.chances[:, :1]
    return None if known is None else np.broadcast_to(known, (study.n_arms, len(study)))


def _recoded(own: AdoptedForest, study: Study) -> bool:
    """The same rows in the same groups, whatever those are called."""
    if len(study) != len(own.arm):
        return False
    same = np.array_equal(pd.factorize(study.arm)[0], pd.factorize(own.arm)[0])
    return same and are_training_rows(own, study.data)


def _check_clusters(study: Study, clusters: Floats) -> None:
    groups = pd.factorize(clusters)[0]
    if count_split(groups, np.arange(len(study)) if study.clusters is None else study.clusters):
        raise _cluster_error()


def _cluster_error() -> InputError:
    return InputError(
        "The forest was fitted with clusters that the study does not keep whole, so intervals "
        f"would be too narrow. Name the same column as the study's {argument('cluster')}.",
        argument="cluster",
    )


def _regrown(own: AdoptedForest, study: Study, random_state: Any) -> pd.DataFrame:
    """Out-of-bag estimates would not do: each row's ranking rests on all the other outcomes, which
    makes intervals too narrow."""
    fold = make_folds(study, FOLDS, random_state)
    plan = training_rows(fold, "sequential")
    own = replace(own, clusters=None if study.clusters is None else study.clusters.astype(float))
    jobs = [partial(_one_fold, own, rows, fold == k) for k, rows in plan.items()]
    effect, treated = np.full((2, study.n_arms - 1, len(study)), np.nan)
    for k, found in zip(plan, parallel.run(jobs, "Regrowing the forest"), strict=True):
        effect[:, fold == k], treated[:, fold == k] = found.effect, found.treated
    mark = provenance.mark("sequential", study.encoder, study.row_hashes)
    made = (
        "The grf forest was trained on rows of this study, so what is judged is its recipe: for "
        f"each of {len(plan)} folds, a forest with its settings ({own.forest.trees:,} trees) was "
        "regrown on the earlier folds, with Y.hat estimated there anew."
    )
    if "min_node_size" not in own.settings:
        made += " A multi-arm forest does not record its tunable settings, so those are grf's own."
    return _table(own, Means(effect, treated), {"fold": fold.astype(int)} | mark, study.index, made)


def _one_fold(own: AdoptedForest, train: Bools, test: Bools) -> Means:
    n_arms, chances = len(own.labels), None if own.chances is None else own.chances[:, train]
    treatment = treatment_arguments(own.arm[train], chances, n_arms)
    regrown = replace(own, forest=_grow(own, causal_kind(n_arms), train, **treatment))
    return _means(regrown, own.x[test], False, train)


def _means(own: AdoptedForest, x: Floats | None, variance: bool, train: Any = True) -> Means:
    """For new rows, or out of bag for the forest's own if ``x`` is None."""
    threads, rows = parallel.thread_count(None), train & (own.arm == level_arm(len(own.labels)))
    level = _grow(own, "regression_forest", rows)

    def predict_level() -> Predictions:
        if x is not None:
            return level.predict(x, threads, variance)
        found = np.empty((2, len(rows)))
        found[:, rows] = level.predict(None, threads, variance)
        found[:, ~rows] = level.predict(own.x[~rows], threads, variance)
        return found[0], found[1]

    effect, shares = own.forest.predict(x, threads, variance), np.bincount(own.arm) / len(own.arm)
    return plain_means(effect, predict_level(), shares, _family(own).bounded, variance)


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


def _family(own: AdoptedForest) -> Family:
    return BINARY if np.isin(own.y, (0, 1)).all() else AMOUNT


def _table(
    own: AdoptedForest, means: Means, more: dict[str, Any], index: pd.Index, made: str
) -> pd.DataFrame:
    family = _family(own)
    table = estimates_table(estimate_columns(means, family, 0.95) | more, index, own.labels)
    name, rows = (
        (family.treated, "treated") if len(own.labels) == 2 else (family.control, "control")
    )
    level = f"{name} comes from a regression forest with the same settings on its {rows} rows."
    table.attrs["made"] = [f"{made} {level}"]
    return table
