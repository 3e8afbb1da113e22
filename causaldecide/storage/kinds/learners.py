"""The other learners, and the outcome and propensity models."""

from causaldecide.storage.records import Kind, learner_kind

KINDS = [
    Kind(
        "arm-regressions",
        "learners.linear.design.ArmRegressions",
        "design link coefficients covariance ceiling floor",
    ),
    Kind("design", "learners.linear.design.Design", "columns center scale names"),
    Kind("chance", "learners.meta.adjusted.Chance", "constant models"),
    Kind(
        "effect-model",
        "learners.meta.effect_model.EffectModel",
        "encoder basis logit reach=bound trees",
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
        "encoder basis additives trees",
        retired="independent_rows",
    ),
    Kind("user-models", "nuisance.models.UserModels", "fitted"),
    Kind("arm-chances", "nuisance.models.ArmChances", "pairs"),
    learner_kind(
        "bart",
        "learners.bayes.bart.BART",
        "num_trees num_draws num_burnin thin num_chains propensity_model chance_ share_ chains_",
    ),
    learner_kind(
        "bayesian-causal-forest",
        "learners.bayes.bayesian_causal_forest.BayesianCausalForest",
        "num_trees num_effect_trees num_draws num_burnin thin num_chains propensity_model chance_ "
        "share_ chains_",
    ),
    learner_kind(
        "s-learner",
        "learners.linear.s_learner.SLearner",
        "estimator interactions link treatment_ regressions_ model_",
        left_out="results_",
    ),
    learner_kind(
        "t-learner",
        "learners.linear.t_learner.TLearner",
        "estimator link regressions_ models_",
        left_out="results_",
    ),
    learner_kind(
        "dr-learner",
        "learners.meta.dr_learner.DRLearner",
        "estimator outcome_model propensity_model effect_ outcome_",
    ),
    learner_kind(
        "effect-projection",
        "learners.meta.effect_projection.EffectProjection",
        "estimator outcome_model propensity_model learner effect_ outcome_",
    ),
    learner_kind(
        "modified-covariate",
        "learners.meta.modified_covariate.ModifiedCovariate",
        "estimator outcome_model propensity_model augment effect_ outcome_",
    ),
    learner_kind(
        "r-learner",
        "learners.meta.r_learner.RLearner",
        "estimator outcome_model propensity_model effect_ outcome_",
    ),
    learner_kind(
        "residual-learner",
        "learners.meta.residual_learner.ResidualLearner",
        "estimator outcome_model propensity_model effect_ outcome_",
    ),
    learner_kind(
        "transformed-outcome",
        "learners.meta.transformed_outcome.TransformedOutcome",
        "estimator outcome_model propensity_model center effect_ outcome_",
    ),
    learner_kind(
        "x-learner",
        "learners.meta.x_learner.XLearner",
        "estimator outcome_model propensity_model outcome_ effect_",
    ),
    learner_kind(
        "dragon-net",
        "learners.neural.dragon_net.DragonNet",
        "propensity_head hidden penalty learning_rate max_epochs basis_ share_ offset_ scale_ "
        "blocks_",
    ),
    learner_kind(
        "residual-net",
        "learners.neural.residual_net.ResidualNet",
        "hidden penalty learning_rate max_epochs basis_ share_ offset_ scale_ blocks_",
    ),
    learner_kind(
        "causal-boosting",
        "learners.trees.causal_boosting.CausalBoosting",
        "num_trees learning_rate max_depth min_node_size outcome_model propensity_model "
        "num_trees_ effect_ outcome_",
    ),
    learner_kind(
        "causal-mars",
        "learners.trees.causal_mars.CausalMARS",
        "num_bags max_terms max_degree outcome_model propensity_model effect_ outcome_",
    ),
    learner_kind(
        "causal-tree",
        "learners.trees.causal_tree.CausalTree",
        "criterion honest max_leaves min_node_size outcome_model propensity_model rules_ "
        "leaf_figures_ effect_ outcome_",
    ),
]
