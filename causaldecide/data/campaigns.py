"""Telling a delivered campaign, in which a model chose whom to treat, from a study."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from causaldecide.core.arrays import Bools, Floats
from causaldecide.core.errors import InputError
from causaldecide.core.spelling import call
from causaldecide.data.columns import read_numbers

_FEWEST = 10
_SAMPLE = 50_000


def advice() -> str:
    return (
        f"To learn what a campaign earned, use {call('measure', 'decisions', 'results', 'costs')}. "
        "To refit, keep only the rows that were chosen, both treated and held out."
    )


def refuse_campaign(study: Any) -> None:
    """Refuse a frame with the columns of `decide`, if all rows that it left off are controls."""
    left_off = _left_off(study.data)
    if left_off is None:
        left_off = _without_chance(study)
    if left_off is not None and left_off.sum() >= _FEWEST and not study.arm[left_off].any():
        raise InputError(
            f"These data are a campaign's list: a model left {left_off.sum():,} of the "
            f"{len(study):,} rows off it, so they had no chance of treatment and are no fair "
            f"control for the others. {advice()}",
            column=study.treatment,
        )


def _left_off(frame: pd.DataFrame) -> Bools | None:
    names = set(frame.columns[~frame.columns.duplicated(keep=False)])
    try:
        if "treat_probability" in names:
            return read_numbers(frame["treat_probability"]) == 0
        if "treat" in names and names & {"holdout", "ecp"}:
            untreated = read_numbers(frame["treat"]) == 0
            if "holdout" not in names:
                return untreated
            held = read_numbers(frame["holdout"]) == 1
            # A trial may have a column of this name for the rows that are kept for testing.
            return None if np.any(held & ~untreated) else untreated & ~held
    except InputError:
        pass  # They are not numbers, so they are not ours.
    return None


def _other_columns(study: Any) -> Iterator[tuple[Any, Floats, Bools]]:
    """Complete columns of decimals that play no part in the study, with who was treated."""
    rows = slice(None, None, -(-len(study) // _SAMPLE))
    used, treated = {study.outcome, study.treatment, *study.covariates}, study.arm[rows] > 0
    for j, (name, kind) in enumerate(study.data.dtypes.items()):
        if kind.kind == "f" and name not in used and 0 < treated.sum() < len(treated):
            values = study.data.iloc[rows, j].to_numpy(np.float64, na_value=np.nan)
            if np.isfinite(values).all():
                yield name, values, treated


def _without_chance(study: Any) -> Bools | None:
    """The zeros of a column, under any name, whose other value is the share of its rows treated."""
    for name, values, treated in _other_columns(study):
        chance, chosen = values.max(), values != 0
        if 0.5 <= chance < 1 and (values[chosen] == chance).all() and name != study.propensity:
            error = np.sqrt(chance * (1 - chance) / chosen.sum())
            if abs(treated[chosen].mean() - chance) < 4 * error and not treated[chosen].all():
                return study.data[name].eq(0).to_numpy(bool, na_value=False)
    return None


def deciding_score(study: Any) -> Any:
    """A column at some value of which treatment jumps from nobody to most, and stays so."""
    for name, values, treated in _other_columns(study):
        for score in (values, -values):
            below = score < score[treated].min()
            if below.mean() < 0.05 or len(np.unique(score[below])) < 5 * _FEWEST:
                continue
            parts = np.array_split(treated[~below][np.argsort(score[~below])], 4)
            rates = np.array([part.sum() / max(len(part), 1) for part in parts])
            if rates.min() > 0.5 and rates.max() < 1 and np.ptp(rates) < 0.1:
                return name
    return None
