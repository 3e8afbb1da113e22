#' Plots
#'
#' Every kind of the Python package's plots, as a ggplot: see `python_help("plot")`. The profit,
#' spend and Qini curves are made of ggplot layers, and can be restyled. The other kinds, and those
#' three when given options, are drawn by the Python package and placed in the ggplot as a picture.
#'
#' @param x An analysis, an evaluation, a [plan()] or the result of [measure()]; for the kinds that
#'   they allow, costs or diagnostics.
#' @param kind Such as `"profit"`, `"spend"`, `"qini"`, `"arms"`, `"boundary"` or `"calibration"`.
#'   By default `"profit"`; `"spend"` for several arms under a budget; and `"effects"` without
#'   costs. A plan has `"gain"` and `"power"`.
#' @param ... That kind's options.
#' @param width,height,dpi The size of a picture, in inches, and its resolution.
#' @return A ggplot.
#' @export
plot.causaldecide_object <- function(x, kind = NULL, ..., width = 7, height = 4.5, dpi = 150) {
  if (inherits(x, c("causaldecide_analysis", "causaldecide_evaluation"))) {
    if (is.null(kind)) kind <- call_python("causaldecide.reporting.plots:leading_kind", list(x))
    if (...length() == 0 && has_layers(x, kind)) return(curve_plot(evaluation_of(x), kind))
  }
  pixels <- call_host("draw", x, kind, width = width, height = height, dpi = dpi, ...)
  ggplot2::ggplot() +
    ggplot2::annotation_custom(grid::rasterGrob(grDevices::as.raster(pixels, max = 255))) +
    ggplot2::theme_void()
}

#' @export
plot.causaldecide_cost_benefit <- function(x, kind = "boundary", ...) {
  plot.causaldecide_object(x, kind, ...)
}

#' @export
plot.causaldecide_diagnostics <- function(x, kind = "balance", ...) {
  plot.causaldecide_object(x, kind, ...)
}

# Where a curve does not apply, the Python package says why.
has_layers <- function(x, kind) {
  if (identical(kind, "spend")) return(x$words$money && any(spend_per_row(x) > 0))
  identical(kind, "qini") || (identical(kind, "profit") && !lacks_costs(x))
}

spend_per_row <- function(x) {
  everyone <- evaluation_of(x)$treat_all()
  everyone$estimate[everyone$metric == "spend"]
}

curve_plot <- function(evaluation, kind) {
  words <- evaluation$words
  curves <- evaluation[[c(profit = "curve", spend = "spend_curve", qini = "qini_curve")[[kind]]]]()
  curves$value <- curves[[if (kind == "qini") "outcomes" else "profit"]]
  curves$learner <- factor(curves$learner, unique(curves$learner))
  curves$ranker <- factor(toupper(curves$ranker), c("ECP", "ITE", "RULE"))
  by_share <- kind != "spend"
  random <- if (by_share) {
    ends <- curves[curves$share == 1, ]
    ggplot2::geom_segment(
      columns(xend = "share", yend = "value"), ends, x = 0, y = 0, linetype = "dotted"
    )
  }
  colours <- c(ECP = "#0072B2", ITE = "#E69F00", RULE = "#009E73")
  ggplot2::ggplot(curves, columns(x = if (by_share) "share" else "spend", y = "value")) +
    ggplot2::geom_hline(yintercept = 0, colour = "grey60") +
    random +
    ggplot2::geom_ribbon(
      columns(ymin = "band_low", ymax = "band_high", fill = "ranker"), alpha = 0.15
    ) +
    ggplot2::geom_line(columns(colour = "ranker"), linewidth = 0.8) +
    ggplot2::facet_wrap("learner") +
    ggplot2::scale_colour_manual(
      "Ranked by", values = colours, aesthetics = c("colour", "fill"),
      labels = c(ECP = paste("Expected", words$profit), ITE = "Effect", RULE = "Your rule")
    ) +
    (if (by_share) ggplot2::scale_x_continuous(labels = \(share) paste0(100 * share, "%"))) +
    ggplot2::labs(
      x = if (by_share) paste("Share of", words$rows, "treated") else paste("Spend per", words$row),
      y = paste("Held-out", if (kind == "qini") "gain in outcomes" else words$profit, "per",
                words$row),
      caption = paste0(
        "Shaded: ", 100 * evaluation$level, "% simultaneous bands.",
        if (by_share) " Dotted: a random list."
      )
    ) +
    ggplot2::theme_minimal() +
    ggplot2::theme(legend.position = "top", panel.spacing = grid::unit(1.5, "lines"))
}

columns <- function(...) do.call(ggplot2::aes, lapply(list(...), as.name))
