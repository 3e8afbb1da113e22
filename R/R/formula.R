# A formula is read as a tree of names, and never evaluated, so a column's name stays text.

is_formula <- function(x) inherits(x, "formula")

# The arguments of study(), with any formula among them replaced by the columns that it names.
read_formula <- function(arguments) {
  place <- Find(function(name) is_formula(arguments[[name]]), c("formula", "data", "outcome"))
  formula <- if (!is.null(place)) arguments[[place]]
  arguments[c(place, if (is.null(arguments[["formula"]])) "formula")] <- NULL
  if (is.null(place)) return(arguments)
  # In study(formula, data), R took the data for the outcome.
  if (place == "data") names(arguments)[names(arguments) == "outcome"] <- "data"
  sides <- formula_sides(formula, arguments[["treatment"]])
  twice <- intersect(c("outcome", "covariates", if (sides$barred) "treatment"), names(arguments))
  if (length(twice)) {
    abort(paste0("The formula names the ", twice[1], ", so leave out ", twice[1], "=."))
  }
  arguments[c("outcome", "treatment")] <- sides[c("outcome", "treatment")]
  roles <- c("outcome", "treatment", "propensity", "cluster", "weights", "strata", "counts",
             "adjust_for")
  others <- setdiff(colnames(arguments[["data"]]), unlist(arguments[roles]))
  arguments[["covariates"]] <- formula_columns(sides$covariates, others)
  arguments
}

formula_sides <- function(formula, treatment) {
  right <- formula[[length(formula)]]
  barred <- is_call_to(right, "|")
  named <- barred || is.null(treatment)
  first <- if (barred) right[[2]] else right
  if (length(formula) != 3 || !is_column(formula[[2]]) || (named && !is_column(first))) {
    abort(paste0(
      "Write the formula as outcome ~ treatment | covariates, with one column on each side of the ",
      "~, such as bought ~ mailed | age + region; found ", deparse1(formula), "."
    ), argument = "formula")
  }
  list(
    outcome = as.character(formula[[2]]), treatment = if (named) as.character(first) else treatment,
    covariates = if (barred) right[[3]] else if (named) 1 else right, barred = barred
  )
}

# `others` are the columns that `.` stands for.
formula_columns <- function(term, others) {
  if (identical(term, quote(.))) return(as.character(others))
  if (is_column(term)) return(as.character(term))
  if (identical(term, 1)) return(character())
  if (is_call_to(term, "(")) return(formula_columns(term[[2]], others))
  if (length(term) != 3 || !is_call_to(term, c("+", "-"))) {
    abort(paste0(
      "The formula can only name columns, joined by + and -; found ", deparse1(term), ". Learners ",
      "find curves and interactions themselves. Put a computed value in a column, and name codes ",
      "that are written in digits in categorical=."
    ), argument = "formula")
  }
  sides <- lapply(term[-1], formula_columns, others)
  if (is_call_to(term, "+")) return(union(sides[[1]], sides[[2]]))
  # A misspelt name would leave in the very column that was meant to go.
  if (length(unknown <- setdiff(sides[[2]], c(sides[[1]], others)))) {
    abort(paste0(
      "The formula leaves out '", unknown[1], "', which is not among its covariates."
    ), argument = "formula")
  }
  setdiff(sides[[1]], sides[[2]])
}

is_column <- function(term) (is.name(term) && !identical(term, quote(.))) || is.character(term)

is_call_to <- function(term, operators) {
  is.call(term) && is.name(term[[1]]) && as.character(term[[1]]) %in% operators
}
