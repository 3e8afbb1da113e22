"""Checking the lists of column names that a study is given."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from causaldecide.core.errors import InputError, listing
from causaldecide.core.spelling import argument, kind_of, literal
from causaldecide.core.types import ColumnName, ColumnNames


def as_list(values: Any) -> list[Any]:
    if values is None:
        return []
    return list(values) if pd.api.types.is_list_like(values) else [values]


def covariate_names(
    covariates: Sequence[ColumnName], outcome: ColumnName, treatment: ColumnName
) -> list[ColumnName]:
    if covariates is None or isinstance(covariates, pd.DataFrame | np.matrix):
        raise InputError(
            f"covariates must be a list of column names; give {literal([])} for none.",
            argument="covariates",
        )
    if outcome == treatment:
        raise InputError(
            f"Column {outcome!r} cannot be both the outcome and the treatment.", column=outcome
        )
    names = sorted(covariates, key=str) if isinstance(covariates, set) else as_list(covariates)
    return _before_treatment(names, outcome, treatment, "a covariate or a cost")


def column_names(
    option: str, given: ColumnNames, outcome: ColumnName, treatment: ColumnName
) -> list[ColumnName]:
    if isinstance(given, pd.Series | pd.DataFrame):
        raise InputError(
            f"{argument(option)} must be given as column names; found {kind_of(given)}.",
            argument=option,
        )
    return _before_treatment(as_list(given), outcome, treatment, f"in {argument(option)}")


def _before_treatment(
    names: list[ColumnName], outcome: ColumnName, treatment: ColumnName, use: str
) -> list[ColumnName]:
    for name, role in ((outcome, "outcome"), (treatment, "treatment")):
        if name in names:
            raise InputError(
                f"Column {name!r} is the {role}, so it gives the {role} away and cannot also be "
                f"{use}. Use only what was known before treatment.",
                column=name,
            )
    return list(dict.fromkeys(names))


def categorical_names(categorical: ColumnNames, covariates: list[ColumnName]) -> list[ColumnName]:
    names = as_list(categorical)
    if others := [name for name in names if name not in covariates]:
        raise InputError(
            f"{argument('categorical')} says which covariates are codes, but {listing(others)} "
            f"is not among {argument('covariates')}. Add it there too.",
            column=others[0],
            argument="categorical",
        )
    return names
