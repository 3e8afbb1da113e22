"""Which columns of a study act as blocks, whether or not the user said so."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtr

from causaldecide.core.arrays import Floats, Ints, group_sums
from causaldecide.core.spelling import argument
from causaldecide.data import columns
from causaldecide.data.blocks import Blocks
from causaldecide.data.covariates import Category

# With fewer levels than these, the default models adjust for every level by themselves.
_MANY_LABELS = 21
_MANY_CODES = 7
# If less of the treatment's variance than this lies within groups, they were assigned whole.
_LEAST_WITHIN = 0.1
_MOST_WITHOUT_OVERLAP = 0.25
_LARGE_GROUP = 10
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
    given = [arm == a for a in ([1] if study.n_arms == 2 else range(study.n_arms))]
    given = [own for own in given if 0 < own.sum() < len(own)]
    for one in candidates:
        # Comparing within large groups costs little, so less evidence is asked for.
        cheap = not one.ordered and len(arm) >= _LARGE_GROUP * (one.groups.max() + 1)
        level = 0.02 if cheap else 1e-3 / (len(candidates) if one.ordered else 1)
        if study.propensity == "randomized":
            level = min(level, 1e-4)
        if any(_p_value(one, own, y) < level / len(given) for own in given):
            yield one.name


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


def _p_value(candidate: _Candidate, given: Any, residual: Floats) -> float:
    """Of the hypothesis that the groups have nothing to do with who was ``given`` an arm.

    It is the smaller of two: that the groups' shares differ, and that they go with the groups'
    outcomes, which is what biases an effect. A number's values are only compared with their
    neighbours, and the largest gap is left out, since models can follow a trend or a step.
    """
    sizes, share = np.bincount(candidate.groups), given.mean()
    gaps = np.array([group_sums(candidate.groups, v) / sizes for v in (given - share, residual)])
    if candidate.ordered:
        first = np.arange(0, len(sizes) - 1, 2)
        gaps, sizes = (
            gaps[:, first] - gaps[:, first + 1],
            1 / (1 / sizes[first] + 1 / sizes[first + 1]),
        )
    variance = share * (1 - share)
    z, outcome = gaps[0] * np.sqrt(sizes / variance), gaps[1] * np.sqrt(sizes)
    if candidate.ordered:
        z, outcome, sizes = (np.delete(own, np.abs(z).argmax()) for own in (z, outcome, sizes))
    # A scaled chi-squared with the right variance, which small groups and rare arms change.
    scale = max(1 + np.mean((1 - 6 * variance) / variance / np.maximum(sizes, 1)) / 2, 0.5)
    differ = chdtrc(len(z) / scale, z @ z / scale)
    together = 2 * ndtr(-abs(z @ outcome) / (np.linalg.norm(outcome) * np.sqrt(scale) + 1e-300))
    return float(min(differ, together))


def _counts_by_arm(study: Any, groups: Ints) -> Floats:
    """Rows, with axes (arm, group)."""
    return np.array([group_sums(groups, study.arm == a) for a in range(study.n_arms)])


def _within_share(study: Any, groups: Ints) -> float:
    """The share of the variance in who got which arm that lies within the groups."""
    counts = _counts_by_arm(study, groups)
    within = len(study) - ((counts**2).sum(axis=0) / counts.sum(axis=0)).sum()
    return float(within / (len(study) - (counts.sum(axis=1) ** 2).sum() / len(study)))


def _lack_of_overlap(study: Any, name: Any, groups: Ints) -> str:
    counts = _counts_by_arm(study, groups)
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
