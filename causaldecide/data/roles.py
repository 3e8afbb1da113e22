"""Reading the columns that describe a study's design: clusters, weights and so on."""

import numpy as np

from causaldecide.core.arrays import Floats, Ints
from causaldecide.core.errors import InputError, quietly
from causaldecide.core.types import ColumnName
from causaldecide.data.covariates import Category, Numeric
from causaldecide.data.encoding import Encoder
from causaldecide.data.frames import column
from causaldecide.data.observations import Observations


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
