#' @importFrom ggplot2 autoplot
#' @export
ggplot2::autoplot

#' Plots
#'
#' Every kind of the Python package's plots, as ggplot layers of the same tables: see
#' `python_help("plot")`. Add themes, labels, scales and layers as usual. Lines and points map
#' `series` to `colour`, and shading and bars map it to `fill`. `plot()` and `autoplot()` are the
#' same.
#'
#' @param x,object An analysis, an evaluation, a [plan()] or the result of [measure()]; for the
#'   kinds that they allow, costs or diagnostics.
#' @param kind Such as `"profit"`, `"spend"`, `"qini"`, `"effects"`, `"subgroups"` or
#'   `"calibration"`. By default `"profit"`; `"spend"` for several arms under a budget; and
#'   `"effects"` without costs. A plan has `"gain"` and `"power"`.
#' @param ... That kind's options.
#' @param width,height,dpi Only `dpi` is used, as the resolution of a figure of [reproduce_paper()],
#'   which is a picture. Size a plot with [ggplot2::ggsave()].
#' @return A ggplot, whose `$data` has the figures of all its layers.
#' @examples
#' \donttest{
#' autoplot(campaign(value = 100, contact = 2, incentive = 10)) + ggplot2::theme_bw()
#' }
#' @export
plot.causaldecide_object <- function(x, kind = NULL, ..., width = NULL, height = NULL, dpi = 150) {
  if (!identical(class(x), "causaldecide_object")) {
    return(draw_chart(call_host("chart", x, kind, ...)))
  }
  pixels <- grDevices::as.raster(call_host("pixels", x, dpi), max = 255)
  ggplot2::ggplot() + ggplot2::annotation_custom(grid::rasterGrob(pixels)) + ggplot2::theme_void()
}

#' @rdname plot.causaldecide_object
#' @export
autoplot.causaldecide_object <- function(object, ...) plot(object, ...)

#' @export
plot.causaldecide_cost_benefit <- function(x, kind = "boundary", ...) {
  plot.causaldecide_object(x, kind, ...)
}

#' @export
plot.causaldecide_diagnostics <- function(x, kind = "balance", ...) {
  plot.causaldecide_object(x, kind, ...)
}

# The geoms of a chart, from the back to the front. reporting/plots/chart.py describes them.
filled_geoms <- c("area", "band", "cells", "bars")
chart_geoms <- c(filled_geoms, "dots", "mark", "line", "points")

draw_chart <- function(chart) {
  named_rows <- !is.list(chart$y)
  layers <- lapply(Filter(function(layer) nrow(layer$table) > 0, chart$layers), with_series)
  geoms <- vapply(layers, `[[`, "", "geom")
  filled <- geoms %in% filled_geoms
  zero <- if (named_rows) {
    ggplot2::geom_vline(xintercept = 0, colour = "grey60")
  } else {
    ggplot2::geom_hline(yintercept = 0, colour = "grey60")
  }
  ggplot2::ggplot(do.call(rbind, lapply(layers, `[[`, "table"))) +
    (if (chart$zero_line) zero) +
    lapply(layers[order(match(geoms, chart_geoms))], ggplot_layer, named_rows) +
    series_scale(layers[!filled], "colour", 1) +
    series_scale(layers[filled], "fill", 2) +
    chart_axes(chart, named_rows) +
    ggplot2::theme_minimal() +
    ggplot2::theme(legend.position = "top", legend.box = "vertical",
                   legend.spacing.y = grid::unit(0, "lines"), legend.margin = ggplot2::margin())
}

# A layer that has no place in the legend goes by its colour.
with_series <- function(layer) {
  table <- layer$table
  table[setdiff(c("y", "low", "high", "height", "count"), names(table))] <- NA_real_
  layer$series <- c(layer$label, layer$look$colour)[1]
  layer$table <- data.frame(geom = layer$geom, series = layer$series, table)
  layer
}

ggplot_layer <- function(layer, named_rows) {
  table <- layer$table
  look <- layer$look
  dashes <- sub("dashdot", "dotdash", look$dashes)
  width <- look$size / ggplot2::.pt
  stroke <- function(...) columns(x = "x", y = "y", colour = "series", ...)
  shade <- function(...) columns(x = "x", fill = "series", ...)
  shape <- c(o = 16, s = 15, D = 18, `^` = 17, v = 6)[[look$marker]]
  switch(layer$geom,
    line = ggplot2::geom_path(stroke(), table, linetype = dashes, linewidth = width),
    mark = ggplot2::geom_vline(
      columns(xintercept = "x", colour = "series"), table, linetype = dashes, linewidth = width,
      show.legend = if (is.null(layer$label)) FALSE else NA
    ),
    band = ggplot2::geom_ribbon(shade(ymin = "low", ymax = "high"), table, alpha = look$opacity),
    area = ggplot2::geom_polygon(shade(y = "y"), table, alpha = look$opacity),
    cells = ggplot2::geom_tile(
      shade(y = "y", alpha = "count"), table[!is.na(table$count), ],
      width = ggplot2::resolution(table$x, FALSE), height = ggplot2::resolution(table$y, FALSE),
      show.legend = c(fill = NA, alpha = FALSE)
    ),
    bars = ggplot2::geom_col(
      shade(y = "y"), table, width = table$height[1], orientation = "y", position = "identity"
    ),
    dots = ggplot2::geom_point(stroke(), table, alpha = look$opacity, size = 0.5),
    points = if (all(is.na(table$low))) {
      ggplot2::geom_point(stroke(), table, shape = shape, size = look$marker_size / 2, na.rm = TRUE)
    } else {
      ends <- if (named_rows) stroke(xmin = "low", xmax = "high") else
        stroke(ymin = "low", ymax = "high")
      ggplot2::geom_pointrange(ends, table, shape = shape, size = 0.4, na.rm = TRUE)
    }
  )
}

series_scale <- function(layers, aesthetic, order) {
  if (length(layers) == 0) return(NULL)
  colours <- vapply(layers, function(layer) layer$look$colour, "")
  names(colours) <- vapply(layers, `[[`, "", "series")
  labels <- unique(unlist(lapply(layers, `[[`, "label")))
  ggplot2::scale_discrete_manual(
    aesthetic, name = NULL, values = colours[!duplicated(names(colours))], breaks = labels,
    guide = ggplot2::guide_legend(order = order, ncol = 3)
  )
}

chart_axes <- function(chart, named_rows) {
  ticks <- function(axis) {
    function(at) {
      text <- format(at * if (axis$percent) 100 else 1, big.mark = ",", trim = TRUE,
                     scientific = FALSE)
      paste0(text, if (axis$percent) "%")
    }
  }
  rows <- seq_along(chart$y) - 1
  list(
    ggplot2::scale_x_continuous(labels = ticks(chart$x)),
    if (named_rows) {
      ggplot2::scale_y_reverse(breaks = rows, labels = chart$y, minor_breaks = NULL)
    } else {
      ggplot2::scale_y_continuous(labels = ticks(chart$y))
    },
    ggplot2::coord_cartesian(chart$x$limits, if (!named_rows) chart$y$limits),
    ggplot2::labs(x = chart$x$label, y = if (!named_rows) chart$y$label, subtitle = chart$message)
  )
}

columns <- function(...) do.call(ggplot2::aes, lapply(list(...), as.name))
