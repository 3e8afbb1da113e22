#' @importFrom generics tidy
#' @export
generics::tidy

#' @importFrom generics glance
#' @export
generics::glance

#' Results as data frames
#'
#' `tidy()` gives the treatment effects, `glance()` the verdict, and `summary()` the profits.
#' Profits are per row, against the control for everyone. Lead with `policy_profit`: `mp` is a
#' maximum over noise and runs high, although its interval is valid.
#'
#' @param object,x An analysis or an evaluation.
#' @param table Which table: `"average_effect"`; `"effects"`, which adds how much the effects vary;
#'   `"summary"`; or another method that gives one, such as `"subgroups"`, `"curve"`,
#'   `"spend_curve"`, `"compare"`, `"arms"` or `"policy"`.
#' @param parm The metrics to keep: those of `summary()`, which is the default, or those of the
#'   effects, such as `"average_effect"`.
#' @param level,conf.level The intervals' level; by default the evaluation's own.
#' @param conf.int Not used: intervals are always given.
#' @param ... For `tidy()`, that method's arguments.
#' @return `tidy()` has a row for each treated arm, with its average effect on the outcome against
#'   the control. `term` is the arm as text, and `arm` as a factor in the study's order. All its
#'   tables use broom's names (`std.error`, `conf.low`, `conf.high`).
#'
#'   `summary()` has a row per learner, ranker and metric or, without costs, per arm and metric.
#'   `confint()` is a matrix with rows named `learner:ranker:metric`, or `arm:metric`.
#'
#'   `glance()` is one row: the `recommendation`; the `share`, `profit` and `advantage` of
#'   targeting; and the `action`, with its `arm`, `chance_best` and `expected_loss`. Without costs
#'   there is no verdict, and these are `NA`.
#' @examples
#' \donttest{
#' sim <- simulate_campaign("smooth", 2000, n_covariates = 5)
#' analysis <- analyze(sim$study(), sim$costs, learner = t_learner(), compare = list(), folds = 3)
#' tidy(analysis)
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
tidy.causaldecide_evaluation <- function(x, table = "average_effect", ...,
                                         conf.int = TRUE, # nolint: object_name_linter.
                                         conf.level = NULL) { # nolint: object_name_linter.
  x <- at_level(x, conf.level)
  if (!table %in% c("average_effect", "effects")) {
    owner <- if (table %in% .DollarNames(x)) x else evaluation_of(x)
    return(as_tidy(owner[[table]](...)))
  }
  effects <- call_host("effects", x, ...)
  if (table == "average_effect") {
    effects <- effects[effects$metric == table, names(effects) != "metric"]
    effects <- data.frame(term = as.character(effects$arm), effects, row.names = NULL)
  }
  as_tidy(effects)
}

#' @rdname summary.causaldecide_evaluation
#' @export
tidy.causaldecide_analysis <- tidy.causaldecide_evaluation

#' @export
tidy.causaldecide_measurement <- function(x, ...) as_tidy(x$summary())

#' @export
tidy.causaldecide_plan <- tidy.causaldecide_measurement

#' @export
tidy.causaldecide_leaderboard <- tidy.causaldecide_measurement

# Broom's names, and factors that keep the order of arms and segments in a plot or a table.
as_tidy <- function(table) {
  for (name in intersect(c("arm", "segment"), names(table))) {
    table[[name]] <- factor(table[[name]], unique(table[[name]]))
  }
  names(table) <- sub("^(std|conf|band|p)_(error|low|high|value)$", "\\1.\\2", names(table))
  table
}

at_level <- function(x, level) {
  if (is.null(level) || identical(level, evaluation_of(x)$level)) return(x)
  call_python("causaldecide.r_host.helpers:at_level", list(x, level), cheap = TRUE)
}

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
  object <- at_level(object, level)
  table <- object$summary()
  if (!all(parm %in% table$metric)) {
    effects <- call_host("effects", object)
    if (!all(parm %in% effects$metric)) {
      known <- unique(lapply(list(table, effects), function(rows) toString(unique(rows$metric))))
      abort(paste0("parm must be among ", paste(known, collapse = "; or among "), "."))
    }
    table <- effects
  }
  if (!is.null(parm)) table <- table[table$metric %in% parm, ]
  keys <- table[intersect(c("learner", "ranker", "arm", "metric"), names(table))]
  matrix(c(table$conf_low, table$conf_high), ncol = 2, dimnames = list(
    do.call(paste, c(keys, sep = ":")),
    paste(format(50 + c(-50, 50) * evaluation_of(object)$level, trim = TRUE), "%")
  ))
}

#' @rdname summary.causaldecide_evaluation
#' @exportS3Method stats::confint
confint.causaldecide_analysis <- confint.causaldecide_evaluation
