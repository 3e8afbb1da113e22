"""Rows that are copies of each other, as a join or resampling makes them.

Different people can have the same covariates by chance, but then their arms and outcomes differ
as much as anyone's. Copies agree on those too.
"""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from causaldecide.core.arrays import Ints, group_sums
from causaldecide.core.errors import InputError, warn
from causaldecide.core.spelling import argument
from causaldecide.data.covariates import ID_NAME
from causaldecide.data.encoding import Hashes, mix

_SAMPLE = 100_000
_LEAST_SHARE = 0.01
_SURPRISE = 1e-9


def find_copies(study: Any) -> Ints | None:
    """Number the distinct rows, if some are copies. They then count as that many clusters."""
    rows = _sample(study)
    hashes = study.row_hashes if rows is None else study.encoder.hash_rows(study.data[rows])
    rows = slice(None) if rows is None else rows
    if not _copied(hashes, _results(study, rows)):
        _refuse_repeated_ids(study, rows, hashes)
        return None
    groups, distinct = pd.factorize(mix(study.row_hashes, _results(study, slice(None))))
    warn(
        f"The {len(study):,} rows hold only {len(distinct):,} different ones: the others repeat "
        "their covariates, arm and outcome, as after a join or resampling. Each set of copies "
        "counts as one row's evidence. If they are different people, give one row for them all "
        f"and their number in {argument('counts')}."
    )
    return groups


def _sample(study: Any) -> Any:
    """Of a large study, the rows with some values of one covariate, so copies stay together."""
    if len(study) < 2 * _SAMPLE:
        return None
    if not study.covariates:
        return np.arange(len(study)) < _SAMPLE
    name = study.data.head(2000)[study.covariates].nunique().idxmax()
    hashes = pd.util.hash_pandas_object(study.data[name], index=False).to_numpy()
    return hashes <= np.partition(hashes, _SAMPLE)[_SAMPLE]


def _results(study: Any, rows: Any) -> Hashes:
    return mix(pd.util.hash_array(study.y[rows] + 0.0), study.arm[rows].astype(np.uint64))


def _copied(hashes: Hashes, results: Hashes) -> bool:
    """Whether rows with the same hash nearly always have the same result, far beyond chance."""
    groups = pd.factorize(hashes)[0]
    sizes = np.bincount(groups)
    if len(sizes) > (1 - _LEAST_SHARE) * len(groups):
        return False
    kinds = pd.factorize(results)[0]
    some = np.empty(len(sizes), dtype=kinds.dtype)
    some[groups] = kinds
    alike = (group_sums(groups, some[groups] != kinds) == 0)[sizes > 1]
    shares = np.sort(np.bincount(kinds))[-100:] / len(kinds)
    size, often = np.unique(sizes[sizes > 1], return_counts=True)
    chance = float(np.average((shares ** size[:, None]).sum(axis=1), weights=often))
    surprise = bdtrc(alike.sum() - 1, len(alike), min(chance, 1.0))
    return bool(surprise < _SURPRISE and alike.mean() > (3 + chance) / 4)


def _refuse_repeated_ids(study: Any, rows: Any, hashes: Hashes) -> None:
    """Where covariates take few values, only an id can tell copies from look-alikes."""
    if len(pd.unique(hashes)) > (1 - _LEAST_SHARE) * len(hashes):
        return
    for name, values in study.data.items():
        if name in (*study.covariates, study.treatment, study.outcome):
            continue
        if ID_NAME.search(str(name)):
            ids = pd.factorize(values[rows].astype(str), use_na_sentinel=False)[0]
            if _copied(mix(hashes, ids.astype(np.uint64)), _results(study, rows)):
                raise InputError(
                    f"Rows with the same {name!r} repeat each other's covariates, arm and outcome, "
                    "as after a join or resampling, which would make the intervals too narrow. "
                    f"Keep one row for each, or pass {argument('cluster', name)}.",
                    column=name,
                )
