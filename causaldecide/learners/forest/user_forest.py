"""Estimates from a ``causal_forest`` or ``multi_arm_causal_forest`` that the user fitted with grf.

``ite`` is the forest's own. The means come from a ``regression_forest`` with the same settings on
the rows of one arm, as in the plain recipe. ``attrs["made"]`` says what was done.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from causaldecide.bridge.adopted import AdoptedForest
from causaldecide.core import parallel
from causaldecide.core.arrays import Floats, Ints
from causaldecide.core.errors import InputError, listing
from causaldecide.core.seeds import derive_seeds
from causaldecide.core.spelling import argument
from causaldecide.core.types import Frame, RandomState
from causaldecide.data import provenance
from causaldecide.data.columns import label
from causaldecide.data.family import Family
from causaldecide.data.folds import count_split, fold_count, make_folds, training_rows
from causaldecide.data.frames import as_frame
from causaldecide.data.study import Study
from causaldecide.decision.estimates import estimate_columns, estimates_table
from causaldecide.decision.means import Means
from causaldecide.learners.forest.growing import causal_kind, level_arm, treatment_arguments
from causaldecide.learners.forest.plain import plain_means
from causaldecide.learners.forest.user_forest_inputs import (
    are_training_rows,
    forest_matrix,
    shares_rows,
)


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
    adopted = replace(adopted, labels=[study.labels[k] for k in order])
    arm = np.argsort(order)[study.arm]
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
        moved = replace(moved, chances=_chances(adopted, study, order))
        return _regrown(moved, study, random_state)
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


def _check_clusters(study: Study, clusters: Floats | Ints) -> None:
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
    fold = make_folds(study, fold_count(study), random_state)
    plan = training_rows(fold, "sequential")
    adopted = replace(adopted, clusters=study.clusters)
    jobs = [partial(_one_fold, adopted.take(plan[k]), adopted.x[fold == k]) for k in plan]
    effect, treated = np.full((2, study.n_arms - 1, len(study)), np.nan)
    for k, means in zip(plan, parallel.run(jobs, "Regrowing the forest"), strict=True):
        effect[:, fold == k], treated[:, fold == k] = means.effect, means.treated
    origin = provenance.mark("sequential", study.encoder, study.row_hashes)
    mark = {"fold": fold.astype(int), **origin}
    made = (
        "The grf forest was trained on rows of this study, so what is judged is its recipe: for "
        f"each of {len(plan)} folds, a forest with its settings ({adopted.forest.trees:,} trees) "
        "was regrown on the earlier folds, with Y.hat estimated there anew."
    )
    if "min_node_size" not in adopted.settings:
        made += " A multi-arm forest does not record its tunable settings, so those are grf's own."
    return _table(adopted, Means(effect, treated), mark, study.index, made)


def _one_fold(train: AdoptedForest, x: Floats) -> Means:
    treatment = treatment_arguments(train.arm, train.chances, train.n_arms)
    regrown = train.grow(causal_kind(train.n_arms), treatment)
    return _means(replace(train, forest=regrown), x, variance=False)


def _means(adopted: AdoptedForest, x: Floats | None, variance: bool) -> Means:
    """For new rows, or out of bag for the forest's own if ``x`` is None."""
    threads, rows = parallel.thread_count(None), adopted.arm == level_arm(adopted.n_arms)
    (seed,) = derive_seeds(adopted.settings["seed"], 1)
    forest = adopted.take(rows).grow("regression_forest", {"seed": seed})
    level = forest.predict(adopted.x if x is None else x, threads, variance)
    if x is None:
        level[0][:, rows], level[1][:, rows] = forest.predict(None, threads, variance)
    effect = adopted.forest.predict(x, threads, variance)
    shares = np.bincount(adopted.arm) / len(rows)
    return plain_means(effect, level, shares, Family.of(adopted.y).binary, variance)


def _table(
    adopted: AdoptedForest, means: Means, more: Mapping[str, object], index: pd.Index, made: str
) -> pd.DataFrame:
    family = Family.of(adopted.y)
    table = estimates_table(
        estimate_columns(means, family, 0.95) | dict(more), index, adopted.labels
    )
    name, rows = (family.treated, "treated") if adopted.n_arms == 2 else (family.control, "control")
    level = f"{name} comes from a regression forest with the same settings on its {rows} rows."
    table.attrs["made"] = [f"{made} {level}"]
    return table
