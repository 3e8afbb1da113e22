"""Reading the columns that describe a study's design: covariates, counts, clusters and weights."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from causaldecide.core.arrays import Floats, Ints
from causaldecide.core.errors import InputError, listing
from causaldecide.core.spelling import argument, kind_of, literal
from causaldecide.data.columns import read_complete_numbers
from causaldecide.data.frames import column

MAX_PEOPLE = 100_000_000


def as_list(values: Any) -> list[Any]:
    if values is None:
        return []
    return list(values) if pd.api.types.is_list_like(values) else [values]


def covariate_names(covariates: Any, outcome: Any, treatment: Any) -> list[Any]:
    if covariates is None or isinstance(covariates, pd.DataFrame | np.matrix):
        raise InputError(
            f"covariates must be a list of column names; give {literal([])} for none.",
            argument="covariates",
        )
    if outcome == treatment:
        raise InputError(
            f"Column {outcome!r} cannot be both the outcome and the treatment.", column=outcome
        )
    names = as_list(covariates)
    _refuse_as(names, outcome, treatment, "a covariate or a cost")
    return list(dict.fromkeys(sorted(names, key=str) if isinstance(covariates, set) else names))


def strata_names(strata: Any, outcome: Any, treatment: Any) -> list[Any]:
    if isinstance(strata, pd.Series | pd.DataFrame):
        raise InputError(
            f"The strata must be given as column names; found {kind_of(strata)}.", argument="strata"
        )
    _refuse_as(names := as_list(strata), outcome, treatment, "a stratum")
    return names


def _refuse_as(names: list[Any], outcome: Any, treatment: Any, use: str) -> None:
    for name, role in ((outcome, "outcome"), (treatment, "treatment")):
        if name in names:
            raise InputError(
                f"Column {name!r} is the {role}, so it gives the {role} away and cannot also be "
                f"{use}. Use only what was known before treatment.",
                column=name,
            )


def categorical_names(categorical: Any, covariates: list[Any]) -> list[Any]:
    names = as_list(categorical)
    if others := [name for name in names if name not in covariates]:
        raise InputError(
            f"{argument('categorical')} says which covariates are codes, but {listing(others)} "
            f"is not among {argument('covariates')}. Add it there too.",
            column=others[0],
            argument="categorical",
        )
    return names


def one_row_each(
    frame: pd.DataFrame, name: Any, others: list[Any], missing: Collection[str]
) -> pd.DataFrame:
    """Repeat each row as often as column ``name`` says, which is then 1 throughout."""
    counts = read_complete_numbers(column(frame, name, "counts"), "counts", missing)
    problem = None
    if name in others:
        problem = "cannot also be the outcome, the treatment, the weights or a covariate."
    elif (bad := (counts < 0) | (counts % 1 != 0)).any():
        problem = (
            f"must hold whole numbers of people; found {listing(counts[bad], 3)}. Sampling weights "
            f"go in {argument('weights')}."
        )
    elif not 0 < counts.sum() <= MAX_PEOPLE:
        problem = f"must add up to between 1 and {MAX_PEOPLE:,}; found {counts.sum():,.0f}."
    if problem:
        raise InputError(f"The counts column {name!r} {problem}", column=name, argument="counts")
    if (counts == 1).all():
        return frame
    people = frame.take(np.repeat(np.arange(len(frame)), counts.astype(np.int64)))
    people = people.reset_index(drop=True)
    people[name] = np.int8(1)
    return people


def read_clusters(study: Any) -> Ints:
    clusters = study.groups(study.cluster, "cluster")
    for arm, name in reversed(list(enumerate(study.arm_names))):
        if np.ptp(clusters[study.arm == arm]) == 0:
            raise InputError(
                f"All {name} rows lie in one cluster of {study.cluster!r}, so the effect "
                "cannot be told from that cluster's own level. Each arm needs several.",
                column=study.cluster,
            )
    return clusters


def read_weights(study: Any) -> Floats:
    weights = study.numbers(study.weights, "weights")
    if (bad := weights <= 0).any():
        raise InputError(
            f"The weights column {study.weights!r} must be above 0; it is zero or negative in "
            f"{bad.sum():,} rows. Drop those rows or correct them.",
            column=study.weights,
        )
    # Rounded, so that rescaled weights give the very same forests.
    return (weights / weights.mean()).astype(np.float32).astype(np.float64)
