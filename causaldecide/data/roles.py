"""Reading the columns that describe a study's design: counts, clusters, weights and so on."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from causaldecide.core.arrays import Floats, Ints
from causaldecide.core.errors import InputError, listing, quietly
from causaldecide.core.spelling import argument
from causaldecide.core.types import ColumnName
from causaldecide.data.columns import read_complete_numbers
from causaldecide.data.covariates import Category, Numeric
from causaldecide.data.encoding import Encoder
from causaldecide.data.frames import column
from causaldecide.data.observations import Observations

MAX_PEOPLE = 100_000_000


def one_row_each(
    frame: pd.DataFrame, name: ColumnName, others: list[ColumnName], missing: Collection[str]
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


def read_clusters(study: Observations) -> Ints:
    clusters = study.groups(study.cluster, "cluster")
    for arm, name in reversed(list(enumerate(study.arm_names))):
        if np.ptp(clusters[study.arm == arm]) == 0:
            raise InputError(
                f"All {name} rows lie in one cluster of {study.cluster!r}, so the effect "
                "cannot be told from that cluster's own level. Each arm needs several.",
                column=study.cluster,
            )
    return clusters


def read_weights(study: Observations) -> Floats:
    weights = study.numbers(study.weights, "weights")
    if (bad := weights <= 0).any():
        raise InputError(
            f"The weights column {study.weights!r} must be above 0; it is zero or negative in "
            f"{bad.sum():,} rows. Drop those rows or correct them.",
            column=study.weights,
        )
    # Rounded, so that rescaled weights give the very same forests.
    return (weights / weights.mean()).astype(np.float32).astype(np.float64)


def read_adjustments(study: Observations, labelled: list[ColumnName]) -> list[Numeric | Category]:
    for name in study.adjust_for:
        column(study.data, name, "adjust_for")
    # What is said of a covariate, such as that dates age, is about estimates for new rows.
    with quietly():
        return Encoder.learn(
            study.data, study.adjust_for, study.encoder.missing, labelled
        ).covariates
