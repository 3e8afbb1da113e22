#' @importFrom generics tidy
#' @export
generics::tidy

#' @importFrom generics glance
#' @export
generics::glance

#' Results as data frames
#'
#' An analysis's profits are per row, against treating nobody. Lead with `policy_profit`: `mp` is a
#' maximum over noise and runs high, although its interval is valid.
#'
#' @param object,x An analysis or an evaluation.
#' @param table Which table: `"summary"`, or another method of the evaluation that gives one, such
#'   as `"curve"`, `"spend_curve"`, `"compare"`, `"arms"` or `"policy"`.
#' @param parm The metrics to keep; by default all.
#' @param level The intervals' level; by default the evaluation's own.
#' @param ... For `tidy()`, that method's arguments.
#' @return `summary()` has a row per learner, ranker and metric or, without costs, per arm and
#'   metric. `tidy()` has the same columns under broom's names (`std.error`, `conf.low`,
#'   `conf.high`), and `confint()` is a matrix with rows named `learner:ranker:metric`.
#'
#'   `glance()` is one row: the `recommendation`; the `share`, `profit` and `advantage` of
#'   targeting; and the `action`, with its `arm`, `chance_best` and `expected_loss`. Without costs
#'   there is no verdict, and these are `NA`.
#' @examples
#' \donttest{
#' sim <- simulate_campaign("smooth", 2000, n_covariates = 5)
#' analysis <- analyze(sim$study(), sim$costs, learner = t_learner(), compare = list(), folds = 3)
#' glance(analysis)
#' tidy(analysis, "policy", share = 0.2)
#' confint(analysis, "policy_profit", level = 0.9)
#' }
#' @export
summary.causaldecide_evaluation <- function(object, ...) object$summary()

#' @rdname summary.causaldecide_evaluation
#' @export
summary.causaldecide_analysis <- summary.causaldecide_evaluation

#' @export
summary.causaldecide_leaderboard <- summary.causaldecide_evaluation

#' @export
summary.causaldecide_effects <- summary.causaldecide_evaluation

#' @export
summary.causaldecide_measurement <- summary.causaldecide_evaluation

#' @export
summary.causaldecide_plan <- summary.causaldecide_evaluation

#' @export
summary.causaldecide_rule_tree <- function(object, ...) object$rules

#' @export
summary.causaldecide_study <- function(object, ...) object$arms

#' @export
summary.causaldecide_diagnostics <- function(object, ...) object$findings

#' @export
summary.causaldecide_cost_benefit <- function(object, ...) object$to_frame()

evaluation_of <- function(x) if (inherits(x, "causaldecide_analysis")) x$evaluation else x

lacks_costs <- function(x) inherits(x, "causaldecide_analysis") && !x$settings$priced

#' @rdname summary.causaldecide_evaluation
#' @export
tidy.causaldecide_evaluation <- function(x, table = "summary", ...) {
  found <- (if (identical(table, "summary")) x else evaluation_of(x))[[table]](...)
  names(found) <- sub("^(std|conf|band|p)_(error|low|high|value)$", "\\1.\\2", names(found))
  found
}

#' @rdname summary.causaldecide_evaluation
#' @export
tidy.causaldecide_analysis <- tidy.causaldecide_evaluation

#' @export
tidy.causaldecide_measurement <- tidy.causaldecide_evaluation

#' @export
tidy.causaldecide_plan <- tidy.causaldecide_evaluation

#' @rdname summary.causaldecide_evaluation
#' @export
glance.causaldecide_evaluation <- function(x, ...) verdict_row(x$verdict(...), x)

#' @rdname summary.causaldecide_evaluation
#' @export
glance.causaldecide_analysis <- function(x, ...) {
  verdict_row(if (!lacks_costs(x)) x$verdict, x$evaluation)
}

verdict_row <- function(verdict, evaluation) {
  text <- function(name) c(as.character(verdict[[name]]), NA_character_)[1]
  number <- function(value) c(value, NA_real_)[1]
  figures <- lapply(c("profit", "untargeted", "advantage"), function(name) {
    ends <- lapply(c("estimate", "conf_low", "conf_high"), \(end) number(verdict[[name]][[end]]))
    stats::setNames(ends, paste0(name, c("", ".low", ".high")))
  })
  data.frame(
    recommendation = text("recommendation"), share = number(verdict$share), do.call(c, figures),
    nobs = evaluation$n_rows, action = text("action"), arm = text("arm"),
    chance_best = number(verdict$chance_best), expected_loss = number(verdict$expected_loss)
  )
}

#' @rdname summary.causaldecide_evaluation
#' @exportS3Method stats::confint
confint.causaldecide_evaluation <- function(object, parm = NULL, level = NULL, ...) {
  result <- evaluation_of(object)
  if (!is.null(level) && !identical(level, result$level)) {
    result <- call_python("with_level", list(level), result, cheap = TRUE)
  }
  table <- if (lacks_costs(object)) call_host("effects", result) else result$summary()
  if (!all(parm %in% table$metric)) {
    abort(paste0("parm must be among ", toString(unique(table$metric)), "."))
  }
  if (!is.null(parm)) table <- table[table$metric %in% parm, ]
  keys <- table[intersect(c("learner", "ranker", "arm", "metric"), names(table))]
  matrix(c(table$conf_low, table$conf_high), ncol = 2, dimnames = list(
    do.call(paste, c(keys, sep = ":")),
    paste(format(50 + c(-50, 50) * result$level, trim = TRUE), "%")
  ))
}

#' @rdname summary.causaldecide_evaluation
#' @exportS3Method stats::confint
confint.causaldecide_analysis <- confint.causaldecide_evaluation
