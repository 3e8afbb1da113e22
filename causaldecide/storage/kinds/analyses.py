"""Analyses and exported models, the figures that they keep, and the default forest of format 1."""

from causaldecide.storage.records import Kind, learner_kind

_COSTS = "none|cost-benefit|{}cost-benefit"

KINDS = [
    Kind(
        "model", "api.model.Model",
        "learner:record marginals:[column]number-marginal|label-marginal words:words",
        lambda r, n: {"Arm": len(r.learner.labels_), "Column": n["column"]},
        f"costs:{_COSTS} studied_costs:{_COSTS} evidence:none|evidence",
        "revenue:label effects:none|number-marginal",
        "action:'target'|'treat_all'|'treat_none' arm:label defaults:{}label|{}label",
        lambda r, _: (
            [marginal.name for marginal in r.marginals[: len(r.learner.encoder_.covariates)]]
            == r.learner.encoder_.names
        ),
        lambda r, _: r.evidence is None or r.studied_costs is not None,
    ),
    Kind(
        "settings", "api.settings.Settings",
        "budget capacity unit revenue folds random_state eligible row_name outcome_name currency",
        "priced",
    ),
    Kind("fold-models", "learners.held_out.FoldModels", "fold probed by_learner"),
    Kind("environment", "api.settings.Environment", "date learners versions"),
    Kind(
        "words", "core.words.Words",
        "row:str rows:str outcome:str currency:str want:none|'more'|'fewer'",
        "binary net control treatment",
    ),
    Kind("cost-benefit", "decision.costs.CostBenefit", "b11 b10 b01 b00 c11 c10 c01 c00 want"),
    Kind("effects", "evaluation.effects.Effects", "table control level words"),
    learner_kind(
        "shape-stack", "storage.format_1_forest.ShapeStack",
        "forest forest_:causal-forest weights_:{}float boosting_:[][]boosted-trees",
        "anchor_:shape-anchor constant_:float|float(Arm-1) shares_:float(Arm-1)",
    ),
    Kind(
        "shapes", "storage.format_1_forest.Shapes",
        "columns:int(term,3) values:float(term,256) coefficients:float(2,draw,term)",
    ),
    Kind(
        "shape-anchor", "storage.format_1_forest.ShapeAnchor",
        "logits:default-models columns:int(Column)<Filled quantiles:float(Column,bin)",
        "shapes:[2]shapes weights share spread",
    ),
    Kind(
        "shape-forests", "storage.format_1_forest.ShapeForests",
        "anchor:shape-anchor baseline:grf-trees kept:int(kept)<Feature rows typical:float(2)",
        lambda _, n: {"Feature": n["kept"]},
        "effect:grf-trees",
    ),
]  # fmt: skip
