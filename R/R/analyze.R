#' Fit a learner, judge it on held-out rows, and say whether to target
#'
#' @param study A [study()].
#' @param costs A [cost_benefit()].
#' @param learner The learner that decides; by default [causal_forest_learner()].
#' @param compare A learner or a list of them, judged beside it. By default the logit S- and
#'   T-learners; `list()` for none.
#' @param test A separate data frame to judge on, in place of cross-prediction.
#' @param budget,capacity The most expected spend, and the most rows (or units) to treat.
#' @param unit The column of rows that are treated together, such as a household.
#' @param revenue The column of observed money to judge on, in place of the assumed benefits.
#' @param folds A count, a label per row, or the name of a column of labels.
#' @param random_state A seed, or `NULL` to draw one from R's stream, which honours [set.seed()].
#' @param ... Further arguments of the Python function.
#' @return An analysis, with `$recommendation`, `$evaluation`, `$diagnostics`, `$learner` and other
#'   [members]. See [decide()], [report()], [with_costs()], [save_analysis()] and
#'   [summary.causaldecide_analysis()].
#' @examples
#' \donttest{
#' sim <- simulate_campaign("smooth", 4000)
#' analysis <- analyze(sim$study(), sim$costs, learner = t_learner())
#' analysis
#' head(decide(analysis, sim$data, capacity = 500))
#' }
#' @export
analyze <- function(study, costs, learner = NULL, compare = NULL, test = NULL, budget = NULL,
                    capacity = NULL, unit = NULL, revenue = NULL, folds = 5, random_state = 0,
                    ...) {
  call_python("analyze", own_arguments())
}

#' The same analysis or evaluation under other costs
#'
#' No learner is refitted.
#'
#' @param x An analysis or an evaluation.
#' @inheritParams analyze
#' @return An object of the same kind as `x`.
#' @export
with_costs <- function(x, costs) {
  check_kind(x, c("analysis", "evaluation"))
  call_python("with_costs", list(costs), x, cheap = TRUE)
}

#' Write the report
#'
#' One HTML file that opens offline and holds no row-level data.
#'
#' @param analysis The result of [analyze()].
#' @param path The file to write.
#' @param ... Further arguments of the Python method.
#' @return `path`, invisibly.
#' @export
report <- function(analysis, path, ...) {
  check_kind(analysis, "analysis")
  call_python("report", list(path.expand(path), ...), analysis)
  invisible(path)
}

#' Save an analysis, and load it in either language
#'
#' The file is that of Python's `Analysis.save` and `causaldecide.load`. It holds the training
#' data, and should be loaded only from a source that you trust.
#'
#' @inheritParams report
#' @param path The file.
#' @return `save_analysis()` returns `path`, invisibly, and `load_analysis()` the analysis.
#' @export
save_analysis <- function(analysis, path, ...) {
  check_kind(analysis, "analysis")
  call_python("save", list(path.expand(path), ...), analysis)
  invisible(path)
}

#' @rdname save_analysis
#' @export
load_analysis <- function(path, ...) call_python("load", list(path.expand(path), ...))

check_kind <- function(x, kinds) {
  if (!inherits(x, paste0("causaldecide_", kinds))) {
    found <- sub("^causaldecide_", "", class(x)[1])
    abort(paste0("Expected an ", paste(kinds, collapse = " or "), "; found ", found, "."))
  }
}

#' The experiment of Olaya and others (2021)
#'
#' Runs the paper's five-fold experiment on a synthetic trial, on a simulated stand-in for its
#' private Bank data, and on the public files that are given. The XGBoost models need that Python
#' library: see [setup_python()].
#'
#' @param ... `hillstrom` and `criteo` (paths), `rows`, `models` and `random_state`: see
#'   `python_help("paper.reproduce")`.
#' @return An object with `$table(1)` to `$table(4)`, `$ranker_table()`, `$write(folder)`, and
#'   `$figure(1)` to `$figure(5)` for `plot()`.
#' @export
reproduce_paper <- function(...) call_python("causaldecide.paper:reproduce", list(...))
