#' Decide whom to treat, and with which arm
#'
#' `decide(analysis, frame)` checks new rows against the study, makes their list with the analysis's
#' own learner, costs and limits, and forecasts what it will earn. A model from [load_analysis()]
#' does the same. `decide(estimates, costs)` takes any estimates.
#'
#' @inheritParams analyze
#' @param estimates An analysis or a model; a data frame with `ite`, and `p11` or `mean_treated`,
#'   which is [long][long_estimates] for several arms; or a [grf::causal_forest()] or
#'   [grf::multi_arm_causal_forest()]. A forest decides for the rows of `data`, or out of bag for
#'   its own.
#' @param costs A [cost_benefit()], or a list of them named by arm. For an analysis or a model, they
#'   take the place of its own.
#' @param frame The rows to decide for; for an analysis, by default the study's own.
#' @param ranker `"ecp"` ranks by expected causal profit, and `"ite"` by effect.
#' @param allocation Under a budget, `"optimal"` solves the knapsack and `"paper"` walks down the
#'   ranking.
#' @param cautious Treat only where the interval for `ecp` lies above zero.
#' @param data The rows that `estimates` are for, with `unit`, `eligible` and any per-row costs.
#' @param level The intervals' level.
#' @param holdout The chance that a chosen row is kept back, so that the campaign can be
#'   [measured][measure]. The same rows and seed give the same draws, in R and in Python.
#' @param action `"target"`, `"treat_all"` or `"treat_none"`. An analysis or a model follows its
#'   verdict by default or, under new `costs`, targets.
#' @param arm The arm that `"treat_all"` gives.
#' @param control What the `arm` column calls no treatment. Our learners' tables carry it.
#' @param drift What to do if a column that matters is blank, stuck, recoded or in other units:
#'   `"refuse"`, `"warn"` or `"ignore"`. `"accept"` vouches that the rows are a true segment, and
#'   keeps the forecast.
#' @param ... For an analysis or a model, any of the default method's options, and `days_later`: how
#'   many days after the study the rows are scored, by which dates among them are moved back.
#' @return A data frame with a row per input row: `ecp`, `expected_cost`, `rank`, `treat` and any
#'   intervals; with several arms, also each arm's `ecp`, and `arm`, a factor unless the arms are
#'   numbers. Attribute `"allocation"` has the count treated and the spend.
#'
#'   An analysis or a model adds the attributes `"action"`; `"drift"`, a data frame of the columns
#'   that differ from the study; and the forecasts `"profit"` and `"extra_outcomes"`, or else
#'   `"no_forecast"` with the reason. The sum of `ecp` overstates what a list earns.
#' @examples
#' \donttest{
#' estimates <- data.frame(ite = c(0.2, 0.2), p11 = c(0.95, 0.25))
#' decide(estimates, campaign(value = 10, contact = 1, incentive = 3))
#' }
#' @export
decide <- function(estimates, ...) UseMethod("decide")

#' @rdname decide
#' @export
decide.default <- function(estimates, costs, ranker = "ecp", capacity = NULL, budget = NULL,
                           allocation = "optimal", cautious = FALSE, unit = NULL, data = NULL,
                           level = 0.95, holdout = 0, random_state = 0, eligible = NULL,
                           action = "target", arm = NULL, control = NULL, ...) {
  if (is_long(estimates)) return(decide_long(given_arguments()))
  tables <- is.data.frame(estimates) && is.data.frame(data)
  if (tables && nrow(data) != nrow(estimates) && !"arm" %in% names(estimates)) {
    abort(sprintf(
      "data has %d rows and estimates %d. They are matched by position, so give the same rows.",
      nrow(data), nrow(estimates)
    ))
  }
  decisions <- arms_as_factors(call_python("decide", given_arguments()), control)
  by_line <- is.data.frame(estimates) && nrow(estimates) == nrow(decisions)
  with_row_names(decisions, if (by_line) estimates else data)
}

