#' @importFrom generics tidy
#' @export
generics::tidy

#' @importFrom generics glance
#' @export
generics::glance

#' Results as data frames
#'
#' Profits are per row, against treating nobody. Lead with `policy_profit`: `mp` is a maximum over
#' noise and runs high, although its interval is valid.
#'
#' @param object,x An analysis or an evaluation.
#' @param table Which table: `"summary"`, or another method of the evaluation that gives one, such
#'   as `"curve"`, `"compare"` or `"policy"`.
#' @param parm The metrics to keep; by default all.
#' @param level The intervals' level; by default the evaluation's own.
#' @param ... For `tidy()`, that method's arguments.
#' @return `summary()` has a row per learner, ranker and metric. `tidy()` has the same columns under
#'   broom's names (`std.error`, `conf.low`, `conf.high`). `glance()` is one row with the verdict,
#'   and `confint()` a matrix with rows named `learner:ranker:metric`.
#' @examples
#' \donttest{
#' sim <- simulate_campaign("smooth", 4000)
#' analysis <- analyze(sim$study(), sim$costs, learner = t_learner())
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
summary.causaldecide_study <- function(object, ...) object$arms

#' @export
summary.causaldecide_diagnostics <- function(object, ...) object$findings

#' @export
summary.causaldecide_cost_benefit <- function(object, ...) object$to_frame()

evaluation_of <- function(x) if (inherits(x, "causaldecide_analysis")) x$evaluation else x

#' @rdname summary.causaldecide_evaluation
#' @export
tidy.causaldecide_evaluation <- function(x, table = "summary", ...) {
  found <- evaluation_of(x)[[table]](...)
  names(found) <- sub("^(std|conf|band|p)_(error|low|high|value)$", "\\1.\\2", names(found))
  found
}

#' @rdname summary.causaldecide_evaluation
#' @export
tidy.causaldecide_analysis <- tidy.causaldecide_evaluation

#' @rdname summary.causaldecide_evaluation
#' @export
glance.causaldecide_evaluation <- function(x, ...) verdict_row(x$verdict(...), x)

#' @rdname summary.causaldecide_evaluation
#' @export
glance.causaldecide_analysis <- function(x, ...) verdict_row(x$verdict, x$evaluation)

verdict_row <- function(verdict, evaluation) {
  figures <- lapply(c("profit", "untargeted", "advantage"), function(name) {
    ends <- verdict[[name]][c("estimate", "conf_low", "conf_high")]
    stats::setNames(ends, paste0(name, c("", ".low", ".high")))
  })
  data.frame(
    recommendation = verdict$recommendation, share = verdict$share, do.call(c, figures),
    nobs = evaluation$n_rows
  )
}

#' @rdname summary.causaldecide_evaluation
#' @exportS3Method stats::confint
confint.causaldecide_evaluation <- function(object, parm = NULL, level = NULL, ...) {
  result <- evaluation_of(object)
  if (!is.null(level) && !identical(level, result$level)) {
    result <- call_python("with_level", list(level), result, cheap = TRUE)
  }
  table <- result$summary()
  if (!all(parm %in% table$metric)) {
    abort(paste0("parm must be among ", toString(unique(table$metric)), "."))
  }
  if (!is.null(parm)) table <- table[table$metric %in% parm, ]
  matrix(c(table$conf_low, table$conf_high), ncol = 2, dimnames = list(
    paste(table$learner, table$ranker, table$metric, sep = ":"),
    paste(format(50 + c(-50, 50) * result$level, trim = TRUE), "%")
  ))
}

#' @rdname summary.causaldecide_evaluation
#' @exportS3Method stats::confint
confint.causaldecide_analysis <- confint.causaldecide_evaluation
