"""Telling a delivered campaign, in which a model chose whom to treat, from a study."""

from typing import Any

import numpy as np
import pandas as pd

from causaldecide.core.arrays import Bools
from causaldecide.core.errors import InputError
from causaldecide.core.spelling import call
from causaldecide.data.columns import read_numbers

_FEWEST = 10


def advice() -> str:
    return (
        f"To learn what a campaign earned, use {call('measure', 'decisions', 'results', 'costs')}. "
        "To refit, keep only the rows that were chosen, both treated and held out."
    )


def refuse_campaign(study: Any) -> None:
    """Refuse a frame with the columns of `decide`, if the rows that it left off are all controls."""
    left_off = _left_off(study.data)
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
