"""Every class that a file may hold: its tag, where it lives, and its stored fields. See `Kind`.

Tags and stored names are the format. A new class, or a new field with a default, may be added. Any
other change to what is stored needs a new format number and a migration.
"""

from causaldecide.storage.records import Kind


def _learner(tag: str, place: str, stored: str, left_out: str = "", private: str = "") -> Kind:
    shared = "random_state n_jobs seed_ encoder_ family_ labels_ pairs_ control_"
    return Kind(tag, place, f"{shared} {stored}", left_out, f"training_ {private}")


KINDS = [
    # Analyses and models
    Kind(
        "model",
        "api.model.Model",
        "learner costs marginals evidence action arm defaults words studied_costs",
    ),
    Kind(
        "settings",
        "api.settings.Settings",
        "budget capacity unit revenue folds random_state eligible row_name outcome_name currency "
        "priced",
    ),
    Kind("environment", "api.settings.Environment", "date learners versions"),
    Kind("error-basis", "campaign.basis.ErrorBasis", "column kind start end centre terms group"),
    Kind("evidence", "campaign.evidence.Evidence", "basis arms degrees shared rare long_tailed"),
    Kind(
        "arm-evidence",
        "campaign.evidence.ArmEvidence",
        "edges centre calibration segments typical noise mean_variance events untested",
    ),
    Kind("error-fit", "campaign.ridge.ErrorFit", "coefficients covariance"),
    Kind(
        "number-marginal",
        "campaign.marginals.Numbers",
        "name blank values shares low high usual coarse magnitude",
    ),
    Kind("label-marginal", "campaign.marginals.Labels", "name blank values shares"),
    Kind("words", "core.words.Words", "row rows outcome currency want binary net"),
    Kind("cost-benefit", "decision.costs.CostBenefit", "b11 b10 b01 b00 c11 c10 c01 c00 want"),
    Kind(
        "diagnostics",
        "evaluation.diagnostics.diagnose.Diagnostics",
        "findings balance assignment overlap propensity_by_arm p11_by_arm calibration "
        "heterogeneity",
    ),
    Kind("effects", "evaluation.effects.Effects", "table control level words"),
    Kind(
        "verdict",
        "evaluation.verdict.Verdict",
        "action arm recommendation chance_best expected_loss loss_if_wrong action_share "
        "action_profit action_effect share profit untargeted advantage everyone constrained level "
        "best_arm arm_shares eligible_share words choices",
        left_out="contest",
    ),
    # Studies
    Kind("numeric", "data.covariates.Numeric", "name median gaps low high"),
    Kind("blocks", "data.blocks.Blocks", "names groups by_cluster fault"),
    Kind("category", "data.covariates.Category", "name levels positions"),
    Kind("encoder", "data.encoding.Encoder", "covariates missing"),
    Kind("family", "data.family.Family", "name low high treated control link"),
    Kind("training-record", "data.provenance.TrainingRecord", "fingerprint keys cells"),
    Kind(
        "study",
        "data.study.Study",
        "outcome treatment cluster treated control positive propensity weights strata "
        "categorical counts blocks missing used=_used family covariates arms labels "
        "source_index=_source_index "
        "by_position=_by_position data y arm encoder clusters row_weights known_propensities",
        cache="_cache",
    ),
    # Fitted models
    Kind("anchor-bins", "learners.anchor.bins.Bins", "first width start upper share"),
    Kind("anchor-link", "learners.anchor.link.Link", "name centre slope highest"),
    Kind("anchor-model", "learners.anchor.model.AnchorModel", "bins mean size smearing"),
    Kind(
        "anchor-regression",
        "learners.anchor.regression.Regression",
        "link forms loadings values start covariate terms sizes",
    ),
    Kind("anchored-forests", "learners.forest.anchored.AnchoredForests", "anchor corrections"),
    Kind("plain-forests", "learners.forest.plain.PlainForests", "effect level shares binary"),
    Kind("grf-trees", "learners.forest.trees.Trees", "splits moments group"),
    Kind(
        "grf-splits",
        "learners.forest.trees.Splits",
        "roots depths column threshold left missing_left leaf",
    ),
    Kind(
        "arm-regressions",
        "learners.linear.design.ArmRegressions",
        "design link coefficients covariance ceiling",
    ),
    Kind("design", "learners.linear.design.Design", "columns center scale names"),
    Kind("chance", "learners.meta.adjusted.Chance", "constant models"),
    Kind(
        "effect-model", "learners.meta.effect_model.EffectModel", "encoder basis logit reach trees"
    ),
    Kind(
        "linear-effect",
        "learners.meta.effect_projection.LinearEffect",
        "encoder columns intercept slopes",
    ),
    Kind("crossed-effects", "learners.meta.x_learner.CrossedEffects", "treated control chance"),
    Kind(
        "splines", "learners.trees.causal_mars.Splines", "encoder basis hinges factors coefficients"
    ),
    Kind("tree-effect", "learners.trees.splits.TreeEffect", "encoder trees"),
    Kind("additive", "nuisance.additive.Additive", "steps pairs coefficients link"),
    Kind("amount-models", "nuisance.amounts.AmountModels", "chance size center scale low high"),
    Kind(
        "basis", "nuisance.basis.Basis", "columns low high center scale bent knots quantiles lines"
    ),
    Kind(
        "boosted-trees",
        "nuisance.boosting.BoostedTrees",
        "base roots feature threshold left right value",
    ),
    Kind(
        "fitted-estimator",
        "nuisance.estimators.FittedEstimator",
        "estimator encoder constant intercept slope",
    ),
    Kind(
        "default-models",
        "nuisance.models.DefaultModels",
        "encoder basis additives trees independent_rows",
    ),
    Kind("user-models", "nuisance.models.UserModels", "fitted"),
    Kind("forest-features", "learners.forest.tasks.Features", "columns readings"),
    Kind(
        "forest-correction",
        "learners.forest.corrections.Correction",
        "features splits values mixing weight moments",
    ),
    Kind("arm-chances", "nuisance.models.ArmChances", "pairs"),
    # Learners
    _learner("anchor", "learners.anchor.learner.Anchor", "effort propensity_model model_"),
    _learner(
        "bart",
        "learners.bayes.bart.BART",
        "num_trees num_draws num_burnin thin num_chains propensity_model chance_ share_ chains_",
    ),
    _learner(
        "bayesian-causal-forest",
        "learners.bayes.bayesian_causal_forest.BayesianCausalForest",
        "num_trees num_effect_trees num_draws num_burnin thin num_chains propensity_model chance_ "
        "share_ chains_",
    ),
    _learner(
        "causal-forest",
        "learners.forest.causal_forest.CausalForest",
        "outcome_model propensity_model preset effort num_trees min_node_size sample_fraction mtry "
        "honesty honesty_fraction honesty_prune_leaves alpha imbalance_penalty stabilize_splits "
        "ci_group_size equalize_cluster_weights tune_parameters seeds_ model_",
        left_out="study_",
        private="forests_ held_out_",
    ),
    _learner(
        "stack",
        "learners.forest.stack.Stack",
        "forest forest_ constant_ shares_ boosting_ weights_",
    ),
    _learner(
        "s-learner",
        "learners.linear.s_learner.SLearner",
        "estimator interactions link treatment_ regressions_ model_",
        left_out="results_",
    ),
    _learner(
        "t-learner",
        "learners.linear.t_learner.TLearner",
        "estimator link regressions_ models_",
        left_out="results_",
    ),
    _learner(
        "dr-learner",
        "learners.meta.dr_learner.DRLearner",
        "estimator outcome_model propensity_model effect_ outcome_",
    ),
    _learner(
        "effect-projection",
        "learners.meta.effect_projection.EffectProjection",
        "estimator outcome_model propensity_model learner effect_ outcome_",
    ),
    _learner(
        "modified-covariate",
        "learners.meta.modified_covariate.ModifiedCovariate",
        "estimator outcome_model propensity_model augment effect_ outcome_",
    ),
    _learner(
        "r-learner",
        "learners.meta.r_learner.RLearner",
        "estimator outcome_model propensity_model effect_ outcome_",
    ),
    _learner(
        "residual-learner",
        "learners.meta.residual_learner.ResidualLearner",
        "estimator outcome_model propensity_model effect_ outcome_",
    ),
    _learner(
        "transformed-outcome",
        "learners.meta.transformed_outcome.TransformedOutcome",
        "estimator outcome_model propensity_model center effect_ outcome_",
    ),
    _learner(
        "x-learner",
        "learners.meta.x_learner.XLearner",
        "estimator outcome_model propensity_model outcome_ effect_",
    ),
    _learner(
        "dragon-net",
        "learners.neural.dragon_net.DragonNet",
        "propensity_head hidden penalty learning_rate max_epochs basis_ share_ offset_ scale_ "
        "blocks_",
    ),
    _learner(
        "residual-net",
        "learners.neural.residual_net.ResidualNet",
        "hidden penalty learning_rate max_epochs basis_ share_ offset_ scale_ blocks_",
    ),
    _learner(
        "causal-boosting",
        "learners.trees.causal_boosting.CausalBoosting",
        "num_trees learning_rate max_depth min_node_size outcome_model propensity_model "
        "num_trees_ effect_ outcome_",
    ),
    _learner(
        "causal-mars",
        "learners.trees.causal_mars.CausalMARS",
        "num_bags max_terms max_degree outcome_model propensity_model effect_ outcome_",
    ),
    _learner(
        "causal-tree",
        "learners.trees.causal_tree.CausalTree",
        "criterion honest max_leaves min_node_size outcome_model propensity_model rules_ "
        "leaf_figures_ effect_ outcome_",
    ),
    _learner(
        "shape-stack",
        "storage.format_1_forest.ShapeStack",
        "forest forest_ constant_ shares_ boosting_ weights_ anchor_",
    ),
    # The default forest of format 1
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
