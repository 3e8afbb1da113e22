"""The audit's questions, in the order in which each needs the answers to those before it."""

from causaldecide.core.types import ColumnName
from causaldecide.data.assignment import read_propensities
from causaldecide.data.audit import blocks, outliers, overlap, timing, units, unused
from causaldecide.data.audit.baseline import Baseline
from causaldecide.data.observations import Observations
from causaldecide.data.roles import read_clusters


def audit(study: Observations) -> None:
    """Set the study's clusters, blocks and known chances, and record its findings."""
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


def _with_blocks(study: Observations, also: list[ColumnName]) -> Baseline:
    for stale in ("block_shares", "baseline"):
        study._cache.pop(stale, None)
    study.blocks, study.offered = blocks.find_blocks(study, also)
    study.known_propensities = read_propensities(study)
    return Baseline.of(study)