decide_long <- function(arguments) {
  labels <- row_labels(arguments$estimates$row)
  rows <- sort(unique(labels), method = "radix")
  arguments$estimates$row <- match(labels, rows)
  arguments["data"] <- list(rows_left(rows, arguments$data))
  control <- c(arguments[["control"]], as.character(arguments$estimates[["control"]]))
  decisions <- arms_as_factors(call_python("decide", arguments), control[1])
  if (!identical(rows, seq_along(rows))) row.names(decisions) <- rows
  with_row_names(decisions, arguments$data)
}

#' @rdname decide
#' @export
decide.causaldecide_analysis <- function(estimates, frame = NULL, action = NULL, ..., costs = NULL,
                                         drift = "refuse") {
  arguments <- list(frame, action, ..., costs = costs, drift = drift)
  decisions <- call_python("decide", arguments, estimates)
  with_row_names(arms_as_factors(decisions, estimates$learner$labels_[[1]]), frame)
}

# In the study's order, with the control first. Arms that are numbers stay numbers.
arms_as_factors <- function(decisions, control) {
  if (!is.character(decisions[["best_arm"]])) return(decisions)
  arms <- names(attr(decisions, "allocation")$by_arm)
  decisions$best_arm <- factor(decisions$best_arm, arms)
  decisions$arm <- factor(decisions$arm, c(setdiff(c(control, decisions$arm), arms), arms))
  decisions
}

#' @rdname decide
#' @export
decide.causaldecide_model <- decide.causaldecide_analysis

#' @importFrom generics explain
#' @export
generics::explain

#' Why each row gets its decision
#'
#' What each covariate, and each column of per-row costs, adds to a row's expected profit. These are
#' Shapley values. They explain the model, and do not say what would happen if a covariate were
#' changed. `x$reasons(frame)` gives the largest of them in words.
#'
#' @param x An analysis, or a model from [load_analysis()].
#' @inheritParams decide
#' @param ... Options of [decide()].
#' @return A data frame with a row per input row, a column per covariate, and `base`. Each row adds
#'   up to the `ecp` that [decide()] gives under the same options.
#' @examples
#' \donttest{
#' sim <- simulate_campaign("smooth", 2000, n_covariates = 5)
#' analysis <- analyze(sim$study(), sim$costs, learner = t_learner(), compare = list(), folds = 3)
#' explain(analysis, head(sim$data))
#' }
#' @export
explain.causaldecide_analysis <- function(x, frame = NULL, ...) {
  with_row_names(call_python("explain", list(frame, ...), x), frame)
}

#' @rdname explain.causaldecide_analysis
#' @export
explain.causaldecide_model <- explain.causaldecide_analysis

#' A few rules that mimic the model, and their SQL
#'
#' @param analysis The result of [analyze()].
#' @param depth The most conditions in a rule.
#' @param rules The result of `rule_tree()`, or an analysis.
#' @param table The name of the table to select from, or the parts of one such as
#'   `c("sales", "customers")`.
#' @return `rule_tree()` gives the rules with their own held-out profit. `summary()` lists them, and
#'   `$apply(frame)` decides by them. `to_sql()` gives a `SELECT` statement that does the same.
#' @examples
#' \donttest{
#' sim <- simulate_campaign("step", 2000, n_covariates = 5)
#' analysis <- analyze(sim$study(), sim$costs, learner = t_learner(), compare = list(), folds = 3)
#' writeLines(to_sql(rule_tree(analysis, depth = 1), "customers"))
#' }
#' @export
rule_tree <- function(analysis, depth = 3) {
  check_kind(analysis, "analysis")
  call_python("rule_tree", list(depth), analysis, cheap = TRUE)
}

#' @rdname rule_tree
#' @export
to_sql <- function(rules, table = "rows") {
  check_kind(rules, c("analysis", "rule_tree"))
  if (inherits(rules, "causaldecide_analysis")) rules <- rule_tree(rules)
  rules$to_sql(table)
}
