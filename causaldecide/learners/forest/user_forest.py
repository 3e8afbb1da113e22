"""Estimates from a ``causal_forest`` or ``multi_arm_causal_forest`` that the user fitted with grf.

``ite`` is the forest's own. The means come from a ``regression_forest`` with the same settings on
the rows of one arm, as in the plain recipe. ``attrs["made"]`` says what was done.
"""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from causaldecide.bridge import Forest, GrfArguments
from causaldecide.bridge.adopted import AdoptedForest
from causaldecide.core import parallel
from causaldecide.core.arrays import Bools, Floats
from causaldecide.core.errors import InputError, listing
from causaldecide.core.seeds import derive_seeds
from causaldecide.core.spelling import argument
from causaldecide.core.types import Frame, RandomState
from causaldecide.data import provenance
from causaldecide.data.columns import label
from causaldecide.data.family import Family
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

# As in `cross_predict`.
FOLDS = 5


def forest_estimates(
    native: object,
    *,
    data: Frame | None = None,
    study: Study | None = None,
    random_state: RandomState = 0,
) -> pd.DataFrame:
    """Estimates to decide on, for ``data`` or the forest's own rows; or held-out estimates on which
    to judge the forest, for ``study``."""
    adopted = AdoptedForest.of(native)
    if study is not None:
        return _held_out(adopted, study, random_state)
    frame = None if data is None else as_frame(data)
    index = pd.RangeIndex(len(adopted.x)) if frame is None else frame.index
    variance = adopted.settings["ci_group_size"] > 1
    if frame is None or are_training_rows(adopted, frame):
        made = f"ite is the grf forest's out-of-bag estimate for its own {len(adopted.x):,} rows."
        return _table(adopted, _means(adopted, None, variance), {}, index, made)
    means = _means(adopted, forest_matrix(adopted, frame), variance)
    return _table(adopted, means, {}, index, "ite is the grf forest's prediction for these rows.")


def _held_out(adopted: AdoptedForest, study: Study, random_state: RandomState) -> pd.DataFrame:
    order = _study_arms(adopted, study)
    adopted, arm = (
        replace(adopted, labels=[study.labels[k] for k in order]),
        np.argsort(order)[study.arm],
    )
    if np.array_equal(arm, adopted.arm) and np.array_equal(study.y, adopted.y):
        if adopted.clusters is not None:
            _check_clusters(study, adopted.clusters)
        weights = study.row_weights if adopted.weights is None else adopted.weights
        return _regrown(replace(adopted, weights=weights), study, random_state)
    if _recoded(adopted, study) or Family.of(adopted.y).name != study.family.name:
        raise InputError(
            "The forest was fitted with another outcome than this study's, or with the arms "
            f"swapped. Make its Y and W agree with the study's {argument('outcome')}, "
            f"{argument('positive')} and {argument('treated')}."
        )
    x = forest_matrix(adopted, study.data, study.encoder.missing)
    if shares_rows(adopted, x, arm, study.y):
        if adopted.clusters is not None and study.clusters is None:
            raise _cluster_error()
        moved = replace(adopted, x=x, y=study.y, arm=arm, weights=study.row_weights)
        return _regrown(
            replace(moved, chances=_chances(adopted, study, order)), study, random_state
        )
    mark = provenance.mark("fitted", study.encoder, study.row_hashes)
    made = "The grf forest was trained on other rows than the study's, and is judged as is."
    return _table(adopted, _means(adopted, x, variance=False), mark, study.index, made)


def _study_arms(adopted: AdoptedForest, study: Study) -> list[int]:
    """The study's number for each of the forest's arms."""
    if adopted.labels == [0, 1] and study.n_arms == 2:
        return [0, 1]
    theirs, ours = ([label(arm) for arm in labels] for labels in (adopted.labels, study.labels))
    if sorted(theirs) != sorted(ours) or theirs[0] != ours[0]:
        raise InputError(
            f"The forest's arms are {listing(adopted.labels, 20)} and the study's are "
            f"{listing(study.labels, 20)}. Give W the study's labels, with the control as its "
            "first level."
        )
    return [ours.index(arm) for arm in theirs]


def _chances(adopted: AdoptedForest, study: Study, order: list[int]) -> Floats | None:
    """The propensities of the study's rows, if it declares them or the forest's are constant."""
    known = None if study.known_propensities is None else study.known_propensities[order]
    if known is None and adopted.chances is not None and not np.ptp(adopted.chances, axis=1).any():
        known = adopted.chances[:, :1]
    return None if known is None else np.broadcast_to(known, (study.n_arms, len(study)))


