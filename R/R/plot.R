#' Plots
#'
#' Every kind of the Python package's plots, as a ggplot: see `python_help("plot")`. The profit and
#' Qini curves are made of ggplot layers, and can be restyled. The other kinds, and those two when
#' given options, are drawn by the Python package and placed in the ggplot as a picture.
#'
#' @param x An analysis or an evaluation; for the kinds that they allow, costs or diagnostics.
#' @param kind Such as `"profit"`, `"qini"`, `"boundary"` or `"calibration"`.
#' @param ... That kind's options.
#' @param width,height,dpi The size of a picture, in inches, and its resolution.
#' @return A ggplot.
#' @export
plot.causaldecide_object <- function(x, kind = "profit", ..., width = 7, height = 4.5, dpi = 150) {
  judged <- inherits(x, c("causaldecide_analysis", "causaldecide_evaluation"))
  if (judged && isTRUE(kind %in% c("profit", "qini")) && ...length() == 0) {
    return(curve_plot(evaluation_of(x), kind))
  }
  arguments <- list(x, kind, width = width, height = height, dpi = dpi, ...)
  pixels <- call_python("causaldecide.r_host.hosted:draw", arguments)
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

curve_plot <- function(evaluation, kind) {
  curves <- if (kind == "profit") evaluation$curve() else evaluation$qini_curve()
  curves$value <- curves[[if (kind == "profit") "profit" else "outcomes"]]
  curves$learner <- factor(curves$learner, unique(curves$learner))
  curves$ranker <- factor(toupper(curves$ranker), c("ECP", "ITE", "RULE"))
  random <- curves[curves$share == 1, ]
  colours <- c(ECP = "#0072B2", ITE = "#E69F00", RULE = "#009E73")
  ggplot2::ggplot(curves, columns(x = "share", y = "value")) +
    ggplot2::geom_hline(yintercept = 0, colour = "grey60") +
    ggplot2::geom_segment(
      columns(xend = "share", yend = "value"), random, x = 0, y = 0, linetype = "dotted"
    ) +
    ggplot2::geom_ribbon(
      columns(ymin = "band_low", ymax = "band_high", fill = "ranker"), alpha = 0.15
    ) +
    ggplot2::geom_line(columns(colour = "ranker"), linewidth = 0.8) +
    ggplot2::facet_wrap("learner") +
    ggplot2::scale_colour_manual("Ranker", values = colours, aesthetics = c("colour", "fill")) +
    ggplot2::scale_x_continuous(labels = function(share) paste0(100 * share, "%")) +
    ggplot2::labs(
      x = "Share treated",
      y = if (kind == "profit") "Held-out profit per row" else "Extra outcomes per row",
      caption = sprintf(
        "Shaded: %g%% simultaneous bands. Dotted: a random list.", 100 * evaluation$level
      )
    ) +
    ggplot2::theme_minimal() +
    ggplot2::theme(legend.position = "top", panel.spacing = grid::unit(1.5, "lines"))
}

columns <- function(...) do.call(ggplot2::aes, lapply(list(...), as.name))
