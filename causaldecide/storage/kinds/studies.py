"""A study, its covariates, its design and its diagnostics."""

from causaldecide.data.covariates import MAX_LEVEL_COLUMNS
from causaldecide.storage.records import LINK, Kind

KINDS = [
    Kind(
        "numeric", "data.covariates.Numeric",
        "name:label median:float gaps:bool low:real high:real",
        lambda r, _: r.low <= r.high,
    ),
    Kind(
        "category", "data.covariates.Category",
        "name:label levels:[level]label positions:{}int<level unknown:int<level",
        lambda _, n: n["level"] <= MAX_LEVEL_COLUMNS + 1,
        private="rare",
    ),
    Kind(
        "encoder", "data.encoding.Encoder",
        "covariates:[]numeric|category missing pooled",
        lambda r, _: isinstance(r.missing, frozenset) and all(type(k) is str for k in r.missing),
        older={"pooled": False},
    ),
    Kind("finding", "data.finding.Finding", "kind column message remedy status"),
    Kind(
        "diagnostics", "evaluation.diagnostics.diagnose.Diagnostics",
        "findings balance assignment overlap propensity_by_arm p11_by_arm calibration",
        "heterogeneity",
    ),
    Kind("blocks", "data.blocks.Blocks", "names groups by_cluster", retired="fault"),
    Kind(
        "family", "data.family.Family",
        f"name:str low:real high:real treated:str control:str link:{LINK}",
        "mostly_zero long_tailed two_part often_zero",
    ),
    Kind("training-record", "data.provenance.TrainingRecord", "fingerprint keys cells"),
    Kind(
        "study", "data.study.Study",
        "outcome treatment cluster treated control positive propensity weights strata categorical",
        "counts adjust_for adjusting accept findings offered blocks missing used=_used family",
        "covariates arms labels source_index=_source_index by_position=_by_position",
        "data y arm encoder clusters row_weights known_propensities people",
        cache="_cache",
    ),
]  # fmt: skip
