x <- stats::model.matrix(~ x1 + x2 + x3 + half - 1, transform(frame, half = x4 > 0))
rows <- transform(frame, half = x4 > 0)
own <- grf::causal_forest(x, frame$outcome, frame$treated, num.trees = 60, seed = 1)

test_that("a user's forest decides with grf's own predictions", {
  counting <- cost_benefit(b11 = 1, b10 = 1)
  expect_equal(decide(own, counting)$ecp, as.vector(predict(own)$predictions))
  expected <- predict(own, x[20:1, ], estimate.variance = TRUE)
  for (data in list(rows[20:1, ], x[20:1, 5:1])) {
    found <- decide(own, counting, data = data)
    expect_equal(found$ecp, expected$predictions)
    expect_equal(found$ecp_se, sqrt(expected$variance.estimates))
  }
  expect_match(attr(found, "notes"), "prediction for these rows")
})

test_that("a user's forest is regrown to be judged on its own rows", {
  result <- evaluate(trial, own, costs, draws = 100)
  expect_identical(result$n_rows, 960L)
  expect_match(result$notes, "regrown on the earlier folds")
  level <- grf::regression_forest(x, frame$outcome, num.trees = 10)
  expect_input_error(evaluate(trial, level, costs), "found 'regression_forest'")
})

test_that("our forests come back as grf's", {
  forests <- native_forests(analysis)
  expect_s3_class(forests$regression_forest, "regression_forest")
  expect_equal(
    grf::average_treatment_effect(forests$causal_forest)[["estimate"]],
    analysis$learner$average_effect()$estimate
  )
  expect_input_error(decide(forests$causal_forest, costs), "anchor")
})
