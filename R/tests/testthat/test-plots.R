geoms <- function(plot) vapply(plot$layers, function(layer) class(layer$geom)[1], "")

test_that("plots are ggplot layers of the evaluation's own figures, and can be restyled", {
  drawn <- autoplot(analysis, compare = NULL)
  curve <- subset(analysis$evaluation$curve(), learner == "CausalForest" & ranker == "ecp")
  line <- match("GeomPath", geoms(drawn))
  expect_equal(ggplot2::layer_data(drawn, line)$y, curve$profit)
  expect_equal(ggplot2::layer_data(drawn, match("GeomRibbon", geoms(drawn)))$ymin, curve$band_low)
  grey <- suppressMessages(drawn + ggplot2::scale_colour_grey(start = 0.5, end = 0.5))
  expect_identical(unique(ggplot2::layer_data(grey, line)$colour), "#808080")
  expect_input_error(plot(analysis, "pie"), "'calibration'")
})

test_that("every kind is drawn without a picture or a warning", {
  withr::local_pdf(NULL)
  for (kind in names(reticulate::import("causaldecide.reporting")$KINDS)) {
    drawn <- plot(if (kind %in% c("arms", "spend", "ecp")) shop_analysis else analysis, kind)
    expect_false("GeomCustomAnn" %in% geoms(drawn))
    expect_gt(nrow(drawn$data), 0)
    expect_no_warning(ggplot2::ggplot_build(drawn))
  }
})

test_that("several arms under a budget lead with the spend curve", {
  drawn <- plot(shop_analysis)
  line <- subset(drawn$data, series == "All arms")
  curve <- subset(shop_analysis$evaluation$spend_curve(line$x / 900), ranker == "ecp")
  expect_equal(line$y, 900 * curve$profit)
  expect_identical(drawn$labels$x, "Spent on a list of 900 people ($)")
})

test_that("a finished figure is placed as a picture", {
  figure <- call_python("matplotlib.figure:Figure", list(figsize = list(4, 3)))
  expect_identical(dim(plot(figure, dpi = 50)$layers[[1]]$geom_params$grob$raster), c(150L, 200L))
})
