"""The anchor and the forests."""

import numpy as np

from causaldecide.storage.records import LINK, Kind, learner_kind
from causaldecide.storage.soundness import are_sound_bins, are_sound_splits, is_sound_regression

KINDS = [
    Kind(
        "anchor-bins", "learners.anchor.bins.Bins",
        "first:int(covariate) width:int(covariate)<Feature+1 upper:real(bin)",
        "share:float(bin) start:int(covariate+1)<bin+1",
        are_sound_bins,
    ),
    Kind(
        "anchor-link", "learners.anchor.link.Link",
        f"name:{LINK} centre:float slope:float highest:real lowest:real",
    ),
    Kind(
        "anchor-model", "learners.anchor.model.AnchorModel",
        "bins:anchor-bins",
        lambda r, _: {"Covariate": len(r.bins.first), "Counts": np.diff(r.bins.start.astype(int))},
        "mean:anchor-regression",
        lambda r, _: {"Draw": len(r.mean.forms)},
        "size:none|anchor-regression smearing:none|float(Arm,Draw)",
        "refunds:none|anchor-regression refund_size:float arm_errors:none|float(Arm,Draw)",
        lambda r, _: (r.size is None) == (r.smearing is None),
    ),
    Kind(
        "anchor-regression", "learners.anchor.regression.Regression",
        "link:anchor-link forms:int(Draw)<3 loadings:float(pattern,Arm) values:float(value)",
        "covariate:int(factor)<Covariate start:int(factor+1)<value+1",
        "terms:int(term,4) sizes=coefficients:float(term)",
        is_sound_regression,
    ),
    Kind(
        "anchored-forests", "learners.forest.anchored.AnchoredForests",
        "anchor:anchor-model corrections:{}forest-correction",
    ),
    Kind(
        "plain-forests", "learners.forest.plain.PlainForests",
        "effect:grf-trees level:grf-trees shares:float(Arm) binary:bool",
    ),
    Kind(
        "grf-trees", "learners.forest.trees.Trees",
        "moments:real(Leaf,size,size+1) splits:grf-splits group:int",
        lambda r, n: 0 < n["size"] <= n["Arm"] and 0 < r.group <= len(r.splits.roots),
    ),
    Kind(
        "grf-splits", "learners.forest.trees.Splits",
        "threshold:real(node) missing_left:bool(node) column:int(node)<Feature left:int(node)<node",
        "leaf:int(node)<Leaf roots:int(tree)<node depths:int(tree)<node",
        are_sound_splits,
    ),
    Kind(
        "forest-features", "learners.forest.tasks.Features",
        "columns:int(column)<Feature readings:float(reading,Arm)",
    ),
    Kind(
        "forest-correction", "learners.forest.corrections.Correction",
        "features:forest-features values:float(Leaf,Arm) mixing:float(Arm,Arm) weight:float",
        lambda r, _: {"Feature": len(r.features.columns) + len(r.features.readings)},
        "splits:grf-splits moments:float(Arm,Arm)",
    ),
    learner_kind(
        "anchor", "learners.anchor.learner.Anchor", "effort propensity_model model_:anchor-model"
    ),
    learner_kind(
        "causal-forest", "learners.forest.causal_forest.CausalForest",
        "outcome_model propensity_model preset effort num_trees min_node_size sample_fraction mtry",
        "honesty honesty_fraction honesty_prune_leaves alpha imbalance_penalty stabilize_splits",
        "ci_group_size equalize_cluster_weights tune_parameters seeds_",
        "model_:anchored-forests|plain-forests|shape-forests",
        left_out="study_",
        private="forests_ held_out_",
    ),
    learner_kind(
        "stack", "learners.forest.stack.Stack",
        "forest forest_:causal-forest constant_:float(Arm-1) shares_:float(Arm-1) weights_:{}float",
        "boosting_:[Arm-1][]boosted-trees",
    ),
]  # fmt: skip
