"""Splitting a study into folds."""

import numpy as np
import pandas as pd

from causaldecide.core.arrays import Bools, Ints, group_sums
from causaldecide.core.errors import InputError, check_choice, check_count
from causaldecide.core.seeds import derive_seeds
from causaldecide.core.types import Folds, RandomState
from causaldecide.data.family import MAX_STRATA
from causaldecide.data.study import Study

MAX_FOLDS = 100
SCHEMES = ("auto", "sequential", "kfold")


def fold_count(study: Study, most: int = 5) -> int:
    """``most`` folds, or as many as the study's clusters can fill."""
    return min(most, study.n_clusters)


def make_folds(study: Study, folds: Folds | None, random_state: RandomState) -> Ints:
    """Number each row's fold from 0. ``folds`` is a count, per-row labels or their column.

    None means `fold_count`. Each arm is spread over as many folds as it can be.
    """
    folds = fold_count(study) if folds is None else folds
    if isinstance(folds, str):
        folds = study.data.get(folds, folds)
    if np.ndim(folds) > 0:
        return _given_folds(study, folds)
    count = check_count("folds", folds, 2, MAX_FOLDS)
    if count > study.n_clusters:
        units = "rows" if study.clusters is None else clusters_named(study)
        raise InputError(f"{count} folds need more than the study's {study.n_clusters} {units}.")
    rng = np.random.default_rng(derive_seeds(random_state, 1))
    arm, y = study.arm.astype(np.float64), study.y
    if study.clusters is not None:
        sizes = np.bincount(study.clusters)
        arm, y = (group_sums(study.clusters, v) / sizes for v in (arm, y))
    strata = np.round(arm).astype(np.int16) * MAX_STRATA + study.family.fold_strata(y)
    # Dealing a shuffled deck, sorted by stratum, spreads every stratum evenly.
    shuffled = rng.permutation(len(arm))
    order = shuffled[np.argsort(strata[shuffled].astype(np.uint8), kind="stable")]
    fold = np.empty(len(arm), dtype=np.int8)
    fold[order] = np.resize(rng.permutation(count), len(arm))
    return fold if study.clusters is None else fold[study.clusters]


def _given_folds(study: Study, labels: Folds) -> Ints:
    fold, distinct = pd.factorize(study.align(labels, "folds"), sort=True)
    if (fold < 0).any() or not 2 <= len(distinct) <= MAX_FOLDS:
        raise InputError(
            f"folds must give every row one of 2 to {MAX_FOLDS} labels; found {len(distinct):,} "
            f"labels and {(fold < 0).sum():,} missing."
        )
    if study.clusters is not None and (split := count_split(study.clusters, fold)):
        raise InputError(
            f"The folds split {split:,} {clusters_named(study)}. Give all rows of each one label.",
            argument="folds",
        )
    return fold


def clusters_named(study: Study) -> str:
    """What a message calls the study's clusters."""
    return "sets of related rows" if study.cluster is None else f"clusters of {study.cluster!r}"


def count_split(groups: Ints, labels: np.ndarray) -> int:
    """How many groups hold more than one label."""
    some = np.empty(groups.max() + 1, dtype=labels.dtype)
    some[groups] = labels
    return len(np.unique(groups[some[groups] != labels]))


def training_rows(fold: Ints, scheme: str) -> dict[int, Bools]:
    """For each fold that is predicted, the rows that its model may see.

    Under the sequential scheme, which ``"auto"`` means, those are the earlier folds, so that no
    two folds' rankings depend on each other's outcomes (Wager, 2024).
    """
    labels = [int(k) for k in np.unique(fold)]
    if check_choice("scheme", scheme, SCHEMES) == "kfold":
        return {k: fold != k for k in labels}
    return {k: fold < k for k in labels[1:]}
