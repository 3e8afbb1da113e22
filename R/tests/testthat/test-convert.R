test_that("every kind of column reaches Python and comes back", {
  odd <- data.frame(
    w = c(0L, 1L), y = c(TRUE, TRUE, FALSE, FALSE), number = c(1.5, NA, Inf, -2),
    flag = c(TRUE, NA, FALSE, TRUE), text = c("NA", NA, "\u4e2d", iconv("\u00e9", to = "latin1")),
    level = factor(c("b", NA, "b", "a"), c("b", "a", "unused")),
    time = .POSIXct(c(0, NA, 86400, 1e9), "UTC"), `a <b>` = 1:4,
    check.names = FALSE
  )
  expect_identical(study(odd, "y", "w", character())$data, odd)
})

test_that("tibbles, text, factors and matrix columns give the same estimates", {
  expected <- cross_predict(t_learner(), trial)
  other <- tibble::as_tibble(frame)
  other$region <- as.character(other$region)
  other$x1 <- matrix(other$x1)
  other$treated <- factor(other$treated, labels = c("None", "Mail"))
  other$notes <- as.list(seq_len(nrow(other)))
  same <- study(other, "outcome", "treated", covariates, treated = "mail")
  expect_identical(cross_predict(t_learner(), same, folds = 5L), expected)
  expect_identical(class(expected), "data.frame")
  expect_identical(sum(is.na(expected$ite) & !is.nan(expected$ite)), 240L)
})

test_that("a missing integer is missing, and a missing outcome is refused", {
  expect_identical(is.na(trial$data$visits), is.na(frame$visits))
  frame$outcome[1:3] <- NA
  expect_input_error(study(frame, "outcome", "treated", "x1"), "missing in 3 of 1,200 rows")
})

test_that("rows are matched by position, also where an arm is left out", {
  frame$arm <- ifelse(seq_len(1200) %% 4 == 0, "other", c("none", "mail")[frame$treated + 1])
  two <- study(frame, "outcome", "arm", sim$covariates, treated = "mail", control = "none")
  held_out <- cross_predict(t_learner(), two)
  kept <- frame$arm != "other"
  expect_identical(as.integer(row.names(held_out)), which(kept))
  judged <- function(estimates, rule) {
    summary(evaluate(two, estimates, costs, policies = list(today = rule), draws = 100))
  }
  expect_identical(
    judged(tibble::as_tibble(held_out), frame$x2 > 0), judged(held_out, frame$x2[kept] > 0)
  )
  expect_input_error(judged(held_out[order(held_out$ite), ], TRUE), "made for other rows")
  expect_input_error(decide(held_out, costs, data = frame), "1200 rows and estimates 900")
})

test_that("one row, no rows and row names work", {
  whole <- predict(analysis, frame)
  expect_equal(predict(analysis, frame[7, ])[1:3], whole[7, 1:3], tolerance = 1e-12)
  expect_identical(dim(predict(analysis, frame[0, ])), c(0L, ncol(whole)))
})

test_that("a large summary table is analysed in bundles, and its list is of people", {
  cells <- expand.grid(y = 0:1, w = 0:1, x = 0:1)
  cells$people <- c(9000, 1000, 9000, 1000, 9000, 1000, 7000, 3000)
  bundled <- study(cells, "y", "w", "x", counts = "people")
  expect_lt(nrow(bundled$data), 10000)
  costs <- campaign(value = 100, contact = 5)
  analysis <- analyze(bundled, costs, learner = t_learner(), compare = list())
  expect_equal(glance(analysis)$nobs, 40000)
  listed <- augment(analysis)
  expect_equal(c(nrow(listed), sum(listed$.treat), sum(listed$x[listed$.treat])), c(4, 2, 2) * 1e4)
})

test_that("strata, codes and counts reach the study", {
  cells <- expand.grid(y = 0:1, w = 0:1, store = c(101, 205, 310), wave = 1:2)
  cells$people <- 10 + seq_len(24)
  answer <- study(
    cells, "y", "w", "store",
    strata = c("store", "wave"), categorical = "store", counts = "people"
  )
  expect_equal(sum(summary(answer)$rows), sum(cells$people))
  expect_identical(answer$blocks$names, c("store", "wave"))
  expect_gt(ncol(answer$x), 1)
  rated <- study(transform(cells, y = y + wave), "y", "w", "store", outcome_type = "amount")
  expect_identical(rated$family$name, "amount")
})

test_that("per-row costs and totals arrive", {
  estimates <- data.frame(ite = 0.2, p11 = c(0.95, 0.25), fee = 1, row.names = c("a", "b"))
  answer <- decide(estimates, cost_benefit(b11 = 10, b10 = 10, c11 = list("fee", 3), c01 = "fee"))
  expect_equal(answer$ecp, c(-1.85, 0.25))
  expect_identical(answer["b", "treat"], TRUE)
  expect_equal(attr(answer, "allocation")$expected_spend, 1.75)
})
