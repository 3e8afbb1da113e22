test_that("errors are R conditions in R's words, and users' names stay as they are", {
  expect_input_error(analyze(frame, costs), "found a data frame")
  expect_input_error(analyze(trial, costs, learner = 1), "such as causal_forest_learner()")
  expect_input_error(fit(causal_forest_learner(honesty = "yes"), trial), "TRUE or FALSE")
  expect_input_error(study(frame, "True", "treated", "x1"), "column 'True' is not in the data")
  expect_input_error(causal_forest_learner(num.trees = 5), "'num_trees'")
  expect_input_error(study(frame, "outcome", "treated", ~x1), "Name columns as text")
  expect_input_error(analysis$nothing, "'recommendation'")
  expect_error(python_estimator("no_such_library.Model"), class = "causaldecide_python_error")
})

test_that("warnings are R conditions, raised every time", {
  frame$x1[1:200] <- -999
  for (time in 1:2) {
    expect_warning(
      study(frame, "outcome", "treated", "x1"), "missing = c(-999)",
      fixed = TRUE, class = "causaldecide_statistical_warning"
    )
  }
  expect_no_warning(study(frame, "outcome", "treated", "x1", missing = -999))
})

test_that("in-sample estimates are refused after their trip through R", {
  expect_input_error(evaluate(trial, predict(analysis, frame), costs), "in-sample")
})

test_that("Ctrl-C stops a forest and a Python loop, and the session goes on", {
  child <- callr::r_session$new()
  withr::defer(child$close())
  child$run(function() {
    assign("sim", causaldecide::simulate_campaign("smooth", 5000), globalenv())
    causaldecide::causal_forest_learner()
  })
  interrupted <- function(job) {
    child$call(function(job) tryCatch(eval(job), interrupt = function(e) "stopped"), list(job))
    expect_identical(child$poll_process(2000), "timeout")
    child$interrupt()
    expect_identical(child$poll_process(20000), "ready")
    child$read()$result
  }
  forest <- quote(causaldecide::fit(
    causaldecide::causal_forest_learner(preset = "grf", num_trees = 20000), sim$study()
  ))
  expect_identical(interrupted(forest), "stopped")
  loop <- quote(causaldecide::cross_predict(
    causaldecide::t_learner(causaldecide::python_estimator(
      "sklearn.ensemble.GradientBoostingClassifier", n_estimators = 1e5
    )),
    sim$study()
  ))
  expect_identical(interrupted(loop), "stopped")
  expect_identical(child$run(function() sim$costs$gamma), 0.12)
})
