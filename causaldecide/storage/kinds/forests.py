"""The anchor and the forests."""

from causaldecide.storage.records import Kind, learner_kind

KINDS = [
    Kind("anchor-bins", "learners.anchor.bins.Bins", "first width start upper share"),
    Kind("anchor-link", "learners.anchor.link.Link", "name centre slope highest lowest"),
    Kind(
        "anchor-model",
        "learners.anchor.model.AnchorModel",
        "bins mean size smearing refunds refund_size arm_errors",
    ),
    Kind(
        "anchor-regression",
        "learners.anchor.regression.Regression",
        "link forms loadings values start covariate terms sizes=coefficients",
    ),
    Kind("anchored-forests", "learners.forest.anchored.AnchoredForests", "anchor corrections"),
    Kind("plain-forests", "learners.forest.plain.PlainForests", "effect level shares binary"),
    Kind("grf-trees", "learners.forest.trees.Trees", "splits moments group"),
    Kind(
        "grf-splits",
        "learners.forest.trees.Splits",
        "roots depths column threshold left missing_left leaf",
    ),
    Kind("forest-features", "learners.forest.tasks.Features", "columns readings"),
    Kind(
        "forest-correction",
        "learners.forest.corrections.Correction",
        "features splits values mixing weight moments",
    ),
    learner_kind("anchor", "learners.anchor.learner.Anchor", "effort propensity_model model_"),
    learner_kind(
        "causal-forest",
        "learners.forest.causal_forest.CausalForest",
        "outcome_model propensity_model preset effort num_trees min_node_size sample_fraction mtry "
        "honesty honesty_fraction honesty_prune_leaves alpha imbalance_penalty stabilize_splits "
        "ci_group_size equalize_cluster_weights tune_parameters seeds_ model_",
        left_out="study_",
        private="forests_ held_out_",
    ),
    learner_kind(
        "stack",
        "learners.forest.stack.Stack",
        "forest forest_ constant_ shares_ boosting_ weights_",
    ),
]
