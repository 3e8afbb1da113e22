"""What the drift check keeps of each column."""

from causaldecide.storage.records import Kind

KINDS = [
    Kind(
        "number-marginal",
        "campaign.marginals.Numbers",
        "name blank values shares low high usual coarse magnitude rows whole",
    ),
    Kind("label-marginal", "campaign.marginals.Labels", "name blank values shares rows rare"),
]
