# Finding Python, and the one guarded way to call it.

session <- new.env(parent = emptyenv())

# Only hints are given here. Python starts on first use, and the user's own choice comes first.
.onLoad <- function(libname, pkgname) {
  prefix <- dirname(dirname(R.home()))
  if (length(Sys.glob(file.path(prefix, "lib", "python3*", "site-packages", "statsmodels")))) {
    reticulate::use_python(file.path(prefix, "bin", "python"), required = FALSE)
  }
  if (!reticulate::py_available()) {
    reticulate::py_require(requirements(), python_version = ">=3.14")
  }
}

python_folder <- function() system.file("python", package = "causaldecide", mustWork = TRUE)

requirements <- function() {
  lines <- readLines(file.path(python_folder(), "pyproject.toml"))
  after <- lines[-seq_len(match("dependencies = [", lines))]
  sub('^[^"]*"([^"]+)".*$', "\\1", after[seq_len(match("]", after) - 1)])
}

hosted <- function() {
  if (is.null(session$hosted)) session$hosted <- start_python()
  session$hosted
}

start_python <- function() {
  withCallingHandlers(reticulate::py_config(), warning = function(condition) {
    # reticulate takes any pyproject.toml in the working directory for Poetry's.
    if (grepl("Poetry", conditionMessage(condition))) invokeRestart("muffleWarning")
  })
  wanted <- sub("[^[:alnum:]_-].*$", "", requirements())
  modules <- sub("^scikit_learn$", "sklearn", chartr("-", "_", wanted))
  find <- reticulate::import("importlib.util")$find_spec
  absent <- vapply(modules, function(module) is.null(find(module)), NA)
  if (any(absent)) {
    abort(paste0(
      "The Python at ", reticulate::py_exe(), " lacks ", toString(wanted[absent]), ". Install ",
      "them there, or restart R and run Sys.setenv(RETICULATE_PYTHON = \"managed\") first, which ",
      "lets reticulate set up a Python of its own."
    ), "python")
  }
  # The folder stays on the path, for parallel workers.
  reticulate::import("sys", convert = FALSE)$path$insert(0L, python_folder())
  module <- reticulate::import("causaldecide.r_host.hosted")
  source <- reticulate::import("causaldecide.bridge")$r_source()
  dispatch <- eval(parse(text = source, keep.source = FALSE), new.env(parent = baseenv()))
  module$connect(function(name, arguments) {
    # reticulate makes a slow Python list of a plain vector, and a NumPy array of an array.
    rapply(dispatch(name, arguments), as.array, "numeric", how = "replace")
  })
  module
}

abort <- function(message, kind = "input", ...) {
  classes <- c(paste0("causaldecide_", kind, "_error"), "causaldecide_error")
  stop(errorCondition(message, ..., class = classes))
}

# Raise what Python raised, and return what it returned.
signal_conditions <- function(result) {
  for (raised in result$warnings) {
    classes <- c(paste0("causaldecide_", raised$kind, "_warning"), "causaldecide_warning")
    warning(warningCondition(raised$message, class = classes))
  }
  error <- result$error
  if (!is.null(error)) {
    abort(
      error$message, error$kind,
      column = error$column, argument = error$argument, python_traceback = error$traceback
    )
  }
  result$value
}

invoke <- function(target, name, arguments) {
  labels <- names(arguments)
  named <- if (is.null(labels)) logical(length(arguments)) else nzchar(labels)
  if (is.null(target) && !grepl(":", name, fixed = TRUE)) name <- paste0("causaldecide:", name)
  arguments[named] <- Map(keep_names, arguments[named], labels[named])
  signal_conditions(hosted()$invoke(
    if (!is.null(target)) handle_box(target), name,
    collection("tuple", arguments[!named]), collection("dict", arguments[named])
  ))
}

# Call a public Python function, or a method of `target`. With `cheap`, a restored result repeats
# the call rather than keeping a copy. `random_state = NULL` draws from R's stream.
call_python <- function(name, arguments = list(), target = NULL, cheap = FALSE) {
  if ("random_state" %in% names(arguments) && is.null(arguments[["random_state"]])) {
    arguments$random_state <- draw_seed()
  }
  value <- invoke(target, name, arguments)
  if (cheap) {
    return(from_python(value, list(target = target, name = name, arguments = arguments)))
  }
  from_python(value, list(known = Filter(is_handle, unname(arguments))))
}

# Call one of the helpers in r_host/helpers.py.
call_host <- function(.name, ...) {
  call_python(paste0("causaldecide.r_host.helpers:", .name), list(...))
}

draw_seed <- function() sample.int(.Machine$integer.max, 1)

# The arguments that the calling function was given, under their names, followed by its `...`.
# Python applies the defaults, which a test holds equal to R's.
given_arguments <- function() {
  frame <- parent.frame()
  labels <- names(formals(sys.function(sys.parent())))
  is_given <- function(label) !eval(as.call(list(base::missing, as.name(label))), frame)
  named <- mget(Filter(is_given, setdiff(labels, "...")), envir = frame)
  c(named, if ("..." %in% labels) eval(quote(list(...)), frame))
}

#' Find or set up Python
#'
#' The package ships its Python code and needs a Python with the usual scientific libraries. It
#' takes the one that you chose for reticulate; or else the one in R's own conda environment, if
#' that has statsmodels; or else reticulate sets one up. This happens on first use, so calling
#' `setup_python()` is needed only to do it now, to see the result, or to add libraries.
#'
#' @param packages More Python libraries for a Python that reticulate sets up, such as
#'   `"xgboost"`, `"stochtree"` or `"torch"`. Name them in each session that needs them.
#' @return The path of the Python in use.
#' @examples
#' \donttest{
#' setup_python()
#' }
#' @export
setup_python <- function(packages = character()) {
  if (length(packages)) reticulate::py_require(packages)
  hosted()
  reticulate::py_exe()
}

#' Read the Python manual of a function, learner or method
#'
#' Arguments are the same in both languages, and the Python package describes every one.
#'
#' @param name A public Python name, such as `"XLearner"` or `"Evaluation.policy"`.
#' @return The text, invisibly.
#' @examples
#' \donttest{
#' python_help("Evaluation.policy")
#' }
#' @export
python_help <- function(name) {
  text <- call_host("manual", name)
  writeLines(text)
  invisible(text)
}
