"""Which columns of a study act as blocks, whether or not the user said so."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from causaldecide.core.arrays import Floats, Ints, group_sums
from causaldecide.core.spelling import argument
from causaldecide.data import columns
from causaldecide.data.blocks import Blocks
from causaldecide.data.covariates import Category
from causaldecide.data.gaps import Gaps

# With fewer levels than these, the default models adjust for every level by themselves.
_MANY_LABELS = 21
_MANY_CODES = 7
# If less of the treatment's variance than this lies within groups, they were assigned whole.
_LEAST_WITHIN = 0.1
_MOST_WITHOUT_OVERLAP = 0.25
_LARGE_GROUP = 10
_FEW_LACKING = 0.003
_MAX_ROWS = 1_000_000


class _Candidate(NamedTuple):
    """``ordered`` groups are the values of a number, in order."""

    name: Any
    groups: Ints
    ordered: bool = False


def find_blocks(study: Any, strata: list[Any]) -> Blocks | None:
    """The named strata, and any cluster or covariate whose groups differ in their mix of arms.

    Where the user gives the chances as numbers, there is nothing to find.
    """
    whole = study.clusters is not None and _within_share(study, study.clusters) < _LEAST_WITHIN
    names, groups = list(strata), []
    if strata:
        ids = pd.DataFrame({k: study.groups(name, "strata") for k, name in enumerate(strata)})
        groups.append(ids.groupby(list(ids), sort=False).ngroup().to_numpy())
    suspects = [(strata[0], groups[0])] if strata else []
    if study.propensity is None or (study.propensity == "randomized" and not strata):
        for name in _acting_as_blocks(study, _independent_rows(study, whole), whole):
            if name not in strata:
                names.append(name)
                groups.append(_all_groups(study, name))
                suspects += [(name, groups[-1])] * (name != study.cluster)
    if not groups:
        return None
    faults = [_lack_of_overlap(study, *own) for own in suspects]
    fault = next(filter(None, faults), "") if study.propensity in (None, "randomized") else ""
    by_cluster = whole and study.cluster is not None
    return Blocks(names, np.array(groups, dtype=np.int32), by_cluster, fault)


def _independent_rows(study: Any, whole: bool) -> Any:
    """One row of each cluster if those were assigned ``whole``, or else a sample of the rows."""
    if whole:
        return np.flatnonzero(~pd.Series(study.clusters).duplicated())
    if len(study) <= _MAX_ROWS:
        return slice(None)
    return np.flatnonzero(np.random.default_rng(0).random(len(study)) < _MAX_ROWS / len(study))


def _acting_as_blocks(study: Any, units: Any, whole: bool) -> Iterator[Any]:
    candidates = list(_covariate_groups(study, units))
    if study.cluster is not None and not whole:
        candidates = [own for own in candidates if own.name != study.cluster]
        candidates.append(_Candidate(study.cluster, pd.factorize(study.clusters[units])[0]))
    if not candidates:
        return
    arm, y = study.arm[units], study.y[units]
    y = y - (group_sums(arm, y) / np.maximum(np.bincount(arm), 1))[arm]
    given = [1.0 * (arm == a) for a in ([1] if study.n_arms == 2 else range(study.n_arms))]
    given = [own for own in given if 0 < own.sum() < len(own)]
    strict = 1e-4 if study.propensity == "randomized" else 1e-3 / len(candidates)
    for one in candidates:
        outcome = Gaps.of(one.groups, y, one.ordered)
        # Comparing within large groups costs little. Where their outcomes differ it is done in any
        # case, since shares that differ too little to be noticed would still bias the effect.
        cheap = study.propensity is None and _costs_little(one.groups, arm)
        if cheap and outcome.p_value < strict / 10:
            yield one.name
            continue
        level = (0.02 if cheap and not one.ordered else strict) / len(given)
        shares = [Gaps.of(one.groups, own, one.ordered) for own in given]
        if any(min(own.p_value, own.p_value_with(outcome)) < level for own in shares):
            yield one.name


def _costs_little(groups: Ints, arm: Ints) -> bool:
    """Whether the groups are large, and nearly all rows are in one that has every arm."""
    counts = _counts_by_arm(arm, groups)
    lacking = counts[:, (counts == 0).any(axis=0)].sum()
    return bool(len(arm) >= _LARGE_GROUP * counts.shape[1] and lacking <= _FEW_LACKING * len(arm))


def _covariate_groups(study: Any, units: Any) -> Iterator[_Candidate]:
    """Categories with many levels, and whole numbers that may be codes."""
    for covariate in study.encoder.covariates:
        values = study.data[covariate.name]
        if isinstance(covariate, Category):
            if len(covariate.positions) >= _MANY_LABELS:
                yield _Candidate(covariate.name, _label_groups(study, values.iloc[units]))
        elif not (columns.read_numbers(values.iloc[:200], study.encoder.missing) % 1 > 0).any():
            numbers = columns.read_numbers(values.iloc[units], study.encoder.missing)
            groups, distinct = pd.factorize(numbers, sort=True, use_na_sentinel=False)
            if _MANY_CODES <= len(distinct) <= len(numbers) / 2:
                yield _Candidate(covariate.name, groups, ordered=True)


def _label_groups(study: Any, values: pd.Series) -> Ints:
    return pd.factorize(columns.read_labels(values, study.encoder.missing)[0])[0]


def _all_groups(study: Any, name: Any) -> Ints:
    return study.clusters if name == study.cluster else _label_groups(study, study.data[name])


def _counts_by_arm(arm: Ints, groups: Ints) -> Floats:
    """Rows, with axes (arm, group)."""
    return np.array([group_sums(groups, arm == a) for a in range(arm.max() + 1)])


def _within_share(study: Any, groups: Ints) -> float:
    """The share of the variance in who got which arm that lies within the groups."""
    counts = _counts_by_arm(study.arm, groups)
    within = len(study) - ((counts**2).sum(axis=0) / counts.sum(axis=0)).sum()
    return float(within / (len(study) - (counts.sum(axis=1) ** 2).sum() / len(study)))


def _lack_of_overlap(study: Any, name: Any, groups: Ints) -> str:
    counts = _counts_by_arm(study.arm, groups)
    sizes = counts.sum(axis=0)
    expected = np.outer(counts.sum(axis=1), sizes) / len(study)
    barred = sizes[((counts == 0) & (expected >= _LARGE_GROUP)).any(axis=0)].sum()
    mixed = _within_share(study, groups) >= _LEAST_WITHIN
    if mixed and barred <= _MOST_WITHOUT_OVERLAP * len(study):
        return ""
    return (
        f"There is no overlap within the groups of {name!r}: {(counts == 0).any(axis=0).sum():,} "
        f"of its {len(sizes):,} groups lack an arm, so the effect cannot be told from the groups' "
        f"own levels. If whole groups were assigned, name it as {argument('cluster', name)}. "
        "Otherwise keep only the groups that could have had every arm, or leave the column out if "
        "it was recorded after treatment."
    )
