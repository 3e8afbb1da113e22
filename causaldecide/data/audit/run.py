"""The audit's questions, in the order in which each needs the answers to those before it."""

from dataclasses import replace

import numpy as np
import pandas as pd

from causaldecide.core.types import ColumnName
from causaldecide.data.assignment import read_propensities
from causaldecide.data.audit import blocks, outliers, overlap, timing, units, unused
from causaldecide.data.audit.baseline import AUDITED_PEOPLE, Baseline
from causaldecide.data.names import as_list
from causaldecide.data.observations import Observations
from causaldecide.data.roles import read_clusters


def audit(study: Observations) -> None:
    """Set the study's clusters, blocks and known chances, and record its findings."""
    if study.people is not None:
        return _audit_bundles(study)
    study.findings, study.clusters, study.blocks = [], None, None
    study.known_propensities = study.offered = None
    if study.cluster is None:
        study.clusters = units.find_units(study)
    else:
        study.clusters = read_clusters(study)
        units.question_clusters(study, study.clusters)
    baseline = _with_blocks(study, [])
    if periods := unused.columns_that_limit_arms(study, baseline):
        baseline = _with_blocks(study, periods)
    unused.question_unused_columns(study, baseline)
    overlap.question_overlap(study, baseline)
    timing.question_covariates(study, baseline)
    outliers.note_outlier(study)


def _audit_bundles(study: Observations) -> None:
    """The questions are asked of some of the people, and their blocks go to all who are alike."""
    study.blocks = study.known_propensities = study.offered = None
    if study.cluster is not None:
        study.clusters = read_clusters(study)
    audit(sample := study.one_row_each(AUDITED_PEOPLE))
    study.findings = sample.findings
    if (found := sample.blocks) is not None:
        rows, strata, groups = study.people_rows(AUDITED_PEOPLE), as_list(study.strata), []
        offered = np.ones((study.n_arms - 1, len(study)), dtype=bool)
        keys = [strata] * bool(strata) + [[name] for name in found.names if name not in strata]
        for names, of_sample in zip(keys, found.groups, strict=True):
            alike = study.data.groupby(names, sort=False, dropna=False).ngroup().to_numpy()
            # Values that the sample lacks make groups of their own.
            group = len(sample) + np.arange(alike.max() + 1)
            group[alike[rows]] = of_sample
            groups.append(pd.factorize(group[alike])[0])
        study.blocks = replace(found, groups=np.array(groups, dtype=np.int32))
        if sample.offered is not None:
            alike = study.data.groupby(found.names, sort=False, dropna=False).ngroup().to_numpy()
            offered[:, alike[rows]] = sample.offered
            study.offered = offered[:, alike]
    study.known_propensities = read_propensities(study)


def _with_blocks(study: Observations, also: list[ColumnName]) -> Baseline:
    study.forget("block_shares", "baseline")
    study.blocks, study.offered = blocks.find_blocks(study, also)
    study.known_propensities = read_propensities(study)
    return Baseline.of(study)
