# Values on their way to and from Python, where r_host/conversion.py is the other half.

to_python <- function(x) {
  if (is_handle(x)) return(handle_box(x))
  if (is.null(x) || inherits(x, "python.builtin.object")) return(x)
  if (inherits(x, "grf")) {
    held <- list2env(list(forest = x), parent = emptyenv())
    return(list(type = "forest", held = held, trees = as.integer(x[["_num_trees"]])))
  }
  if (is.data.frame(x) || is.matrix(x)) return(frame_to_python(as.data.frame(x)))
  if (is.list(x)) return(list_to_python(x))
  if (!is.atomic(x)) {
    abort(paste0("A ", class(x)[1], " cannot be used here. Name columns as text, such as \"x\"."))
  }
  vector_to_python(x)
}

list_to_python <- function(x) {
  labels <- names(x)
  if (is.null(labels)) return(collection("tuple", x))
  if (!all(nzchar(labels)) || anyDuplicated(labels)) {
    abort("Give every element of the list a name of its own, or give none a name.")
  }
  collection(if (isTRUE(attr(x, "lone"))) "named" else "dict", x)
}

collection <- function(type, x) {
  list(type = type, items = lapply(unname(x), to_python), names = as_text(names(x)))
}

as_text <- function(x) as.list(enc2utf8(as.character(x)))

# Whole numbers go as integers, so that 50 serves for 50L. I() keeps a double.
vector_to_python <- function(x) {
  if (is.factor(x) && length(x) == 1) x <- as.character(x)
  whole <- is.double(x) && !is.object(x) && !anyNA(x) &&
    all(x == round(x) & abs(x) <= .Machine$integer.max)
  if (whole) x <- as.integer(x)
  if (length(x) == 1) return(if (is.na(x)) NaN else as.vector(x))
  if (is.character(x) && !anyNA(x)) return(list(type = "list", items = as_text(x)))
  list(type = "vector", column = column_to_python(x))
}

# R often leaves stray names on a vector, so they count only for these arguments. For a lone value,
# see `Named` in conversion.py.
named_by_arm <- c("capacity", "share", "eligible", "propensity", "budget", "budget_per_row")

keep_names <- function(x, argument) {
  named <- is.atomic(x) && !is.null(names(x)) && !is.logical(x)
  if (!named || !argument %in% c(named_by_arm, "forecast")) return(x)
  structure(as.list(x), lone = length(x) == 1)
}

# What decide() says of a list as a whole.
list_attributes <- c(
  "action", "allocation", "profit", "extra_outcomes", "no_forecast", "drift", "revenue"
)

frame_to_python <- function(x) {
  extra <- attributes(x)[intersect(list_attributes, names(attributes(x)))]
  if (is_long(x)) x <- index_by_row(x)
  index <- attr(x, "causaldecide_index")
  list(
    type = "frame", items = lapply(unname(as.list(x)), column_to_python),
    names = as_text(names(x)), rows = nrow(x), attributes = collection("dict", extra),
    index = if (!is.null(index)) column_to_python(index)
  )
}

column_to_python <- function(x) {
  column <- function(type, values, ...) list(type = type, values = as.array(values), ...)
  if (inherits(x, c("Date", "POSIXt"))) return(column("time", as.double(as.POSIXct(x))))
  if (is.list(x) || NCOL(x) > 1) return(column("nested", logical(NROW(x))))
  # Long ids would be rounded as doubles.
  if (inherits(x, "integer64")) x <- as.character(x)
  if (is.factor(x) || is.character(x)) {
    labels <- if (is.factor(x)) levels(x) else unique(as.vector(x))
    labels <- labels[!is.na(labels)]
    codes <- match(x, labels, nomatch = 0L) - 1L
    return(column(if (is.factor(x)) "factor" else "text", codes, levels = as_text(labels)))
  }
  x <- as.vector(unclass(x))
  if (!anyNA(x) && (is.logical(x) || is.integer(x))) return(column("numbers", x))
  column(if (is.logical(x)) "logical" else "numbers", as.double(x))
}

# `origin` says how to remake any handle in a new session: see handles.R.
from_python <- function(x, origin = list()) {
  switch(x$type,
    plain = x$value,
    forest = x$held$forest,
    object = new_handle(x$box, unlist(x$classes), origin),
    list = stats::setNames(lapply(x$items, from_python), unlist(x$names)),
    frame = frame_from_python(x),
    stats::setNames(column_from_python(x), unlist(x$names))
  )
}

frame_from_python <- function(x) {
  frame <- list2DF(lapply(x$items, column_from_python), x$rows)
  names(frame) <- as.character(x$names)
  if (!is.null(x$row_names)) row.names(frame) <- from_python(x$row_names)
  extra <- Filter(length, from_python(x$attributes))
  for (name in names(extra)) attr(frame, name) <- extra[[name]]
  frame
}

column_from_python <- function(x) {
  values <- as.vector(x$values)
  if (x$type %in% c("factor", "text")) {
    labels <- as.character(x$levels)
    values <- labels[replace(values, values < 0, NA) + 1L]
    return(if (x$type == "factor") factor(values, labels) else values)
  }
  values[is.nan(values)] <- NA
  if (x$type == "time") .POSIXct(values, "UTC") else as.vector(values, x$type)
}

# Results with a row per input row keep the input's row names.
with_row_names <- function(result, input) {
  if (is.data.frame(input) && .row_names_info(input) > 0 && nrow(input) == nrow(result)) {
    row.names(result) <- attr(input, "row.names")
  }
  result
}
