truth <- offers$truth
best <- decide(truth, offers$costs)

test_that("limits by arm are named vectors or lists, and a lone name is not lost", {
  given <- function(...) c(table(decide(truth, offers$costs, ...)$arm))
  expect_identical(given(capacity = c(call = 30))[["call"]], 30L)
  expect_gt(given(capacity = c(call = 30))[["letter"]], 30)
  expect_identical(given(capacity = c(call = 30)), given(capacity = list(call = 30)))
  both <- given(capacity = c(call = 3, total = 99))
  expect_identical(both[c("none", "call")], c(none = 801L, call = 3L))
  expect_input_error(given(capacity = c(cal = 30)), "'cal'")
  expect_input_error(given(capacity = c(call = 30, 99)), "a name of its own")
  expect_input_error(given(capacity = c(30, 99)), "c(30, 99)")
  expect_input_error(given(budget = c(call = 30)), "budget")
  shares <- subset(shop_analysis$evaluation$arms(share = c(call = 0.01)), metric == "share")
  expect_lte(shares$estimate[shares$arm == "call"], 0.0101)
  expect_gt(sum(shares$estimate), 0.1)
  listed <- decide(shop_analysis, shop, "target", capacity = c(text = 5))
  expect_lte(sum(listed$arm == "text"), 5)
  expect_false(any(listed$arm == "call" & !shop$has_phone))
})

test_that("with one treatment, a stray name means nothing", {
  expect_identical(sum(decide(sim$truth, costs, capacity = c(may = 30))$treat), 30L)
})

test_that("a long table may be sorted and merged", {
  expect_identical(truth$row, rep(1:900, each = 3))
  sorted <- tibble::as_tibble(truth[order(truth$ite), ])
  expect_identical(decide(sorted, offers$costs), best)
  merged <- merge(sorted, data.frame(row = 900:1, has_phone = rev(shop$has_phone)))
  expect_identical(
    decide(merged, offers$costs, eligible = c(call = "has_phone")),
    decide(sorted, offers$costs, eligible = list(call = "has_phone"), data = shop)
  )
  expect_identical(
    decide(sorted, offers$costs, holdout = 0.2), decide(truth, offers$costs, holdout = 0.2)
  )
  expect_identical(decide(truth[names(truth) != "row"], offers$costs, data = shop), best)
  expect_input_error(decide(rbind(truth, truth), offers$costs), "two lines for the same row")
})

test_that("a long table may be filtered, by row or by line", {
  some <- decide(truth[truth$row %in% c(700, 8, 20), ], offers$costs, data = shop)
  expect_identical(row.names(some), c("8", "20", "700"))
  expect_identical(some$ecp, best$ecp[c(8, 20, 700)])
  lines <- truth[c(1, 5, 9), ]
  answer <- decide(lines, offers$costs)
  expect_identical(as.character(answer$best_arm), as.character(lines$arm))
  nobody <- decide(truth[c(3, 4), ], offers$costs, capacity = 0)
  expect_identical(as.character(nobody$arm), c("none", "none"))
  expect_equal(answer$ecp, 100 * lines$ite - c(2, 4, 9))
  expect_input_error(decide(truth, offers$costs, data = shop[1:10, ]), "the whole data frame")
})

test_that("held-out estimates survive sorting, also where an arm is left out", {
  two <- study(
    shop, "outcome", "treated", offers$covariates, treated = c("text", "call"), control = "none"
  )
  held_out <- cross_predict(t_learner(), two, folds = 3)
  expect_identical(unique(held_out$row), which(shop$treated != "letter"))
  judged <- function(table) summary(evaluate(two, table, offers$costs[-2], draws = 100))
  expect_identical(judged(held_out[order(held_out$ite), ]), judged(held_out))
})

test_that("predictions for named rows, one row and none are long too", {
  expect_identical(predict(shop_analysis, shop[c(9, 4), ])$row, rep(1:2, each = 3))
  expect_identical(nrow(decide(predict(shop_analysis, shop[9, ]), offer_costs)), 1L)
  expect_identical(names(predict(shop_analysis, shop[0, ])), names(predict(shop_analysis, shop)))
})
