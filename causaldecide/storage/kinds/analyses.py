"""Analyses and exported models, and the figures that they keep."""

from causaldecide.storage.records import Kind, learner_kind

KINDS = [
    Kind(
        "model",
        "api.model.Model",
        "learner costs marginals evidence action arm defaults words studied_costs revenue effects",
    ),
    Kind(
        "settings",
        "api.settings.Settings",
        "budget capacity unit revenue folds random_state eligible row_name outcome_name currency "
        "priced",
    ),
    Kind("environment", "api.settings.Environment", "date learners versions"),
    Kind(
        "words", "core.words.Words", "row rows outcome currency want binary net control treatment"
    ),
    Kind("cost-benefit", "decision.costs.CostBenefit", "b11 b10 b01 b00 c11 c10 c01 c00 want"),
    Kind("effects", "evaluation.effects.Effects", "table control level words"),
    Kind("numeric", "data.covariates.Numeric", "name median gaps low high"),
    Kind("category", "data.covariates.Category", "name levels positions unknown", private="rare"),
    Kind("encoder", "data.encoding.Encoder", "covariates missing pooled", older={"pooled": False}),
    learner_kind(
        "shape-stack",
        "storage.format_1_forest.ShapeStack",
        "forest forest_ constant_ shares_ boosting_ weights_ anchor_",
    ),
    Kind("shapes", "storage.format_1_forest.Shapes", "columns values coefficients"),
    Kind(
        "shape-anchor",
        "storage.format_1_forest.ShapeAnchor",
        "logits columns quantiles shapes weights share spread",
    ),
    Kind(
        "shape-forests",
        "storage.format_1_forest.ShapeForests",
        "anchor effect baseline kept rows typical",
    ),
]