def _recoded(adopted: AdoptedForest, study: Study) -> bool:
    """The same rows in the same groups, whatever those are called."""
    if len(study) != len(adopted.arm):
        return False
    same = np.array_equal(pd.factorize(study.arm)[0], pd.factorize(adopted.arm)[0])
    return same and are_training_rows(adopted, study.data)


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


def _regrown(adopted: AdoptedForest, study: Study, random_state: RandomState) -> pd.DataFrame:
    """Out-of-bag estimates would not do: each row's ranking rests on all the other outcomes, which
    makes intervals too narrow."""
    fold = make_folds(study, FOLDS, random_state)
    plan = training_rows(fold, "sequential")
    adopted = replace(
        adopted, clusters=None if study.clusters is None else study.clusters.astype(float)
    )
    jobs = [partial(_one_fold, adopted, rows, fold == k) for k, rows in plan.items()]
    effect, treated = np.full((2, study.n_arms - 1, len(study)), np.nan)
    for k, means in zip(plan, parallel.run(jobs, "Regrowing the forest"), strict=True):
        effect[:, fold == k], treated[:, fold == k] = means.effect, means.treated
    mark = provenance.mark("sequential", study.encoder, study.row_hashes)
    made = (
        "The grf forest was trained on rows of this study, so what is judged is its recipe: for "
        f"each of {len(plan)} folds, a forest with its settings ({adopted.forest.trees:,} trees) "
        "was regrown on the earlier folds, with Y.hat estimated there anew."
    )
    if "min_node_size" not in adopted.settings:
        made += " A multi-arm forest does not record its tunable settings, so those are grf's own."
    return _table(
        adopted, Means(effect, treated), {"fold": fold.astype(int)} | mark, study.index, made
    )


def _one_fold(adopted: AdoptedForest, train: Bools, test: Bools) -> Means:
    n_arms, chances = (
        len(adopted.labels),
        None if adopted.chances is None else adopted.chances[:, train],
    )
    treatment = treatment_arguments(adopted.arm[train], chances, n_arms)
    regrown = replace(adopted, forest=_grow(adopted, causal_kind(n_arms), train, treatment))
    return _means(regrown, adopted.x[test], False, train)


def _means(
    adopted: AdoptedForest, x: Floats | None, variance: bool, train: Bools | bool = True
) -> Means:
    """For new rows, or out of bag for the forest's own if ``x`` is None."""
    threads, rows = (
        parallel.thread_count(None),
        train & (adopted.arm == level_arm(len(adopted.labels))),
    )
    level = _grow(adopted, "regression_forest", rows, {})

    def predict_level() -> Predictions:
        if x is not None:
            return level.predict(x, threads, variance)
        moments = np.empty((2, 1, len(rows)))
        moments[..., rows] = level.predict(None, threads, variance)
        moments[..., ~rows] = level.predict(adopted.x[~rows], threads, variance)
        return moments[0], moments[1]

    effect, shares = (
        adopted.forest.predict(x, threads, variance),
        np.bincount(adopted.arm) / len(adopted.arm),
    )
    return plain_means(effect, predict_level(), shares, Family.of(adopted.y).binary, variance)


def _grow(adopted: AdoptedForest, kind: str, rows: Bools, treatment: GrfArguments) -> Forest:
    settings = dict(adopted.settings)
    if kind == "regression_forest":
        settings["seed"] = derive_seeds(settings["seed"], 1)[0]
    return Forest.fit(
        kind,
        adopted.names,
        X=adopted.x[rows],
        Y=adopted.y[rows],
        sample_weights=None if adopted.weights is None else adopted.weights[rows],
        clusters=None if adopted.clusters is None else adopted.clusters[rows],
        compute_oob_predictions=False,
        num_threads=parallel.thread_count(None),
        **settings,
        **treatment,
    )


def _table(
    adopted: AdoptedForest, means: Means, more: dict[str, object], index: pd.Index, made: str
) -> pd.DataFrame:
    family = Family.of(adopted.y)
    table = estimates_table(estimate_columns(means, family, 0.95) | more, index, adopted.labels)
    name, rows = (
        (family.treated, "treated") if len(adopted.labels) == 2 else (family.control, "control")
    )
    level = f"{name} comes from a regression forest with the same settings on its {rows} rows."
    table.attrs["made"] = [f"{made} {level}"]
    return table
