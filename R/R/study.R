#' Describe a trial or an observational study
#'
#' The one door for data. Factors, text, logicals and `NA` in covariates all work. Case and stray
#' spaces in labels do not matter. Rows are always matched by position, never by row names.
#'
#' A formula such as `bought ~ mailed | age + region` names the outcome, the treatment and the
#' covariates. It may come before or after `data`. Among the covariates, `.` is every column that
#' has no other role, and `-` leaves one out. A formula only names columns, and is never evaluated.
#'
#' If the treatment is a factor, the treated arms keep the order of its levels.
#'
#' @param data A data frame or tibble.
#' @param outcome,treatment Column names. The outcome is binary or an amount, and the treatment has
#'   a control and up to 20 other arms.
#' @param covariates Names of columns that were known before treatment; `character()` for none.
#' @param treated,control Labels, needed unless the column is 0/1, logical or yes/no. `control`
#'   alone takes every other label as an arm. `treated` is one label or several, and leaves the rows
#'   of other arms out.
#' @param positive The binary outcome that counts as 1, unless that is plain.
#' @param propensity The chance of treatment: `NULL` to estimate it, `"randomized"` for a constant
#'   one, a number, or a column name. With several arms, numbers or columns named by arm:
#'   `c(text = 0.4, call = 0.1)`.
#' @param cluster The column of groups that were assigned together.
#' @param weights The column of sampling weights.
#' @param missing Codes for a missing value, such as -999. They apply at prediction too.
#' @param outcome_type `"binary"` or `"amount"`. By default two values are binary, and more than
#'   five numbers an amount.
#' @param strata The column, or columns, of the blocks within which treatment was assigned.
#' @param categorical Covariates that are codes, although they are written in digits.
#' @param counts The column that says how many people each row stands for.
#' @param adjust_for Columns that remove confounding and noise, but on which estimates and lists may
#'   not depend, such as a period or a protected attribute.
#' @param accept The findings of the audit to overrule, by the names that their messages give. The
#'   report lists them.
#' @param formula `outcome ~ treatment | covariates`, in place of those three arguments.
#' @param ... Further arguments of the Python function.
#' @return A study. `summary()` gives each arm's size and mean outcome; see also [members].
#' @examples
#' \donttest{
#' mail <- data.frame(sent = c("yes", "no"), bought = c(1, 0, 1, 1, 0, 0, 1, 0))
#' study(mail, outcome = "bought", treatment = "sent", treated = "yes", covariates = character())
#' study(bought ~ sent, mail)
#' }
#' @export
study <- function(data, outcome, treatment, covariates, treated = NULL, control = NULL,
                  positive = NULL, propensity = NULL, cluster = NULL, weights = NULL,
                  missing = NULL, outcome_type = NULL, strata = NULL, categorical = NULL,
                  counts = NULL, adjust_for = NULL, accept = NULL, formula = NULL, ...) {
  arguments <- read_formula(given_arguments())
  # A data.table can change in place, and then the call could not be repeated.
  cheap <- !inherits(arguments[["data"]], "data.table")
  call_python("causaldecide.r_host.helpers:study", arguments, cheap = cheap)
}

#' What each outcome is worth under each treatment
#'
#' `cost_benefit()` takes the whole matrix. `campaign()` and `prevention()` are everyday spellings.
#' Each entry is a number, the name of a column of per-row values known before treatment, or a
#' `list()` of those, which are added. Costs are positive amounts. Where the outcome is an amount,
#' `value`, `incentive` and `loss` are per unit of it, so `value = 0.4` is a margin of 40%.
#' `outcomes()` counts outcomes and not money.
#'
#' For several arms, give one of these for all, or a list of them named by arm.
#'
#' @param b11,b10,b01,b00 Benefits. The first digit is the outcome, the second the treatment.
#' @param c11,c10,c01,c00 Costs, likewise.
#' @param value What outcome 1 is worth.
#' @param contact Paid for every treated row.
#' @param incentive Paid only for treated rows with outcome 1.
#' @param loss What outcome 1, the bad event, costs.
#' @param want Whether `"more"` or `"fewer"` outcomes are wanted. `NULL` means money.
#' @param threshold The least effect worth treating for: 1 over the largest acceptable number needed
#'   to treat.
#' @return Costs, with `$gamma`, `$delta`, `$ecp()` and other [members].
#' @examples
#' \donttest{
#' campaign(value = 100, contact = 2, incentive = 10)
#' outcomes("fewer", threshold = 0.02)
#' }
#' @export
cost_benefit <- function(b11 = 0, b10 = 0, b01 = 0, b00 = 0, c11 = 0, c10 = 0, c01 = 0, c00 = 0,
                         want = NULL) {
  call_python("CostBenefit", given_arguments(), cheap = TRUE)
}

#' @rdname cost_benefit
#' @export
campaign <- function(value, contact = 0, incentive = 0) {
  call_python("CostBenefit.campaign", given_arguments(), cheap = TRUE)
}

#' @rdname cost_benefit
#' @export
prevention <- function(loss, contact = 0) {
  call_python("CostBenefit.prevention", given_arguments(), cheap = TRUE)
}

#' @rdname cost_benefit
#' @export
outcomes <- function(want = "more", threshold = 0) {
  call_python("CostBenefit.outcomes", given_arguments(), cheap = TRUE)
}

#' Simulated campaigns, and Hillstrom's e-mail trial
#'
#' `simulate_campaign()` draws from a world whose probabilities are known, and `simulate_madelon()`
#' in the manner of Olaya and others (2021). `fetch_hillstrom()` reads Kevin Hillstrom's 64,000
#' customers (MineThatData e-mail challenge, 2008), downloading them once.
#'
#' @param world Such as `"smooth"`, `"step"`, `"rare"`, `"confounded"`, `"clustered"` or `"bank"`.
#'   `"offers"` has several arms, `"spend"` and `"measurement"` an amount, and `"offers_spend"`
#'   both.
#' @param n,n_covariates Rows and covariates.
#' @param random_state A seed, or `NULL` to draw one from R's stream, which honours [set.seed()].
#' @param path A local copy to read instead.
#' @param ... Further arguments of the Python function.
#' @return A simulation has `$data`, `$truth`, `$costs`, `$covariates` and `$study()`.
#'   `fetch_hillstrom()` returns a data frame.
#' @examples
#' \donttest{
#' head(simulate_campaign("step", 1000)$truth)
#' }
#' @export
simulate_campaign <- function(world = "smooth", n = 10000, n_covariates = 12, random_state = 0,
                              ...) {
  call_python("datasets.simulate", given_arguments(), cheap = TRUE)
}

#' @rdname simulate_campaign
#' @export
simulate_madelon <- function(n = 10000, random_state = 0, ...) {
  call_python("datasets.simulate_madelon", given_arguments(), cheap = TRUE)
}

#' @rdname simulate_campaign
#' @export
fetch_hillstrom <- function(path = NULL, ...) {
  if (is.character(path)) path <- path.expand(path)
  call_python("datasets.fetch_hillstrom", given_arguments())
}
