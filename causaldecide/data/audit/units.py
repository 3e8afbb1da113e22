"""Are rows independent, or do they repeat one unit?

Rows can share a value by chance, but then their arms differ as often as anyone's. Rows of one
customer, or of a store that was assigned whole, agree. So any column, the index, or the covariates
together can be a *key* that names units.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from causaldecide.core.arrays import Ints, group_sums
from causaldecide.core.errors import warn
from causaldecide.core.spelling import argument
from causaldecide.core.types import ColumnName
from causaldecide.data.audit.baseline import counts_by_arm, sample_rows
from causaldecide.data.columns import read_dates
from causaldecide.data.finding import Finding
from causaldecide.data.observations import Observations

# Fewer repeated rows than this narrow an interval by under 1%.
_LEAST_REPEATED = 0.01
# The fewest clusters that can be analysed. Fewer groups with one arm each just describe the arm.
_FEWEST_UNITS = 6
# Every column of every study is tested, so chance must be out of the question.
_LEVEL = 1e-9
# How far from chance to certainty agreement must reach. Look-alikes that a strong covariate makes
# agree stay well short of it.
_AGREEMENT = 0.75
# Where groups were assigned whole, only slips of recording put a row in a mixed one.
_ROWS_IN_UNMIXED_GROUPS = 0.9
# A larger set of rows with one outcome is a result, such as all who bought nothing, and no copies.
_LARGEST_COPY = 0.05


@dataclass(frozen=True)
class _Key:
    """``read`` numbers the groups of any rows of the study. A blank is a group of its own."""

    column: ColumnName
    described: str
    read: Callable[[Observations], Ints]
    covariate: bool = False


def find_units(study: Observations) -> Ints | None:
    """Number the units, if rows repeat them. They then serve as clusters."""
    units = _units(study)
    for key, shared in units:
        if shared == "results" or not key.covariate:
            return _corrected(study, key, shared)
    for key, _ in units[:1]:
        message = (
            f"Treatment never varies within the groups of the covariate {key.described}, so there "
            "is no overlap: its effect cannot be told from the groups' own levels."
        )
        remedy = (
            f"If whole groups were assigned, pass {argument('cluster', key.column)}. If the column "
            "was recorded after treatment, leave it out."
        )
        study.record(Finding("units", key.column, message, remedy))
    return None


def question_clusters(study: Observations, clusters: Ints) -> None:
    """A cluster that the user named must keep copies together."""
    for key, shared in _units(study):
        copies = _crossed(key.read(study), _results(study))
        if shared == "results" and _crossed(copies, clusters).max() > 1.1 * copies.max():
            message = (
                f"Rows with the same {key.described} repeat each other's arm and outcome, as after "
                f"a join, but lie in different clusters of {study.cluster!r}."
            )
            remedy = f"Keep one row for each, or name their unit in {argument('cluster')}."
            study.record(Finding("units", key.column, message, remedy))
            return


def _units(study: Observations) -> list[tuple[_Key, str]]:
    """The keys with what their rows share, coarsest first: it keeps finer units whole."""
    if study.counts is not None:
        return []
    sample = study.subset(sample_rows(study))
    candidates = sorted(
        ((key.read(sample), key) for key in _keys(sample)), key=lambda pair: pair[0].max()
    )
    return [(key, shared) for groups, key in candidates if (shared := _shared(sample, groups, key))]


def _corrected(study: Observations, key: _Key, shared: str) -> Ints | None:
    groups = key.read(study)
    # Look-alikes that happen to share the key of a unit are kept apart from it.
    units = _crossed(groups, _results(study) if shared == "results" else study.arm)
    count = int(units.max()) + 1
    if shared == "results":
        message = (
            f"The {len(study):,} rows hold only {count:,} different units: rows with the same "
            f"{key.described} repeat each other's arm and outcome, as after a join or resampling. "
            "Each unit stays in one fold, and counts as one row's evidence."
        )
        remedy = (
            "It keeps the weight of all its rows, so keep one row for each if they are a mistake. "
            f"If they are different people, give their number in {argument('counts')}."
        )
    else:
        message = (
            f"Treatment never varies within the {count:,} groups of {key.described}, so it was "
            "assigned by group. The groups are taken as clusters."
        )
        remedy = f"Name the groups that were assigned in {argument('cluster')}."
    finding = study.record(Finding("units", key.column, message, remedy, "corrected"))
    if finding.status == "accepted":
        return None
    warn(finding.text)
    return units


def _keys(sample: Observations) -> Iterator[_Key]:
    def of_column(name: ColumnName, rows: Observations) -> Ints:
        return _numbered(rows.data[name])

    def of_index(level: int, rows: Observations) -> Ints:
        return _numbered(rows.index.get_level_values(level))

    def of_columns(names: list[ColumnName], rows: Observations) -> Ints:
        hashes = pd.util.hash_pandas_object(rows.data[names], index=False)
        return _numbered(hashes)

    for level, name in enumerate(sample.index.names):
        yield _Key(name, "index" if name is None else repr(name), partial(of_index, level))
    # Of keys that make the same groups, an id says more to the reader than a measurement.
    for name in sorted(sample.unused_columns(), key=lambda n: sample.data[n].dtype.kind == "f"):
        yield _Key(name, repr(name), partial(of_column, name))
    yield _Key(None, "covariates", lambda rows: _numbered(rows.row_hashes), True)
    # After a join, the covariates of the unit repeat, and those of its orders do not.
    repeating = [name for name in sample.covariates if _repeats(of_column(name, sample))]
    if 1 < len(repeating) < len(sample.covariates):
        yield _Key(None, "covariates", partial(of_columns, repeating), True)
    for name in [*repeating, *sample.adjust_for]:
        yield _Key(name, repr(name), partial(of_column, name), True)


def _numbered(values: pd.Series | pd.Index | np.ndarray) -> Ints:
    try:
        groups = pd.factorize(values)[0]
    except TypeError, NotImplementedError:  # Lists and other containers are no keys.
        return np.arange(len(values))
    blank = groups < 0
    groups[blank] = groups.max() + 1 + np.arange(blank.sum())
    return groups


def _crossed(groups: Ints, others: Ints) -> Ints:
    return pd.factorize(groups.astype(np.int64) * (int(others.max()) + 1) + others)[0]


def _results(study: Observations) -> Ints:
    return study.remember("results", lambda: _crossed(pd.factorize(study.y + 0.0)[0], study.arm))


def _repeats(groups: Ints) -> bool:
    # In a sample of a large study most rows have lost their twins, but a few hundred keep them.
    return bool(len(groups) - groups.max() - 1 >= min(_LEAST_REPEATED * len(groups), 100))


def _shared(sample: Observations, groups: Ints, key: _Key) -> str | None:
    """What rows with the same key have in common: ``"results"`` (arm and outcome) or ``"arm"``."""
    sizes, results = np.bincount(groups), _results(sample)
    if not _repeats(groups) or (sizes > 1).sum() < _FEWEST_UNITS:
        return None
    if not _agree(groups, sample.arm):
        return None
    if _agree(groups, results):
        # A column such as net profit is worked out from the arm and the outcome, and so repeats
        # them. In true copies of an amount, rows with the same outcome have the same arm too.
        derived = _crossed(results, groups).max() == results.max()
        derived = derived and not _agree(pd.factorize(sample.y)[0], sample.arm)
        return None if derived or sizes.max() > _LARGEST_COPY * len(sample) + 10 else "results"
    if key.column is None and key.covariate:
        return None
    counts = counts_by_arm(sample.arm, groups, sample.n_arms)
    unmixed = counts * (counts == sizes)
    nearly_all = unmixed.sum(axis=1) >= _ROWS_IN_UNMIXED_GROUPS * counts.sum(axis=1)
    if not (nearly_all & ((unmixed > 1).sum(axis=1) > 1)).all():
        return None
    return None if _is_delayed_date(sample, key.column) else "arm"


def _is_delayed_date(sample: Observations, name: ColumnName) -> bool:
    """Days that were assigned at random take turns. Those that treatment delays all come later."""
    days = read_dates(sample.data[name], sample.encoder.missing) if name in sample.data else None
    if days is None:
        return False
    control, treated = days[sample.arm == 0], days[sample.arm > 0]
    return bool(np.nanmax(control) < np.nanmin(treated) or np.nanmax(treated) < np.nanmin(control))


def _agree(groups: Ints, labels: Ints) -> bool:
    """Whether groups of several rows hold a single label nearly always, and far beyond chance."""
    sizes = np.bincount(groups)
    some_label = np.empty(len(sizes), dtype=labels.dtype)
    some_label[groups] = labels
    alike = (group_sums(groups, some_label[groups] != labels) == 0)[sizes > 1]
    if len(alike) == 0 or alike.mean() < _AGREEMENT:
        return False
    commonest = np.sort(np.bincount(labels))[-100:] / len(labels)
    size, frequency = np.unique(sizes[sizes > 1], return_counts=True)
    chance = min(np.average((commonest ** size[:, None]).sum(axis=1), weights=frequency), 1.0)
    p_value = bdtrc(alike.sum() - 1, len(alike), chance)
    return bool(p_value < _LEVEL and alike.mean() > chance + _AGREEMENT * (1 - chance))
