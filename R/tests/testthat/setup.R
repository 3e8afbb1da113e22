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

# Three offers, and an amount as the outcome.
offers <- simulate_campaign("offers", 900, n_covariates = 5)
offer_costs <- lapply(c(text = 2, letter = 4, call = 9), campaign, value = 0.5)
shop <- withr::with_seed(2, transform(
  offers$data,
  spend = round(outcome * rgamma(900, 20, 0.1), 2), has_phone = x3 > -1, id = 9000 - seq_len(900)
))
shop_trial <- study(
  shop, "spend", "treated", offers$covariates,
  control = "none", propensity = c(text = 0.25, letter = 0.25, call = 0.25)
)
shop_analysis <- analyze(
  shop_trial, offer_costs,
  learner = anchor_learner("light"), compare = list(), folds = 3, budget = 2000,
  eligible = c(call = "has_phone"), row_name = c("person", "people"), currency = "$"
)

quietly <- function(code) suppressWarnings(code, classes = "causaldecide_statistical_warning")

expect_input_error <- function(code, text) {
  testthat::expect_error(code, text, fixed = TRUE, class = "causaldecide_input_error")
}
