# A learner without a seed takes that of the call that fits it, so NULL is passed on as it is.
new_learner <- function(class, arguments) from_python(invoke(NULL, class, arguments))

#' Learners
#'
#' A learner estimates each row's effect (`ite`) and its mean outcome if treated (`p11`, or
#' `mean_treated` for an amount). Give it to [analyze()], [cross_predict()] or
#' [fit()][fit.causaldecide_learner]. There are [more_learners].
#'
#' `anchor_learner()` is a Bayesian regression on lines, steps, curves and their products.
#' `causal_forest_learner()`, the default, corrects it with grf's forests where they help.
#'
#' @param outcome_model,propensity_model Models from [python_estimator()], for the outcome and for
#'   the chance of each arm.
#' @param preset `"grf"` is the plain grf recipe. The default is faster and more accurate.
#' @param num_trees,min_node_size,sample_fraction,mtry grf's options; `NULL` leaves them to the
#'   preset.
#' @param honesty,honesty_fraction,honesty_prune_leaves,alpha,imbalance_penalty Likewise; see
#'   [grf::causal_forest()], whose dots are underscores here.
#' @param stabilize_splits,ci_group_size,equalize_cluster_weights,tune_parameters Likewise.
#' @param estimator A model from [python_estimator()]. By default a logit or, for an amount, a
#'   linear model, both of which have intervals.
#' @param link For that default model: `"logit"`, `"identity"` or `"log"`.
#' @param effort How long to sample: `"full"`, `"light"` or `"long"`.
#' @param interactions Whether to add treatment-by-covariate products. By default linear models get
#'   them.
#' @param random_state A seed. With `NULL`, the learner takes that of the call that fits it.
#' @param n_jobs Threads. Results do not depend on them.
#' @param ... Further arguments of the Python class.
#' @return An unfitted learner.
#' @examples
#' \donttest{
#' causal_forest_learner(num_trees = 500)
#' t_learner(python_estimator("sklearn.ensemble.HistGradientBoostingClassifier", max_depth = 3))
#' }
#' @name learners
#' @export
causal_forest_learner <- function(outcome_model = NULL, propensity_model = NULL, preset = "default",
                                  num_trees = NULL, min_node_size = NULL, sample_fraction = NULL,
                                  mtry = NULL, random_state = NULL, n_jobs = NULL, effort = "full",
                                  honesty = NULL, honesty_fraction = NULL,
                                  honesty_prune_leaves = NULL, alpha = NULL,
                                  imbalance_penalty = NULL, stabilize_splits = NULL,
                                  ci_group_size = NULL, equalize_cluster_weights = NULL,
                                  tune_parameters = NULL, ...) {
  new_learner("CausalForest", given_arguments())
}

#' @rdname learners
#' @export
anchor_learner <- function(effort = "full", propensity_model = NULL, random_state = NULL,
                           n_jobs = NULL) {
  new_learner("Anchor", given_arguments())
}

#' @rdname learners
#' @export
s_learner <- function(estimator = NULL, interactions = NULL, random_state = NULL, n_jobs = NULL,
                      link = NULL) {
  new_learner("SLearner", given_arguments())
}

#' @rdname learners
#' @export
t_learner <- function(estimator = NULL, random_state = NULL, n_jobs = NULL, link = NULL) {
  new_learner("TLearner", given_arguments())
}

#' A scikit-learn model, for use inside a learner
#'
#' Estimators made with [reticulate::import()] work too.
#'
#' @param class The full name of a Python class, such as `"xgboost.XGBClassifier"`.
#' @param ... Its arguments. Whole numbers go as integers; write `I(1)` for Python's `1.0`.
#' @return The unfitted estimator.
#' @export
python_estimator <- function(class, ...) {
  if (!is.character(class) || length(class) != 1 || !grepl(".", class, fixed = TRUE)) {
    abort("class must be a full name, such as \"sklearn.linear_model.LogisticRegression\".")
  }
  new_learner(sub("[.]([^.]*)$", ":\\1", class), list(...))
}

#' @importFrom generics fit
#' @export
generics::fit

#' Fit a learner, and predict with it
#'
#' `fit()` and `update()` return new learners, and leave the one given unchanged. A learner without
#' a seed draws one from R's stream, so [set.seed()] is honoured.
#'
#' @param object A [learner][learners]; for `predict()`, a fitted one, an analysis, or a model
#'   from [load_analysis()].
#' @param study A [study()].
#' @param newdata A data frame with the covariates.
#' @param level The intervals' level.
#' @param ... For `update()`, the arguments to change.
#' @return `predict()` gives a data frame with `ite`, `p11`, `p10`, any intervals, and the columns
#'   `origin` and `row_key`, by which [evaluate()] refuses estimates made in-sample. An amount has
#'   `mean_treated` and `mean_control` in place of `p11` and `p10`. With several arms the table is
#'   [long][long_estimates].
#' @examples
#' \donttest{
#' sim <- simulate_campaign("smooth", 2000)
#' head(predict(fit(t_learner(), sim$study()), sim$data))
#' }
#' @export
fit.causaldecide_learner <- function(object, study, ...) {
  call_python("fit", list(study, ...), unfitted_copy(object, draw_seed()))
}

#' @rdname fit.causaldecide_learner
#' @exportS3Method stats::update
update.causaldecide_learner <- function(object, ...) {
  from_python(invoke(unfitted_copy(object), "set_params", list(...)))
}

unfitted_copy <- function(learner, seed = NULL) {
  new_learner("causaldecide.learners.held_out:seeded", list(learner, seed))
}

#' @rdname fit.causaldecide_learner
#' @exportS3Method stats::predict
predict.causaldecide_learner <- function(object, newdata, level = 0.95, ...) {
  with_row_names(call_python("predict", list(newdata, level = level, ...), object), newdata)
}

#' @rdname fit.causaldecide_learner
#' @exportS3Method stats::predict
predict.causaldecide_analysis <- function(object, newdata = object$study, level = 0.95, ...) {
  stats::predict(object$learner, newdata, level, ...)
}

#' @rdname fit.causaldecide_learner
#' @exportS3Method stats::predict
predict.causaldecide_model <- predict.causaldecide_learner

#' The fitted forests, as grf's own objects
#'
#' Under `preset = "grf"` they are plain forests, and the learner's `$forest_inputs(frame)` gives
#' the matrices that they take.
#'
#' Under the default preset, trees are only a part of the learner. The objects then hold the
#' learner's held-out estimates for its training rows, and no trees. `predict(forest)` gives those
#' estimates, and grf's summaries, such as [grf::average_treatment_effect()] and
#' [grf::test_calibration()], describe them. A call that needs trees, such as `predict()` for new
#' rows, is an error that says what to use instead.
#'
#' The learner's own `$average_effect()` uses the scores of [outcome_scores()] under the default
#' preset, and so agrees with grf's only to within sampling error.
#'
#' @param x A fitted [causal_forest_learner()], or an analysis that it decides.
#' @return A list of `causal_forest` and `regression_forest`.
#' @export
native_forests <- function(x) {
  if (inherits(x, "causaldecide_analysis")) x <- x$learner
  if (!inherits(x, "causaldecide_causal_forest")) {
    abort("Only a causal_forest_learner(), or an analysis that it decides, has grf forests.")
  }
  x$native()
}
