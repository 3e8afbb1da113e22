#' Fit a learner, judge it on held-out rows, and say whom to treat
#'
#' @param study A [study()].
#' @param costs A [cost_benefit()], or a list of them named by arm. Without costs, `analyze()`
#'   describes the effects, and gives no verdict and no list.
#' @param learner The learner that decides; by default [causal_forest_learner()].
#' @param compare A learner or a list of them, judged beside it. By default the linear S- and
#'   T-learners, unless the study has hundreds of columns or over 200,000 rows; `list()` for none.
#' @param test A separate data frame to judge on, in place of cross-prediction.
#' @param budget The most expected spend, over all arms.
#' @param capacity The most rows (or units) to treat. A named vector or list gives it by arm, and
#'   overall under `total`: `c(call = 300, total = 2000)`.
#' @param unit The column of rows that are treated together, such as a household.
#' @param revenue The column of observed money to judge on, in place of the assumed benefits.
#' @param folds A count, a label per row, or the name of a column of labels. For `analyze()`,
#'   `NULL` is 10 up to 5,000 rows, 5 up to 25,000, 3 up to 300,000, and then 2.
#' @param random_state A seed, or `NULL` to draw one from R's stream, which honours [set.seed()].
#' @param eligible The logical column that says which rows may be treated, or such columns named by
#'   arm: `c(call = "has_phone")`.
#' @param row_name,outcome_name,currency The words of every text and plot, such as `"patients"`,
#'   `"deaths"` and `"$"`. An irregular `row_name` is a pair, such as `c("mouse", "mice")`.
#' @param ... Further arguments of the Python function.
#' @return An analysis, with `$verdict`, `$effects`, `$evaluation`, `$diagnostics`, `$learner` and
#'   other [members]. See [decide()], [explain()][explain.causaldecide_analysis], [plan()],
#'   [report()], [with_costs()], [save_analysis()] and [summary.causaldecide_analysis()].
#' @examples
#' \donttest{
#' sim <- simulate_campaign("offers", 2000, n_covariates = 5)
#' costs <- lapply(c(text = 2, letter = 4, call = 9), campaign, value = 100)
#' analysis <- analyze(sim$study(), costs, learner = t_learner(), compare = list(), folds = 3)
#' analysis
#' table(decide(analysis, sim$data, capacity = c(call = 100, total = 500))$arm)
#' }
#' @export
analyze <- function(study, costs = NULL, learner = NULL, compare = NULL, test = NULL,
                    budget = NULL, capacity = NULL, unit = NULL, revenue = NULL, folds = NULL,
                    random_state = 0, eligible = NULL, row_name = NULL, outcome_name = NULL,
                    currency = NULL, ...) {
  call_python("analyze", given_arguments())
}

#' The same analysis, evaluation or model under other costs or limits
#'
#' No learner is refitted.
#'
#' @param x An analysis, an evaluation, or a model from [load_analysis()].
#' @param costs A [cost_benefit()], or a list of them named by arm. An analysis keeps its own if
#'   none are given.
#' @param ... For an analysis, a new `budget` or `capacity`, as in [analyze()]. `NULL` lifts a
#'   limit, and one that is not named stays.
#' @return An object of the same kind as `x`.
#' @export
with_costs <- function(x, costs = NULL, ...) {
  check_kind(x, c("analysis", "evaluation", "model"))
  call_python("with_costs", list(costs, ...), x, cheap = TRUE)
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

#' Save an analysis or export its model, and load either in either language
#'
#' `save_analysis()` keeps the whole analysis. Its file holds the study's rows, and should be loaded
#' only from a source that you trust. `export_model()` writes a small file with no rows, whose
#' loading runs no code. The model can [predict()][fit.causaldecide_learner], [decide()] and
#' [explain()][explain.causaldecide_analysis].
#'
#' @param analysis The result of [analyze()]. `export_model()` also takes a model.
#' @param path The file. By custom its name ends in `.cdz` for an analysis, and `.cdm` for a model.
#' @param ... Further arguments of the Python method. `export_model()` refuses a model that may hold
#'   single rows' values, unless it is given `allow_study_values = TRUE`.
#' @param keep Columns to save although the analysis does not use them.
#' @return `load_analysis()` returns the analysis or the model, and the others `path`, invisibly.
#' @examples
#' \donttest{
#' sim <- simulate_campaign("smooth", 2000, n_covariates = 5)
#' analysis <- analyze(sim$study(), sim$costs, learner = t_learner(), compare = list(), folds = 3)
#' load_analysis(export_model(analysis, tempfile(fileext = ".cdm")))
#' }
#' @export
save_analysis <- function(analysis, path, keep = NULL, ...) {
  check_kind(analysis, "analysis")
  call_python("save", list(path.expand(path), keep = keep, ...), analysis)
  invisible(path)
}

#' @rdname save_analysis
#' @export
export_model <- function(analysis, path, ...) {
  check_kind(analysis, c("analysis", "model"))
  call_python("export", list(path.expand(path), ...), analysis)
  invisible(path)
}

#' @rdname save_analysis
#' @export
load_analysis <- function(path, ...) call_python("load", list(path.expand(path), ...))

check_kind <- function(x, kinds) {
  if (!inherits(x, paste0("causaldecide_", kinds))) {
    given <- sub("^causaldecide_", "", class(x)[1])
    wanted <- chartr("_", " ", paste(kinds, collapse = " or "))
    abort(paste0("Expected an ", wanted, "; found ", given, "."))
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
