test_that("a formula names the same study, wherever it stands", {
  rows <- frame[c("outcome", "treated", "x1", "x2", "region")]
  expected <- study(rows, "outcome", "treated", c("x1", "x2"))$settings()
  for (made in list(
    study(outcome ~ treated | x1 + x2, rows),
    study(outcome ~ treated | x1 + x2, data = rows),
    study(rows, outcome ~ treated | . - region),
    study(rows, formula = outcome ~ x1 + "x2", treatment = "treated")
  )) {
    expect_identical(made$settings(), expected)
  }
  expect_length(study(outcome ~ treated, rows)$covariates, 0)
  adjusted <- study(outcome ~ treated | ., rows, adjust_for = "region")
  expect_identical(c(adjusted$covariates, adjusted$adjust_for), c("x1", "x2", "region"))
})

test_that("a formula is never evaluated, and an unclear one is refused", {
  rows <- stats::setNames(frame[c("outcome", "treated", "x1")], c("a y", "w", "stop('run')"))
  expect_identical(study(`a y` ~ w | `stop('run')`, rows)$covariates, "stop('run')")
  expect_identical(study(`a y` ~ w | ., rows)$covariates, "stop('run')")
  expect_input_error(study(outcome ~ treated | x1 + stop("run"), frame), "only name columns")
  expect_input_error(study(outcome ~ x1 + treated, frame), "outcome ~ treatment | covariates")
  expect_input_error(study(~treated, frame), "outcome ~ treatment | covariates")
  expect_input_error(study(outcome ~ treated | . - vists, frame), "'vists'")
  expect_input_error(study(outcome ~ treated | x1, frame, covariates = "x2"), "leave out covar")
})

test_that("arms keep the order of a factor's levels", {
  order <- c("letter", "unused", "text", "none", "call")
  rows <- transform(shop, treated = factor(treated, order))
  made <- study(outcome ~ treated | x1, rows, control = "None")
  expect_identical(made$labels, c("none", "letter", "text", "call"))
  fitted <- analyze(made, offer_costs, learner = t_learner(), compare = list(), folds = 3)
  expect_identical(levels(tidy(fitted)$arm), made$labels[-1])
  expect_identical(levels(decide(fitted)$arm), made$labels)
  expect_identical(levels(decide(predict(fitted), offer_costs)$arm), made$labels)
})
