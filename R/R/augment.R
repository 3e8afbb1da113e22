#' @importFrom generics augment
#' @export
generics::augment

#' Rows with their estimates and decisions
#'
#' Adds the columns of [predict()][fit.causaldecide_learner] and, where there are costs, those of
#' [decide()], each with a dot before its name. With several arms there is still one line for each
#' row, and each arm has its own columns, such as `.ite_letter`.
#'
#' These are the final model's estimates. On the study's own rows they are in-sample, so do not
#' judge the model by them: `analysis$held_out` has the held-out ones.
#'
#' @param x An analysis, a model from [load_analysis()], or a fitted learner.
#' @param data,newdata A data frame with the covariates, under either name. For an analysis, by
#'   default the rows of its study.
#' @param level The intervals' level.
#' @param ... Options of [decide()], such as `budget`.
#' @return The data frame, with `.ite`, the means and any intervals; and `.ecp`, `.treat` and the
#'   other columns of the list.
#' @examples
#' \donttest{
#' sim <- simulate_campaign("smooth", 2000, n_covariates = 5)
#' analysis <- analyze(sim$study(), sim$costs, learner = t_learner(), compare = list(), folds = 3)
#' head(augment(analysis))
#' }
#' @export
augment.causaldecide_analysis <- function(x, data = x$study$data, newdata = NULL, level = 0.95,
                                          ...) {
  rows <- if (is.null(newdata)) data else newdata
  # Where the study's rows are bundles, its own list is of their people.
  if (missing(data) && is.null(newdata) && !is.null(x$study$people)) {
    rows <- x$study$one_row_each(Inf)$data
  }
  added <- one_line_each(stats::predict(x, rows, level))
  decides <- !inherits(x, "causaldecide_learner") && !is.null(x$costs)
  if (decides || ...length() > 0) {
    decisions <- decide(x, if (!missing(data) || !is.null(newdata)) rows, level = level, ...)
    added[names(decisions)] <- as.list(decisions)
  }
  rows[paste0(".", names(added))] <- added
  rows
}

#' @rdname augment.causaldecide_analysis
#' @export
augment.causaldecide_model <- function(x, data = NULL, newdata = NULL, level = 0.95, ...) {
  if (is.null(data) && is.null(newdata)) {
    abort("Only an analysis has rows of its own. Give a data frame in newdata=.")
  }
  augment.causaldecide_analysis(x, data, newdata, level, ...)
}

#' @rdname augment.causaldecide_analysis
#' @export
augment.causaldecide_learner <- augment.causaldecide_model

# The estimates as a list of columns. In a long table, each arm's lines are in the rows' order.
one_line_each <- function(estimates) {
  figures <- setdiff(names(estimates), c("row", "arm", "control", "origin", "row_key"))
  if (!is_long(estimates)) return(as.list(estimates[figures]))
  by_arm <- lapply(unique(as.character(estimates$arm)), function(arm) {
    lines <- estimates[as.character(estimates$arm) == arm, figures]
    stats::setNames(as.list(lines), paste0(figures, "_", arm))
  })
  do.call(c, by_arm)
}
