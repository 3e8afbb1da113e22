#' Held-out estimates
#'
#' No row is predicted by a model that saw it.
#'
#' @inheritParams analyze
#' @param learner A [learner][learners].
#' @param scheme `"auto"` trains each fold's model on the earlier folds, so the first fold is `NA`
#'   and [evaluate()] gives valid intervals. `"jackknife"`, which [analyze()] uses, trains on all
#'   other folds and adds columns by which the intervals allow for that. `"kfold"` is the paper's;
#'   its intervals can be too narrow.
#' @return A data frame with a row per row of the study: `ite`, the means, any intervals, `fold`,
#'   and the columns `origin` and `row_key`, by which [evaluate()] checks it. Where other arms were
#'   left out, the row names are the rows' numbers in the study's data frame. With several arms the
#'   table is [long][long_estimates].
#' @export
cross_predict <- function(learner, study, folds = 5, scheme = "auto", random_state = 0, ...) {
  call_python("cross_predict", given_arguments())
}

#' Judge held-out estimates by the profit that acting on them would bring
#'
#' @inheritParams analyze
#' @param estimates A data frame from [cross_predict()], predictions for a separate study, a
#'   [grf::causal_forest()] or [grf::multi_arm_causal_forest()], or a named list of those. A forest
#'   that was trained on the study's rows is regrown on folds with its own settings, and the
#'   result's notes say so.
#' @param rankers Any of `"ite"` and `"ecp"`.
#' @param policies A named list of your own rules: a logical or a score per row, or a column name.
#'   With several arms, the label of each row's arm, or one label for all.
#' @param method `"dr"` for doubly robust scores, or `"paper"`, which assumes random assignment.
#' @param scores From [outcome_scores()], to reuse them or to choose their models.
#' @param draws Bootstrap draws.
#' @param level The intervals' level.
#' @return An evaluation, with `$curve()`, `$spend_curve()`, `$compare()`, `$arms()`, `$policy()`,
#'   `$verdict()` and other [members]. See [summary.causaldecide_evaluation()].
#' @examples
#' \donttest{
#' sim <- simulate_campaign("smooth", 4000)
#' trial <- sim$study()
#' result <- evaluate(trial, list(logit = cross_predict(t_learner(), trial)), sim$costs)
#' confint(result, "policy_profit")
#' }
#' @export
evaluate <- function(study, estimates, costs, rankers = c("ite", "ecp"), policies = NULL,
                     method = "dr", scores = NULL, unit = NULL, revenue = NULL, draws = 1000,
                     level = 0.95, random_state = 0, eligible = NULL, ...) {
  if (is.null(estimates) || identical(estimates, list())) {
    estimates <- stats::setNames(list(), character())
  }
  call_python("evaluate", given_arguments())
}

#' Scores for each outcome under each treatment
#'
#' Every profit figure is linear in these. Pass them to [evaluate()] as `scores`.
#'
#' @inheritParams evaluate
#' @inheritParams analyze
#' @param outcome_model,propensity_model Models from [python_estimator()].
#' @return A data frame of each row's scores, and the estimates behind them.
#' @export
outcome_scores <- function(study, method = "dr", outcome_model = NULL, propensity_model = NULL,
                           folds = 5, random_state = 0, ...) {
  call_python("outcome_scores", given_arguments())
}

#' Reasons to distrust a study or its estimates
#'
#' @inheritParams analyze
#' @param estimates Held-out estimates, a named list of them, or an evaluation.
#' @return Diagnostics, with the data frames `$findings`, `$balance`, `$overlap`, `$calibration`
#'   and other [members].
#' @export
diagnose <- function(study, estimates = NULL, random_state = 0, ...) {
  call_python("diagnose", given_arguments())
}

#' Recalibrate estimates
#'
#' `recalibrate()` corrects each fold of held-out estimates on other folds, for [evaluate()].
#' `recalibration()` fits the correction on all of them; its `$apply()` corrects the same learner's
#' estimates for new rows.
#'
#' @inheritParams cross_predict
#' @inheritParams evaluate
#' @param estimates A data frame of held-out estimates.
#' @return A data frame of estimates, or the fitted correction.
#' @export
recalibrate <- function(study, estimates, folds = 5, scheme = "auto", scores = NULL,
                        random_state = 0, ...) {
  call_python("recalibrate", given_arguments())
}

#' @rdname recalibrate
#' @export
recalibration <- function(study, estimates, scores = NULL, random_state = 0, ...) {
  call_python("Recalibration.fit", given_arguments())
}

#' Choose among learners without ground truth
#'
#' @inheritParams cross_predict
#' @inheritParams evaluate
#' @inheritParams outcome_scores
#' @param learners A list of [learners], with names or without.
#' @param by `"dr_loss"` or `"policy_profit"`: what to rank them by.
#' @return A leaderboard. `summary()` gives each learner's held-out loss and profit, and
#'   `$compare()` their paired differences.
#' @export
leaderboard <- function(study, learners, costs, by = "dr_loss", folds = 5, scheme = "auto",
                        outcome_model = NULL, propensity_model = NULL, level = 0.95,
                        random_state = 0, ...) {
  call_python("leaderboard", given_arguments())
}
