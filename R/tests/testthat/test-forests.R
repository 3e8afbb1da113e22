x <- stats::model.matrix(~ x1 + x2 + x3 + half - 1, transform(frame, half = x4 > 0))
rows <- transform(frame, half = x4 > 0)
users <- grf::causal_forest(x, frame$outcome, frame$treated, num.trees = 60, seed = 1)

test_that("a user's forest decides with grf's own predictions", {
  counting <- cost_benefit(b11 = 1, b10 = 1)
  expect_equal(decide(users, counting)$ecp, as.vector(predict(users)$predictions))
  expected <- predict(users, x[20:1, ], estimate.variance = TRUE)
  for (data in list(rows[20:1, ], x[20:1, 5:1])) {
    answer <- decide(users, counting, data = data)
    expect_equal(answer$ecp, expected$predictions)
    expect_equal(answer$ecp_se, sqrt(expected$variance.estimates))
  }
  expect_match(attr(answer, "notes"), "prediction for these rows")
})

test_that("a user's forest is regrown to be judged on its own rows", {
  result <- evaluate(trial, users, costs, draws = 100)
  expect_identical(result$n_rows, 960L)
  expect_match(result$notes, "regrown on the earlier folds")
  level <- grf::regression_forest(x, frame$outcome, num.trees = 10)
  expect_input_error(evaluate(trial, level, costs), "found 'regression_forest'")
})

test_that("our forests come back as grf's", {
  forests <- native_forests(analysis)
  expect_s3_class(forests$regression_forest, "regression_forest")
  theirs <- grf::average_treatment_effect(forests$causal_forest)
  ours <- analysis$learner$average_effect()
  scores <- outcome_scores(trial)
  expect_equal(ours$estimate, mean(scores$s11 - scores$s10), tolerance = 1e-10)
  expect_lt(abs(ours$estimate - theirs[["estimate"]]), theirs[["std.err"]] / 2)
  expect_gt(stats::cor(predict(forests$causal_forest)$predictions, predict(analysis)$ite), 0.8)
  expect_error(predict(forests$causal_forest, forests$causal_forest$X.orig), "mislead")
  expect_input_error(decide(forests$causal_forest, costs), "anchor")
})

test_that("plain forests are grf's own, and predict in threads without calling R", {
  learner <- causal_forest_learner(preset = "grf", num_trees = 20, random_state = 1, n_jobs = 2)
  fitted <- fit(learner, trial)
  forest <- native_forests(fitted)$causal_forest
  expected <- predict(forest, fitted$forest_inputs(frame)$causal_forest)$predictions
  expect_equal(predict(fitted, frame[rep(1:1200, 35), ])$ite, rep(expected, 35), tolerance = 1e-10)
})

test_that("the default learner fits with several threads", {
  learner <- causal_forest_learner(num_trees = 50, n_jobs = 2)
  threaded <- analyze(trial, costs, learner = learner, compare = list(), folds = 3)
  expect_equal(glance(threaded), glance(analysis), tolerance = 1e-10)
})

test_that("a user's forests for several arms and for an amount decide and are judged", {
  x <- as.matrix(shop[offers$covariates])
  several <- grf::multi_arm_causal_forest(x, shop$spend, shop$treated, num.trees = 40, seed = 1)
  answer <- decide(several, offer_costs, capacity = c(call = 7))
  expect_equal(answer$ecp_letter, 0.5 * predict(several)$predictions[, "letter - none", 1] - 4)
  expect_identical(sum(answer$arm == "call"), 7L)
  expect_gt(sum(answer$treat), 7)
  expect_match(evaluate(shop_trial, several, offer_costs, draws = 100)$notes, "regrown")
  amount <- grf::causal_forest(x, shop$spend, shop$treated != "none", num.trees = 40, seed = 1)
  expect_equal(decide(amount, offer_costs$text)$ecp, 0.5 * c(predict(amount)$predictions) - 2)
})
