test_that("saveRDS and save_analysis both survive a new R session", {
  cheaper <- with_costs(analysis, campaign(value = 100, contact = 1))
  files <- c(withr::local_tempfile(), withr::local_tempfile())
  saveRDS(list(cheaper, analysis$evaluation, trial), files[1], compress = FALSE)
  save_analysis(cheaper, files[2])
  answer <- callr::r(args = list(files, frame), function(files, frame) {
    library(causaldecide)
    saved <- readRDS(files[1])
    list(
      decide(saved[[1]], frame), decide(load_analysis(files[2]), frame),
      summary(saved[[2]]), summary(saved[[3]])
    )
  })
  decisions <- quietly(decide(cheaper, frame))
  expect_identical(answer, list(decisions, decisions, summary(analysis), summary(trial)))
})

test_that("objects do not change", {
  learner <- t_learner()
  learner$fit(trial)
  expect_input_error(predict(learner, frame), "Call fit(learner, study) first")
  expect_identical(update(learner, n_jobs = 2)$n_jobs, 2L)
  expect_null(learner$n_jobs)
  expect_input_error(learner$n_jobs <- 2, "cannot be changed")
})

test_that("set.seed() is honoured, and a seed leaves R's stream alone", {
  effects <- function(seed, ...) {
    learner <- causal_forest_learner(num_trees = 20, ...)
    withr::with_seed(seed, predict(fit(learner, trial), frame[1:20, ])$ite)
  }
  expect_identical(effects(1), effects(1))
  expect_false(identical(effects(1), effects(2)))
  expect_identical(effects(1, random_state = 7), effects(2, random_state = 7))
  drawn <- function(seed) withr::with_seed(seed, simulate_campaign(n = 5, random_state = NULL)$data)
  expect_identical(drawn(1), drawn(1))
  expect_false(identical(drawn(1), drawn(2)))
  after <- withr::with_seed(3, {
    cross_predict(causal_forest_learner(num_trees = 20), trial, folds = 2)
    stats::runif(1)
  })
  expect_identical(after, withr::with_seed(3, stats::runif(1)))
})
