"""Columns that give away the outcome or the treatment."""

from typing import Any

import numpy as np
from scipy.special import betaln

from causaldecide.core.arrays import Floats, group_sums
from causaldecide.core.errors import InputError
from causaldecide.core.spelling import argument
from causaldecide.data.study import Study

_LOG_SURPRISE = np.log(1e-6)
_MAX_ROWS = 500_000


def giveaway(values: Floats, target: Floats, strict: bool = False) -> str | None:
    """Describe an end of ``values`` at which ``target`` is abruptly all 0 or all 1, if any.

    A strong honest predictor approaches certainty by degrees. A column recorded afterwards, such
    as money spent, jumps to it. With ``strict``, a group that never has an already uncommon event
    passes, since dormant customers exist.
    """
    step = -(-len(values) // _MAX_ROWS)
    values, target = values[::step], target[::step]
    present = ~np.isnan(values)
    levels, level = np.unique(values[present], return_inverse=True)
    rows, ones = group_sums(level, None), group_sums(level, target[present])
    for words, flip in (("at or above", -1), ("at or below", 1)):
        count = np.cumsum(rows[::flip])
        for value, matches in ((1, ones), (0, rows - ones)):
            same = np.cumsum(matches[::flip])
            pure = int(np.searchsorted(count - same, 0.5))
            if not 0 < pure < len(levels):
                continue
            run = count[pure - 1]
            beside = min(int(np.searchsorted(count, run + max(run, 20))), len(count) - 1)
            others, alike = count[beside] - run, same[beside] - run
            if strict and value == 0 and alike > others / 2:
                continue
            # Fisher's exact test: the chance that the run is pure, given both groups' totals.
            if betaln(others + 1, run) - betaln(alike + 1, run) < _LOG_SURPRISE:
                return (
                    f"{value} in all {run:,.0f} rows where it is {words} "
                    f"{levels[::flip][pure - 1]:g}, against {alike / others:.0%} of the next rows"
                )
    return None


def refuse_leak(study: Study, values: Floats, what: str, rows: Any = slice(None)) -> None:
    """Values that weigh or choose rows must predate treatment, or the gain shown is false."""
    y, arm = study.y[rows], study.arm[rows]
    # Money that was spent gives away a mostly zero amount as it does a binary outcome.
    targets = [
        (1.0 * (y != 0), "outcome", study.outcome),
        (1.0 * (arm > 0), "treatment", study.treatment),
    ]
    if study.n_arms > 2 and study.eligible is None:
        targets += [
            (1.0 * (arm == a), "treatment", study.treatment) for a in range(1, study.n_arms)
        ]
    for target, role, name in targets:
        if found := giveaway(values, target, strict=role == "outcome"):
            raise InputError(
                f"{what} gives away the {role}: {name!r} is {found}. It seems to have been "
                "recorded after treatment. Use values known beforehand; to judge on money that "
                f"was observed afterwards, pass that column as {argument('revenue')}."
            )
