sim <- simulate_campaign("smooth", 1200, n_covariates = 5)
costs <- sim$costs
frame <- withr::with_seed(1, transform(
  sim$data,
  region = factor(sample(c("north", "sud-\u00e9st", NA), 1200, TRUE)),
  visits = sample(c(1:4, NA), 1200, TRUE),
  member = sample(c(TRUE, FALSE, NA), 1200, TRUE)
))
covariates <- c(sim$covariates, "region", "visits", "member")
trial <- study(frame, outcome = "outcome", treatment = "treated", covariates = covariates)
analysis <- analyze(
  trial, costs,
  learner = causal_forest_learner(num_trees = 50), compare = t_learner(), folds = 3
)

# This small trial is undecided, and decide() says so each time.
quietly <- function(code) suppressWarnings(code, classes = "causaldecide_statistical_warning")

expect_input_error <- function(code, text) {
  testthat::expect_error(code, text, fixed = TRUE, class = "causaldecide_input_error")
}
