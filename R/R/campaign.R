#' How large a trial or a hold-out should be
#'
#' `plan(base_rate, effect)` sizes a first trial, or the hold-out of a campaign.
#' `plan(analysis, population)` says whether another trial is worth its cost, how large it should
#' be, and the chance that it settles the matter.
#'
#' @param base_rate,effect The outcome's rate or mean without treatment, and a plausible change in
#'   it.
#' @param analysis The result of [analyze()].
#' @param costs One [cost_benefit()]. Without it, profit counts outcomes.
#' @param population All the rows that the decision is for, those of the trial included.
#' @param sd The standard deviation of an amount. Without it the outcome is binary.
#' @param effect_sd How far off `effect` may be, as a standard deviation. By default its own size.
#' @param holdout Treat the whole `population` but for a control group, and size that group.
#' @param later The rows that a hold-out's result decides for; by default as many again.
#' @param treated_share The share of the trial that is treated.
#' @param design_effect By what factor clusters inflate the variance.
#' @param cost_per_row,fixed_cost Of running the trial, beyond the treatment's own costs.
#' @param power The wanted chance of a clear result.
#' @param level The intervals' level.
#' @inheritParams analyze
#' @return A plan, which prints its advice and has it in `$size`. `summary()` has a row for each
#'   goal: `"power"` detects the effect, `"break_even"` shows whether treating pays, and `"profit"`
#'   earns the most. `plot()` draws the gain or the power against the size.
#' @examples
#' \donttest{
#' plan(0.10, 0.02, campaign(value = 100, contact = 1.5), population = 200000)
#' }
#' @export
plan <- function(...) UseMethod("plan")

#' @rdname plan
#' @export
plan.default <- function(base_rate, effect, costs = NULL, population = NULL, sd = NULL,
                         effect_sd = NULL, holdout = FALSE, later = NULL, treated_share = 0.5,
                         design_effect = 1, cost_per_row = 0, fixed_cost = 0, power = 0.8,
                         level = 0.95, row_name = NULL, outcome_name = NULL, currency = NULL, ...) {
  call_python("plan", given_arguments())
}

#' @rdname plan
#' @export
plan.causaldecide_analysis <- function(analysis, population, cost_per_row = 0, fixed_cost = 0,
                                       power = 0.8, ...) {
  call_python("plan", given_arguments()[-1], analysis)
}

#' Measure what a list earned
#'
#' Compares a list's treated rows with those that `decide(holdout = )` kept back at random. Rows
#' that were not on the list say nothing of the treatment, and need no result.
#'
#' @param decisions From [decide()] with a `holdout`, as it was made or read back from a file.
#' @param results A data frame with the `outcome` of each row.
#' @param costs A [cost_benefit()], or a list of them named by arm.
#' @param outcome The name of that column.
#' @param id The column that matches the two. Without it they are matched by row names, which
#'   [merge()], dplyr and tibbles renumber, so give it unless both are still in their first order.
#' @param absent The outcome of rows that the results lack or leave blank: 0 if they list only
#'   buyers. By default such rows are an error.
#' @param data The rows that the list was made for, if the decisions lack `id` or any per-row costs.
#' @param forecast `attr(decisions, "profit")`, for decisions that have lost it, as they do in a
#'   file, in [merge()] and in [cbind()].
#' @param revenue The results' column of observed money, in place of the assumed benefits. By
#'   default the one on which the analysis was judged, if the results have it.
#' @param level The intervals' level.
#' @inheritParams study
#' @inheritParams analyze
#' @return A measurement, with `$profit`, `$extra_outcomes`, `$holdout_cost` and `$forecast`. These
#'   are totals, against treating nobody. `summary()` and `tidy()` give them as a data frame, and
#'   `plot()` draws the profit beside the forecast.
#' @examples
#' \donttest{
#' sim <- simulate_campaign("smooth", 5000, n_covariates = 5)
#' decisions <- decide(sim$truth, sim$costs, holdout = 0.2)
#' chance <- ifelse(decisions$treat, sim$truth$p11, sim$truth$p10)
#' measure(decisions, data.frame(bought = rbinom(5000, 1, chance)), sim$costs, outcome = "bought")
#' }
#' @export
measure <- function(decisions, results, costs, outcome, id = NULL, absent = NULL, positive = NULL,
                    outcome_type = NULL, data = NULL, forecast = NULL, level = 0.95,
                    row_name = NULL, outcome_name = NULL, currency = NULL, revenue = NULL, ...) {
  arguments <- given_arguments()
  frames <- Filter(is.data.frame, arguments[c("decisions", "results", "data")])
  if (is.null(id) && is.data.frame(decisions) && is.data.frame(results)) {
    check_order(decisions, results)
  }
  arguments[names(frames)] <- index_by_names(frames)
  call_python("measure", arguments)
}

# One frame with row names and one without may be in the same order, or one may have been sorted.
check_order <- function(decisions, results) {
  one_unnamed <- min(.row_names_info(decisions), .row_names_info(results)) < 0
  if (one_unnamed && nrow(decisions) == nrow(results) &&
        any(attr(decisions, "row.names") != attr(results, "row.names"))) {
    abort(paste(
      "Only one of the decisions and the results has row names, so it is not clear which rows",
      "belong together. Name a column that both have in id=, or give both the same row names."
    ), argument = "id")
  }
}
