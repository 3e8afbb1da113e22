"""The other learners, and the outcome and propensity models."""

from functools import partial

import numpy as np

from causaldecide.storage.records import LINK, OUTCOME_MODELS, Kind, Step, learner_kind
from causaldecide.storage.soundness import are_sound_chains, are_trees

_ENCODER: tuple[Step, Step] = (
    "encoder:encoder",
    lambda r, _: {"Filled": len(r.encoder.filled_features)},
)
_BASIS: tuple[Step, Step] = ("basis:basis", lambda r, _: {"Term": r.basis.width})
_ADJUSTED = f"outcome_model propensity_model outcome_:{OUTCOME_MODELS}"
_META = f"{_ADJUSTED} estimator effect_:effect-model"
_BAYES = (
    "num_trees num_draws num_burnin thin num_chains propensity_model chance_:chance share_:float "
    "chains_:[]str"
)
_NETWORK = (
    "hidden penalty learning_rate max_epochs basis_:basis share_ offset_:float scale_:float "
    "blocks_:{}[]float(net,?,?)"
)

KINDS = [
    Kind(
        "arm-regressions", "learners.linear.design.ArmRegressions",
        f"design:design link:{LINK} ceiling:real floor:float",
        lambda r, n: {"term": len(r.design.names), "all": len(r.design.names) * n["Arm"]},
        "coefficients:float(Arm,term) covariance:real(all,all)",
    ),
    Kind(
        "design", "learners.linear.design.Design",
        "columns:int(line)<Filled center:float(line) scale:float(line) names:[line+1]str",
    ),
    Kind(
        "chance", "learners.meta.adjusted.Chance",
        "constant:real models:none|default-models|arm-chances",
    ),
    Kind(
        "effect-model", "learners.meta.effect_model.EffectModel",
        *_ENCODER, *_BASIS, "logit:additive reach=bound:float trees:none|boosted-trees",
    ),
    Kind(
        "linear-effect", "learners.meta.effect_projection.LinearEffect",
        *_ENCODER, "columns:int(line)<Filled intercept:float slopes:float(line)",
    ),
    Kind(
        "crossed-effects", "learners.meta.x_learner.CrossedEffects",
        "treated:effect-model control:effect-model chance:chance",
    ),
    Kind(
        "splines", "learners.trees.causal_mars.Splines",
        *_ENCODER, *_BASIS,
        "hinges:float(hinge,3) factors:int(term,degree)<hinge coefficients:float(term)",
        lambda r, n: np.isin(r.hinges[:, 0], range(n["Term"])).all(),
    ),
    Kind("tree-effect", "learners.trees.splits.TreeEffect", *_ENCODER, "trees:boosted-trees"),
    Kind(
        "additive", "nuisance.additive.Additive",
        f"steps:float(step,3) pairs:int(pair,2)<Term+step link:{LINK}",
        "coefficients:float(Term+step+pair,arm)",
        lambda r, n: np.isin(r.steps[:, 0], range(n["Term"])).all() and n["arm"] <= n["Arm"],
    ),
    Kind(
        "amount-models", "nuisance.amounts.AmountModels",
        "chance:none|default-models size:default-models",
        "center:float scale:float low:real high:real",
    ),
    Kind(
        "basis", "nuisance.basis.Basis",
        "columns:int(line)<Filled low:float(line) high:float(line) center:float(line)",
        "scale:float(line) bent:int(bent)<line lines:real(bent,4,2)",
        "knots:[bent]float(?) quantiles:[bent]float(?)",
        lambda r, _: [len(knots) for knots in r.knots] == [len(levels) for levels in r.quantiles],
    ),
    Kind(
        "boosted-trees", "nuisance.boosting.BoostedTrees",
        "base:float threshold:real(node) value:float(node) feature:int(node)<Filled",
        "roots:int(tree)<node left:int(node)<node right:int(node)<node",
        lambda r, _: are_trees(r.roots, r.left, r.right),
    ),
    Kind(
        "fitted-estimator", "nuisance.estimators.FittedEstimator",
        "estimator encoder constant intercept slope",
    ),
    Kind(
        "default-models", "nuisance.models.DefaultModels",
        *_ENCODER, *_BASIS, "additives:[]additive",
        # The trees also see the additive model's mean, and the arm.
        lambda _, n: {"Filled": n["Filled"] + n["Arm"] + 1},
        "trees:[]boosted-trees",
        retired="independent_rows",
    ),
    Kind("user-models", "nuisance.models.UserModels", "fitted"),
    Kind("arm-chances", "nuisance.models.ArmChances", "pairs:[]default-models"),
    learner_kind(
        "bart", "learners.bayes.bart.BART", _BAYES,
        # Its one forest also sees the propensity and the arm.
        partial(are_sound_chains, forests=1, added=2),
    ),
    learner_kind(
        "bayesian-causal-forest", "learners.bayes.bayesian_causal_forest.BayesianCausalForest",
        _BAYES, "num_effect_trees",
        # The first of its forests also sees the propensity.
        partial(are_sound_chains, forests=2, added=1),
    ),
    learner_kind(
        "s-learner", "learners.linear.s_learner.SLearner",
        "estimator interactions link treatment_ regressions_:arm-regressions model_",
        left_out="results_",
    ),
    learner_kind(
        "t-learner", "learners.linear.t_learner.TLearner",
        "estimator link regressions_:arm-regressions models_",
        left_out="results_",
    ),
    learner_kind("dr-learner", "learners.meta.dr_learner.DRLearner", _META),
    learner_kind("r-learner", "learners.meta.r_learner.RLearner", _META),
    learner_kind("residual-learner", "learners.meta.residual_learner.ResidualLearner", _META),
    learner_kind(
        "modified-covariate", "learners.meta.modified_covariate.ModifiedCovariate", _META, "augment"
    ),
    learner_kind(
        "transformed-outcome", "learners.meta.transformed_outcome.TransformedOutcome",
        _META, "center",
    ),
    learner_kind(
        "effect-projection", "learners.meta.effect_projection.EffectProjection",
        _ADJUSTED, "estimator learner effect_:linear-effect",
    ),
    learner_kind(
        "x-learner", "learners.meta.x_learner.XLearner",
        _ADJUSTED, "estimator effect_:crossed-effects",
    ),
    learner_kind("dragon-net", "learners.neural.dragon_net.DragonNet", _NETWORK, "propensity_head"),
    learner_kind("residual-net", "learners.neural.residual_net.ResidualNet", _NETWORK),
    learner_kind(
        "causal-boosting", "learners.trees.causal_boosting.CausalBoosting",
        _ADJUSTED, "num_trees learning_rate max_depth min_node_size num_trees_ effect_:tree-effect",
    ),
    learner_kind(
        "causal-mars", "learners.trees.causal_mars.CausalMARS",
        _ADJUSTED, "num_bags max_terms max_degree effect_:splines",
    ),
    learner_kind(
        "causal-tree", "learners.trees.causal_tree.CausalTree",
        _ADJUSTED, "criterion honest max_leaves min_node_size effect_:tree-effect",
        "rules_:[leaf]str leaf_figures_:real(leaf,5)",
    ),
]  # fmt: skip
