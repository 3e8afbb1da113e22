"""A study, its design and its diagnostics."""

from causaldecide.storage.records import Kind

KINDS = [
    Kind("finding", "data.finding.Finding", "kind column message remedy status"),
    Kind(
        "diagnostics",
        "evaluation.diagnostics.diagnose.Diagnostics",
        "findings balance assignment overlap propensity_by_arm p11_by_arm calibration "
        "heterogeneity",
    ),
    Kind("blocks", "data.blocks.Blocks", "names groups by_cluster", retired="fault"),
    Kind(
        "family",
        "data.family.Family",
        "name low high treated control link mostly_zero long_tailed two_part",
    ),
    Kind("training-record", "data.provenance.TrainingRecord", "fingerprint keys cells"),
    Kind(
        "study",
        "data.study.Study",
        "outcome treatment cluster treated control positive propensity weights strata "
        "categorical counts adjust_for adjusting accept findings offered blocks missing used=_used "
        "family covariates arms labels "
        "source_index=_source_index "
        "by_position=_by_position data y arm encoder clusters row_weights known_propensities",
        cache="_cache",
    ),
]
