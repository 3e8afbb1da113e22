#' @details Start with [study()], [cost_benefit()] and [analyze()].
#'
#' @section Conditions:
#' Bad input is an error of class `causaldecide_input_error`, which names the cause and the fix.
#' Statistical trouble is a warning of class `causaldecide_statistical_warning`. Any other Python
#' failure is a `causaldecide_python_error`, with the field `python_traceback`.
#'
#' @importFrom grf causal_forest
#' @keywords internal
"_PACKAGE"
