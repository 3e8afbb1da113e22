"""The chances of each arm, where the user declares them."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from causaldecide.core.arrays import Floats, group_shares, group_sums
from causaldecide.core.errors import InputError, listing
from causaldecide.core.spelling import argument, kind_of, literal
from causaldecide.core.types import ByArm, ColumnName, Label
from causaldecide.data.coding import by_arm
from causaldecide.data.observations import Observations

# Chances are often typed rounded, as in 0.33 three times.
_ROUNDING = 0.025


def check_propensity(given: ByArm[ColumnName]) -> ByArm[ColumnName]:
    if not isinstance(given, Hashable | Mapping):
        raise InputError(
            f"{argument('propensity')} must be {literal('randomized')}, a number or a column name; "
            f"found {kind_of(given)}. Put a chance for each row in a column of the data.",
            argument="propensity",
        )
    return given


def read_propensities(study: Observations) -> Floats | None:
    """With axes (arm, row) and the control first. Constant chances take a single row."""
    given = study.propensity
    if given is None:
        return None
    if isinstance(given, str) and given == "randomized":
        if study.blocks is not None:
            return with_some_chance(study, study.block_shares)
        sizes = group_sums(study.arm, study.row_weights)
        return (sizes / sizes.sum())[:, None]
    if isinstance(given, Mapping):
        return _from_dict(study, given)
    if study.n_arms > 2:
        example = {label: round(1 / study.n_arms, 3) for label in study.labels[1:3]}
        raise InputError(
            f"With several arms, give {argument('propensity', 'randomized')} or each arm's chance, "
            f"as in {argument('propensity', example)}.",
            argument="propensity",
        )
    treated = _chances(study, given, may_be_zero=False)
    return np.array([1 - treated, treated])


def overlap_limits(study: Observations) -> Floats:
    """For each arm, the chance below which overlap is poor. It is lower for a small arm."""
    shares = study.remember("arm shares", lambda: group_shares(study.arm, study.row_people))
    return np.minimum(0.02, shares / 10)


def with_some_chance(study: Observations, chances: Floats) -> Floats:
    """Keep estimated chances above a tenth of `overlap_limits`.

    An arm that a row's block lacks has a chance of 0. Unless the block was plainly not offered it,
    it gets one just under the limit, so that intervals allow for what was not seen there.
    """
    limits = overlap_limits(study)[:, None]
    if (chances >= limits / 10).all():
        return chances
    raised = np.where(chances == 0, 0.95 * limits, np.maximum(chances, limits / 10))
    raised[1:] *= True if study.offered is None else study.offered
    raised[chances.argmax(axis=0), np.arange(len(study))] -= (raised - chances).sum(axis=0)
    return raised


def _chances(study: Observations, given: ColumnName, may_be_zero: bool) -> Floats:
    if isinstance(given, int | float | np.number):
        values, source = np.full(1, float(given)), argument("propensity", given)
    else:
        values, source = study.numbers(given, "propensity"), f"The propensity column {given!r}"
    if (bad := ~((values > 0) & (values < 1) | may_be_zero & np.isin(values, (0, 1)))).any():
        rows = f" in {bad.sum():,} rows" if len(values) > 1 else ""
        raise InputError(
            f"{source} is not strictly between 0 and 1{rows} (found {listing(values[bad], 3)}). "
            "Without overlap no effect can be estimated: keep only rows that could have been in "
            "either arm.",
            argument="propensity",
        )
    return values


def _from_dict(study: Observations, given: Mapping[Label, ColumnName]) -> Floats:
    """The control may be left out, and then has what remains. So may arms that are not compared."""
    left_out = list(study.arms.index[study.n_arms :])
    by_arm(given, study.labels[1:], "propensity")
    entries = by_arm(given, [*study.labels, *left_out], "propensity", complete=False)
    read: list[Any] = [
        None if entry is None else _chances(study, entry, study.n_arms > 2) for entry in entries
    ]
    total = sum(chance for chance in read if chance is not None)
    unnamed = sum(chance is None for chance in read)
    if read[0] is None and unnamed > 1:
        raise InputError(
            f"Some arms are left out, so propensity needs the control, {study.labels[0]!r}, too.",
            argument="propensity",
        )
    if np.any(total > 1 + _ROUNDING) or (not unnamed and np.any(total < 1 - _ROUNDING)):
        worst = np.ravel(total)[np.abs(np.ravel(total) - 1).argmax()]
        raise InputError(
            f"The arms' chances in propensity must add up to 1; found {worst:.3g}.",
            argument="propensity",
        )
    chances = np.array(
        np.broadcast_arrays(1 - total if read[0] is None else read[0], *read[1 : study.n_arms])
    )
    _check_overlap(study, chances)
    return chances / chances.sum(axis=0)


def _check_overlap(study: Observations, chances: Floats) -> None:
    """A row may have had no chance of some offer, but not of the control or of its own arm."""
    every = np.broadcast_to(chances, (study.n_arms, len(study)))
    for bad, problem in (
        (every[0] <= 1e-12, "no chance of being in the control, so there is no overlap"),
        (every[study.arm, np.arange(len(study))] == 0, "no chance of the arm that they were in"),
    ):
        if bad.any():
            raise InputError(
                f"By propensity, {bad.sum():,} rows had {problem}. Correct or drop those rows.",
                argument="propensity",
            )
