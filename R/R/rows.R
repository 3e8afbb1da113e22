# R's data frames have no index. These give Python one, where position is not enough.

#' Estimates for several arms
#'
#' With several arms, a table of estimates is long: it has a line for each row and treated arm. The
#' column `arm` names the arm, and `row` is the row's number in the data frame that was given.
#'
#' Lines are matched by `row`, so you may sort the table, filter it, or merge other columns into it.
#' [decide()] gives a decision for each row that is left, in the order of `row`. It never gives a
#' row an arm whose line is gone. Its `data` is still the whole data frame.
#'
#' A table from another package needs `row`, `arm`, `ite`, and `p11` or `mean_treated`. Without
#' `row`, each arm's lines must be in the rows' order.
#'
#' @examples
#' \donttest{
#' estimates <- data.frame(
#'   row = c(2, 1, 1, 2), arm = c("text", "text", "call", "call"),
#'   ite = c(0.05, 0.01, 0.2, 0.06), p11 = c(0.35, 0.11, 0.3, 0.36)
#' )
#' decide(estimates, lapply(c(text = 2, call = 9), campaign, value = 100), control = "none")
#' }
#' @name long_estimates
NULL

is_long <- function(x) {
  is.data.frame(x) && all(c("row", "arm", "ite") %in% names(x)) &&
    ("control" %in% names(x) || anyDuplicated(x$row) > 0)
}

with_index <- function(x, index) structure(x, causaldecide_index = index)

row_labels <- function(row) {
  if (!is.numeric(row) && !anyNA(row)) return(as.character(row))
  if (anyNA(row) || any(row != round(row) | abs(row) > .Machine$integer.max)) {
    abort("In every line of the estimates, 'row' must hold a row's number.", column = "row")
  }
  as.integer(row)
}

index_by_row <- function(x) {
  x$row <- row_labels(x$row)
  arms <- unique(x$arm)
  if (length(arms) > 1 && !anyDuplicated(x$row)) {
    # Python takes lines whose index never repeats to be in the rows' order, so add empty ones.
    every_arm <- rep(arms, nrow(x))
    x <- x[rep(seq_len(nrow(x)), each = length(arms)), ]
    x$ite[x$arm != every_arm] <- NA
    x$arm <- every_arm
  }
  x <- x[order(x$row, x$arm, method = "radix"), ]
  if (any(x$row[-1] == x$row[-nrow(x)] & x$arm[-1] == x$arm[-nrow(x)], na.rm = TRUE)) {
    abort(paste(
      "The estimates have two lines for the same row and arm. If they are for several data frames,",
      "predict for those together, or renumber 'row'."
    ), column = "row")
  }
  with_index(x[names(x) != "row"], x$row)
}

# The rows of `data` that a long table is about.
rows_left <- function(rows, data) {
  if (!is.data.frame(data) && !is.matrix(data)) return(data)
  if (identical(rows, seq_len(nrow(data)))) return(data)
  if (!all(rows %in% seq_len(nrow(data)))) {
    abort(paste(
      "The estimates' 'row' goes up to", max(rows), "but data has", nrow(data), "rows. Give the",
      "whole data frame that they were made for."
    ), argument = "data")
  }
  as.data.frame(data)[rows, , drop = FALSE]
}

# Frames whose row names become their index. Numbers serve only if all of them have numbers.
index_by_names <- function(frames) {
  labels <- lapply(frames, attr, "row.names")
  if (!all(vapply(labels, is.integer, NA))) labels <- lapply(labels, as.character)
  Map(with_index, frames, labels)
}
