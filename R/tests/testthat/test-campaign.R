model <- load_analysis(export_model(shop_analysis, withr::local_tempfile(fileext = ".cdm")))
listed <- decide(model, shop, "target", holdout = 0.3)
measured <- measure(listed, shop, offer_costs, "spend")

test_that("a loaded model predicts, decides and explains as its analysis does", {
  expect_s3_class(model, "causaldecide_model")
  expect_identical(predict(model, shop)$ite, predict(shop_analysis, shop)$ite)
  expect_identical(listed, decide(shop_analysis, shop, "target", holdout = 0.3))
  rows <- shop[c(9, 4, 77), ]
  expect_equal(rowSums(explain(model, rows)), setNames(decide(model, rows)$ecp, c(9, 4, 77)))
  free <- campaign(value = 0.5)
  expect_identical(decide(model, shop, costs = free), decide(with_costs(model, free), shop))
})

test_that("drift is a data frame, and a broken column is refused in R's words", {
  expect_identical(nrow(attr(listed, "drift")), 0L)
  broken <- transform(shop, x1 = 100 * x1 + 500, x2 = 100 * x2 + 500, x4 = 100 * x4 + 500)
  expect_input_error(decide(model, broken), "drift = 'warn'")
  answer <- quietly(decide(model, broken, "target", drift = "ignore"))
  expect_setequal(attr(answer, "drift")$column, c("x1", "x2", "x4"))
  expect_null(attr(answer, "profit"))
})

test_that("a measurement finds the forecast, or is given it", {
  expect_equal(measured$forecast, attr(listed, "profit"))
  bare <- cbind(shop["id"], listed)
  expect_null(measure(bare, shop, offer_costs, "spend")$forecast)
  given <- measure(bare, shop, offer_costs, "spend", forecast = unlist(attr(listed, "profit")))
  expect_identical(given$forecast$estimate, measured$forecast$estimate)
  expect_identical(tidy(measured)$forecast[1], measured$forecast$estimate)
  expect_output(print(measured), measured$headline, fixed = TRUE)
  expect_s3_class(plot(measured), "ggplot")
})

test_that("results are matched by id or by row names, and never by a doubtful order", {
  profit <- function(...) measure(..., costs = offer_costs, outcome = "spend")$profit
  ranked <- listed[order(listed$rank), ]
  buyers <- shop[shop$spend > 0, ]
  expect_equal(profit(ranked, tibble::as_tibble(buyers), id = "id", absent = 0, data = shop),
               measured$profit)
  expect_equal(profit(ranked, buyers, absent = 0), measured$profit)
  expect_input_error(profit(ranked, shop), "id=")
  expect_input_error(profit(listed, tibble::as_tibble(buyers), absent = 0), "id=")
})

test_that("a plan is for a first trial or for an analysis", {
  first <- plan(effect = 0.02, base_rate = 0.1)
  expected <- stats::power.prop.test(p1 = 0.1, p2 = 0.12, power = 0.8)$n
  expect_equal(summary(first)$rows, 2 * expected, tolerance = 0.002)
  expect_s3_class(plot(first, "power"), "ggplot")
  expect_identical(format(plan(analysis, 1e5, fixed_cost = 9)),
                   format(analysis$plan(1e5, fixed_cost = 9)))
})

test_that("a saved analysis keeps only the columns that it uses or is asked to", {
  path <- withr::local_tempfile(fileext = ".cdz")
  kept <- function(...) names(load_analysis(save_analysis(shop_analysis, path, ...))$study$data)
  expect_identical(setdiff(kept(keep = "id"), kept()), "id")
})
