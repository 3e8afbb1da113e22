# Python objects held from R. R saves a pointer as null, so a handle also carries the means to
# remake its object: the attribute or cheap call that it came from, or else a pickle.

new_handle <- function(box, classes, origin) {
  if (is.null(origin$name)) {
    origin$snapshot <- hosted()$snapshot(box, lapply(origin$known, handle_box))
  }
  state <- list2env(list(box = box, origin = origin), parent = emptyenv())
  structure(list(state), class = paste0("causaldecide_", c(classes, "object")))
}

is_handle <- function(x) inherits(x, "causaldecide_object")

handle_box <- function(x) {
  state <- .subset2(x, 1)
  hosted()
  if (reticulate::py_is_null_xptr(state$box)) state$box <- remake(state$origin)
  state$box
}

remake <- function(origin) {
  if (!is.null(origin$name)) {
    value <- suppressWarnings(
      if (is.null(origin$arguments)) {
        member(origin$target, origin$name)
      } else {
        invoke(origin$target, origin$name, origin$arguments)
      }
    )
    return(value$box)
  }
  saved <- origin$snapshot
  if (is.null(saved)) {
    abort("This object holds a Python estimator that could not be saved. Make it again.")
  }
  known <- lapply(origin$known, handle_box)
  tryCatch(
    hosted()$restore(saved$bytes, saved$forests, known),
    error = function(error) {
      abort(paste(
        "This object was saved with other Python libraries, and cannot be read with these. Use",
        "save_analysis() for files that outlive upgrades.", conditionMessage(error)
      ))
    }
  )
}

member <- function(x, name) signal_conditions(hosted()$member(handle_box(x), name))

#' Attributes and methods of results
#'
#' Studies, costs, learners, analyses and all other results have every attribute and method of their
#' Python twins, reached with `$`: `analysis$recommendation`, `evaluation$curve()`,
#' `evaluation$policy(share = 0.2)`, `costs$gamma`. Tab completes them, and [python_help()]
#' describes them. Tables come back as plain data frames, with any notes and totals as attributes.
#'
#' These objects never change, and [saveRDS()] keeps them for as long as the Python libraries stay
#' the same. See [save_analysis()] for a file that outlives upgrades and opens in Python.
#'
#' @param x An object made by this package.
#' @param name,i The name of an attribute or method.
#' @param value Not used: assignment is an error.
#' @param pattern A regular expression, for completion at the prompt.
#' @param ... Not used.
#' @return The attribute's value, or the method as a function.
#' @examples
#' \donttest{
#' costs <- cost_benefit(b11 = 120, b10 = 100, c11 = 10, c01 = 10)
#' costs$gamma
#' costs$ecp(ite = c(0.1, 0.2), p11 = 0.5)
#' }
#' @name members
#' @export
`$.causaldecide_object` <- function(x, name) {
  value <- member(x, name)
  if (value$type != "method") return(from_python(value, list(target = x, name = name)))
  # In Python these two change the learner itself.
  if (inherits(x, "causaldecide_learner") && name %in% c("fit", "set_params")) {
    return(function(...) if (name == "fit") fit(x, ...) else stats::update(x, ...))
  }
  function(...) call_python(name, list(...), x)
}

#' @rdname members
#' @export
`[[.causaldecide_object` <- function(x, i) {
  if (is.character(i)) `$.causaldecide_object`(x, i) else .subset2(x, i)
}

#' @rdname members
#' @export
`$<-.causaldecide_object` <- function(x, name, value) { # nolint: object_name_linter.
  abort("This object cannot be changed. Make a new one, or use update() or with_costs().")
}

#' @rdname members
#' @importFrom utils .DollarNames
#' @export
.DollarNames.causaldecide_object <- function(x, pattern = "") { # nolint: object_name_linter.
  grep(pattern, hosted()$members(handle_box(x)), value = TRUE)
}

#' @rdname members
#' @export
format.causaldecide_object <- function(x, ...) call_host("text", x)

#' @rdname members
#' @export
print.causaldecide_object <- function(x, ...) {
  writeLines(format(x))
  invisible(x)
}

#' @exportS3Method utils::str
str.causaldecide_object <- function(object, ...) cat(" <", class(object)[1], ">\n", sep = "")
