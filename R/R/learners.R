# A learner without a seed takes that of the call that fits it, so NULL is passed on as it is.
new_learner <- function(class, arguments) from_python(invoke(NULL, class, arguments))

#' Learners
#'
#' A learner estimates each row's effect (`ite`) and its chance of outcome 1 if treated (`p11`).
#' Give it to [analyze()], [cross_predict()] or [fit()][fit.causaldecide_learner]. There are
#' [more_learners].
#'
#' @param outcome_model,propensity_model Classifiers from [python_estimator()], cross-fitted to give
#'   grf's `Y.hat` and `W.hat`.
#' @param preset `"grf"` is the plain grf recipe. The default is faster and more accurate.
#' @param num_trees,min_node_size,sample_fraction,mtry grf's options; `NULL` leaves them to the
#'   preset.
#' @param estimator A classifier from [python_estimator()]; by default a logit, which has intervals.
#' @param interactions Whether to add treatment-by-covariate products. By default linear models get
#'   them.
#' @param random_state A seed. With `NULL`, the learner takes that of the call that fits it.
#' @param n_jobs Threads. Results do not depend on them.
#' @param ... grf's other options, with underscores for dots, such as `honesty_fraction`.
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
                                  mtry = NULL, random_state = NULL, n_jobs = NULL, ...) {
  new_learner("CausalForest", own_arguments())
}

#' @rdname learners
#' @export
s_learner <- function(estimator = NULL, interactions = NULL, random_state = NULL, n_jobs = NULL) {
  new_learner("SLearner", own_arguments())
}

#' @rdname learners
#' @export
t_learner <- function(estimator = NULL, random_state = NULL, n_jobs = NULL) {
  new_learner("TLearner", own_arguments())
}

#' More learners
#'
#' Each takes the arguments of the Python class of the same name, which [python_help()] describes:
#' `python_help("XLearner")`, `python_help("CausalMARS")`. The Bayesian learners need the Python
#' library stochtree, and the networks torch: see [setup_python()].
#'
#' @param ... The arguments of the Python class. Models come from [python_estimator()].
#' @return An unfitted learner.
#' @name more_learners
NULL

#' @rdname more_learners
#' @export
stack_learner <- function(...) new_learner("Stack", list(...))

#' @rdname more_learners
#' @export
x_learner <- function(...) new_learner("XLearner", list(...))

#' @rdname more_learners
#' @export
r_learner <- function(...) new_learner("RLearner", list(...))

#' @rdname more_learners
#' @export
dr_learner <- function(...) new_learner("DRLearner", list(...))

#' @rdname more_learners
#' @export
transformed_outcome_learner <- function(...) new_learner("TransformedOutcome", list(...))

#' @rdname more_learners
#' @export
modified_covariate_learner <- function(...) new_learner("ModifiedCovariate", list(...))

#' @rdname more_learners
#' @export
residual_learner <- function(...) new_learner("ResidualLearner", list(...))

#' @rdname more_learners
#' @export
effect_projection_learner <- function(...) new_learner("EffectProjection", list(...))

#' @rdname more_learners
#' @export
causal_tree_learner <- function(...) new_learner("CausalTree", list(...))

#' @rdname more_learners
#' @export
causal_boosting_learner <- function(...) new_learner("CausalBoosting", list(...))

#' @rdname more_learners
#' @export
causal_mars_learner <- function(...) new_learner("CausalMARS", list(...))

#' @rdname more_learners
#' @export
bart_learner <- function(...) new_learner("BART", list(...))

#' @rdname more_learners
#' @export
bayesian_causal_forest_learner <- function(...) new_learner("BayesianCausalForest", list(...))

#' @rdname more_learners
#' @export
dragon_net_learner <- function(...) new_learner("DragonNet", list(...))

#' @rdname more_learners
#' @export
residual_net_learner <- function(...) new_learner("ResidualNet", list(...))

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
#' @param object A [learner][learners]; for `predict()`, a fitted one or an analysis.
#' @param study A [study()].
#' @param newdata A data frame with the covariates.
#' @param level The intervals' level.
#' @param ... For `update()`, the arguments to change.
#' @return `predict()` gives a data frame with `ite`, `p11`, `p10`, any intervals, and the columns
#'   `origin` and `row_key`, by which [evaluate()] refuses estimates made in-sample.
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

#' The fitted forests, as grf's own objects
#'
#' grf's summaries, such as [grf::average_treatment_effect()], work on the causal forest. Under the
#' default preset the forests model only what a penalised logit leaves over, so for new rows use
#' this package's `predict()`. Under `preset = "grf"` they are plain forests, and the learner's
#' `$forest_inputs(frame)` gives the matrices that they take.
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
