"""Which of the columns that a study names act as blocks, and whether each block had every arm."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from causaldecide.core.arrays import Bools, Ints, group_sums
from causaldecide.core.spelling import argument
from causaldecide.core.types import ColumnName
from causaldecide.data import columns
from causaldecide.data.audit.baseline import assigned_rows, assigned_whole, counts_by_arm
from causaldecide.data.audit.group_tests import GroupGaps, least_p_value
from causaldecide.data.audit.pattern import MANY_VALUES, Pattern
from causaldecide.data.blocks import Blocks
from causaldecide.data.covariates import Category
from causaldecide.data.finding import Finding
from causaldecide.data.names import column_names
from causaldecide.data.observations import Observations

# With fewer levels than this, the default models adjust for every level by themselves.
_MANY_LABELS = 21
# Groups of this size nearly always hold both of two equal arms.
_LARGE_GROUP = 10
# Rows in blocks that lack an arm widen every interval; this many do not show.
_FEW_LACKING = 0.003
# Beyond this share of rows without a comparison, the result would rest on extrapolation.
_MOST_WITHOUT_OVERLAP = 0.25
# More rows than this take long to test, and show nothing more.
_MOST_ROWS = 1_000_000
# A long period is cut further, so that a gradual ramp is followed. Each part stays large enough
# to hold a small arm.
_MOST_PERIODS, _PERIOD_ROWS = 20, 200


class _Candidate(NamedTuple):
    """``ordered`` groups are the values of a number, in order."""

    name: ColumnName
    groups: Ints
    ordered: bool = False


def find_blocks(study: Observations, also: list[ColumnName]) -> tuple[Blocks | None, Bools | None]:
    """The strata, and any cluster, covariate or column adjusted for whose groups differ in their
    mix of arms; then which rows were offered each treated arm, or None if all were.

    Where the user gives the chances as numbers, there is nothing to find.
    """
    whole = assigned_whole(study, study.clusters)
    strata = column_names("strata", study.strata, study.outcome, study.treatment)
    groupings: dict[ColumnName, Ints] = {}
    if strata:
        ids = pd.DataFrame({k: study.groups(name, "strata") for k, name in enumerate(strata)})
        groupings[strata[0]] = ids.groupby(list(ids), sort=False).ngroup().to_numpy()
    if study.chances_are_given:
        return (_blocks(study, strata, groupings, whole) if strata else None), None
    for name in [*study.adjust_for, *also]:
        if name not in strata and (periods := _periods(study, name)) is not None:
            groupings[name] = periods
    if study.propensity is None or not strata:
        for name in _acting_as_blocks(study, whole):
            if name not in [*strata, *groupings] and _corrects(study, name):
                clusters = study.clusters if name == study.cluster else None
                groupings[name] = _label_groups(study, name) if clusters is None else clusters
    if not groupings:
        return None, None
    offered = np.ones((study.n_arms - 1, len(study)), dtype=bool)
    for name, groups in groupings.items():
        if name != study.cluster or name in strata:
            offered &= _arms_on_offer(study, name, groups)
    return _blocks(study, strata, groupings, whole), None if offered.all() else offered


def _blocks(
    study: Observations, strata: list[ColumnName], groupings: dict[ColumnName, Ints], whole: bool
) -> Blocks:
    names = list(dict.fromkeys([*strata, *groupings]))
    groups = np.array(list(groupings.values()), dtype=np.int32)
    return Blocks(names, groups, whole and study.cluster is not None)


def _corrects(study: Observations, name: ColumnName) -> bool:
    message = (
        f"The groups of {name!r} differ in their share treated or in their outcomes, so rows are "
        "compared within those groups."
    )
    return study.record(Finding("blocks", name, message, status="corrected")).status == "corrected"


def _periods(study: Observations, name: ColumnName) -> Ints | None:
    """The groups of a column that predates treatment, if the mix of arms was set within them."""
    rows = assigned_rows(study)
    pattern = Pattern.of(study.data[name], study.encoder.missing, study.arm, study.n_arms)
    if pattern is None:
        return None
    bins = pd.factorize(pattern.bins[rows])[0]
    if least_p_value(bins, study.in_arm[:, rows].astype(float)) > 1e-3 and not (
        rows.all() and pattern.is_code
    ):
        return None
    if not pattern.ordered or pattern.is_code:
        return pd.factorize(np.where(pattern.blank, -1, pattern.codes))[0]
    if not (pattern.dates or pattern.planned):
        return None
    ranks = pd.Series(pattern.values).groupby(pattern.groups).rank(method="min").to_numpy() - 1
    sizes = np.bincount(pattern.groups)[pattern.groups]
    parts = np.maximum(sizes // max(_PERIOD_ROWS, len(study) // _MOST_PERIODS), 1)
    periods = pattern.groups * (_MOST_PERIODS + 1) + ranks * parts // sizes
    return pd.factorize(np.where(pattern.blank, -1, periods))[0]


def _acting_as_blocks(study: Observations, whole: bool) -> Iterator[ColumnName]:
    rows = assigned_rows(study)
    if not whole and len(study) > _MOST_ROWS:
        rows = np.random.default_rng(0).random(len(study)) < _MOST_ROWS / len(study)
    candidates = list(_covariate_groups(study, rows))
    if study.cluster is not None and study.clusters is not None and not whole:
        candidates = [other for other in candidates if other.name != study.cluster]
        candidates.append(_Candidate(study.cluster, pd.factorize(study.clusters[rows])[0]))
    if not candidates:
        return
    arm, y = study.arm[rows], study.y[rows]
    y = y - (group_sums(arm, y) / np.maximum(np.bincount(arm), 1))[arm]
    # Of two arms, one says all there is to say.
    in_arm = [1.0 * (arm == a) for a in range(study.n_arms == 2, study.n_arms)]
    in_arm = [flags for flags in in_arm if 0 < flags.sum() < len(flags)]
    strict = 1e-4 if study.propensity == "randomized" else 1e-3 / len(candidates)
    for name, groups, ordered in candidates:
        outcome = GroupGaps.of(groups, y, ordered)
        # Comparing within large groups costs little. Where their outcomes differ it is done in any
        # case, since shares that differ too little to be noticed would still bias the effect.
        cheap = study.propensity is None and _costs_little(
            counts_by_arm(arm, groups, arm.max() + 1)
        )
        level = (0.02 if cheap and not ordered else strict) / len(in_arm)
        shares = (GroupGaps.of(groups, flags, ordered) for flags in in_arm)
        if (cheap and outcome.p_value < strict / 10) or any(
            min(gaps.p_value, gaps.p_value_with(outcome)) < level for gaps in shares
        ):
            yield name


def _costs_little(counts: np.ndarray) -> bool:
    """Whether the groups are large, and nearly all rows are in one that has every arm."""
    rows, lacking = counts.sum(), counts[:, (counts == 0).any(axis=0)].sum()
    return bool(rows >= _LARGE_GROUP * counts.shape[1] and lacking <= _FEW_LACKING * rows)


def _covariate_groups(study: Observations, rows: Bools) -> Iterator[_Candidate]:
    """Categories with many levels, and whole numbers that may be codes."""
    missing = study.encoder.missing
    for covariate in study.adjusted.encoder.covariates:
        values = study.data[covariate.name]
        if isinstance(covariate, Category):
            groups = pd.factorize(_label_groups(study, covariate.name)[rows])[0]
            if groups.max() + 1 >= _MANY_LABELS:
                yield _Candidate(covariate.name, groups)
        elif not (columns.read_numbers(values.iloc[:200], missing) % 1 > 0).any():
            numbers = columns.read_numbers(values, missing)[rows]
            groups, distinct = pd.factorize(numbers, sort=True, use_na_sentinel=False)
            if MANY_VALUES <= len(distinct) <= len(numbers) / 2:
                yield _Candidate(covariate.name, groups, ordered=True)


def _label_groups(study: Observations, name: ColumnName) -> Ints:
    return pd.factorize(columns.read_labels(study.data[name], study.encoder.missing)[0])[0]


def _arms_on_offer(study: Observations, name: ColumnName, groups: Ints) -> Bools:
    """With axes (treated arm, row). Asks the user if many rows have nothing to be compared with."""
    counts = counts_by_arm(study.arm, groups, study.n_arms)
    sizes = counts.sum(axis=0)
    # Rows that were assigned together are one draw.
    draws = group_sums(groups, assigned_rows(study))
    absent = (counts == 0) & (np.outer(counts.sum(axis=1) / len(study), draws) >= _LARGE_GROUP)
    uncompared = absent[0] | (absent.any(axis=0) & ~counts[1:].any(axis=0))
    if assigned_whole(study, groups) or sizes[uncompared].sum() > _MOST_WITHOUT_OVERLAP * len(
        study
    ):
        message = (
            f"There is no overlap within the groups of {name!r}: "
            f"{(counts == 0).any(axis=0).sum():,} of its {len(sizes):,} groups lack an arm, so the "
            "effect cannot be told from the groups' own levels."
        )
        remedy = (
            f"If whole groups were assigned, name it as {argument('cluster', name)}. Otherwise "
            "keep only the groups that could have had every arm, or leave the column out if it was "
            "recorded after treatment."
        )
        study.record(Finding("overlap", name, message, remedy))
    return ~(absent[1:] & ~uncompared)[:, groups]
