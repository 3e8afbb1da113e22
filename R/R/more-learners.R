#' More learners
#'
#' Each is the Python class of the same name, which [python_help()] describes:
#' `python_help("XLearner")`, `python_help("CausalMARS")`. The Bayesian learners need the Python
#' library stochtree, and the networks torch: see [setup_python()].
#'
#' @inheritParams learners
#' @param estimator A regressor from [python_estimator()], which models the effect.
#' @param forest The [causal_forest_learner()] to blend with boosted trees and a constant effect.
#' @param learner The learner whose effects a simple model is to imitate.
#' @param center,augment Whether to subtract the mean outcome, or its model, to lessen noise.
#' @param criterion Split to make effects differ (`"causal"`), or on the `"transformed"` outcome.
#' @param honest Whether to grow the tree and estimate its leaves on separate halves of the rows.
#' @param max_leaves,max_depth The most leaves, or levels, in a tree.
#' @param min_node_size The rows of the smaller arm to expect in a leaf.
#' @param num_trees,num_effect_trees Trees; for boosting, the most. The Bayesian causal forest has
#'   one forest for the outcome and one for the effect.
#' @param learning_rate The size of each step of boosting, or of training a network.
#' @param num_bags,max_terms,max_degree Bootstrap samples, the most terms in each, and the most
#'   hinges in a term.
#' @param num_draws,num_burnin,thin,num_chains Posterior draws kept over all chains, sweeps dropped
#'   at the start, sweeps per kept draw, and chains.
#' @param propensity_head Whether the shared layers must predict the treatment too.
#' @param hidden The widths of the hidden layers.
#' @param penalty Multiplies the penalty on a network's weights.
#' @param max_epochs The most passes over the rows.
#' @return An unfitted learner.
#' @examples
#' \donttest{
#' causal_tree_learner(max_leaves = 8)
#' }
#' @name more_learners
NULL

#' @rdname more_learners
#' @export
stack_learner <- function(forest = NULL, random_state = NULL, n_jobs = NULL) {
  new_learner("Stack", given_arguments())
}

#' @rdname more_learners
#' @export
x_learner <- function(estimator = NULL, outcome_model = NULL, propensity_model = NULL,
                      random_state = NULL, n_jobs = NULL) {
  new_learner("XLearner", given_arguments())
}

#' @rdname more_learners
#' @export
r_learner <- function(estimator = NULL, outcome_model = NULL, propensity_model = NULL,
                      random_state = NULL, n_jobs = NULL) {
  new_learner("RLearner", given_arguments())
}

#' @rdname more_learners
#' @export
dr_learner <- function(estimator = NULL, outcome_model = NULL, propensity_model = NULL,
                       random_state = NULL, n_jobs = NULL) {
  new_learner("DRLearner", given_arguments())
}

#' @rdname more_learners
#' @export
transformed_outcome_learner <- function(estimator = NULL, center = TRUE, outcome_model = NULL,
                                        propensity_model = NULL, random_state = NULL,
                                        n_jobs = NULL) {
  new_learner("TransformedOutcome", given_arguments())
}

#' @rdname more_learners
#' @export
modified_covariate_learner <- function(estimator = NULL, augment = TRUE, outcome_model = NULL,
                                       propensity_model = NULL, random_state = NULL,
                                       n_jobs = NULL) {
  new_learner("ModifiedCovariate", given_arguments())
}

#' @rdname more_learners
#' @export
residual_learner <- function(estimator = NULL, outcome_model = NULL, propensity_model = NULL,
                             random_state = NULL, n_jobs = NULL) {
  new_learner("ResidualLearner", given_arguments())
}

#' @rdname more_learners
#' @export
effect_projection_learner <- function(learner = NULL, estimator = NULL, outcome_model = NULL,
                                      propensity_model = NULL, random_state = NULL, n_jobs = NULL) {
  new_learner("EffectProjection", given_arguments())
}

#' @rdname more_learners
#' @export
causal_tree_learner <- function(criterion = "causal", honest = TRUE, max_leaves = 32,
                                min_node_size = 50, outcome_model = NULL, propensity_model = NULL,
                                random_state = NULL, n_jobs = NULL) {
  new_learner("CausalTree", given_arguments())
}

#' @rdname more_learners
#' @export
causal_boosting_learner <- function(num_trees = 500, learning_rate = 0.1, max_depth = 2,
                                    min_node_size = 50, outcome_model = NULL,
                                    propensity_model = NULL, random_state = NULL, n_jobs = NULL) {
  new_learner("CausalBoosting", given_arguments())
}

#' @rdname more_learners
#' @export
causal_mars_learner <- function(num_bags = 40, max_terms = 15, max_degree = 2, outcome_model = NULL,
                                propensity_model = NULL, random_state = NULL, n_jobs = NULL) {
  new_learner("CausalMARS", given_arguments())
}

#' @rdname more_learners
#' @export
bart_learner <- function(num_trees = 50, num_draws = 200, num_burnin = 50, thin = 2, num_chains = 4,
                         propensity_model = NULL, random_state = NULL, n_jobs = NULL) {
  new_learner("BART", given_arguments())
}

#' @rdname more_learners
#' @export
bayesian_causal_forest_learner <- function(num_trees = 40, num_effect_trees = 25, num_draws = 200,
                                           num_burnin = 50, thin = 2, num_chains = 4,
                                           propensity_model = NULL, random_state = NULL,
                                           n_jobs = NULL) {
  new_learner("BayesianCausalForest", given_arguments())
}

#' @rdname more_learners
#' @export
dragon_net_learner <- function(propensity_head = TRUE, hidden = 32, penalty = 1,
                               learning_rate = 0.01, max_epochs = 100, random_state = NULL,
                               n_jobs = NULL) {
  new_learner("DragonNet", given_arguments())
}

#' @rdname more_learners
#' @export
residual_net_learner <- function(hidden = 32, penalty = 1, learning_rate = 0.01, max_epochs = 100,
                                 random_state = NULL, n_jobs = NULL) {
  new_learner("ResidualNet", given_arguments())
}
