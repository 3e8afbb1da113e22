test_that("R and a separate Python agree, and each opens the other's file", {
  folder <- withr::local_tempdir()
  path <- function(name) file.path(folder, name)
  write_exactly <- function(rows, name) {
    exact <- lapply(rows, function(x) if (is.double(x)) sprintf("%.17g", x) else x)
    utils::write.csv(exact, path(name), row.names = FALSE, fileEncoding = "UTF-8")
  }
  write_exactly(frame, "frame.csv")
  write_exactly(shop, "shop.csv")
  export_model(shop_analysis, path("from_r.cdm"))
  save_analysis(analysis, path("from_r"))
  status <- system2(
    setup_python(), shQuote(c(test_path("parity.py"), folder)),
    env = paste0("PYTHONPATH=", shQuote(system.file("python", package = "causaldecide")))
  )
  expect_identical(status, 0L)

  expect_close <- function(ours, name) {
    theirs <- utils::read.csv(path(name))
    numbers <- names(Filter(is.numeric, theirs))
    expect_identical(names(ours), names(theirs))
    expect_gte(length(numbers), 4)
    expect_identical(unname(is.na(ours[numbers])), unname(is.na(theirs[numbers])))
    expect_lt(max(abs(ours[numbers] - theirs[numbers]), na.rm = TRUE), 1e-10)
    expect_identical(sum(ours[["holdout"]] != (theirs[["holdout"]] == "True")), 0L)
  }
  decisions <- quietly(decide(analysis, frame, budget = 3000))
  expect_close(predict(analysis, frame), "estimates.csv")
  expect_close(analysis$held_out$CausalForest, "held_out.csv")
  expect_close(summary(analysis), "summary.csv")
  expect_close(analysis$evaluation$curve(), "curve.csv")
  expect_close(decisions, "decisions.csv")
  expect_close(decisions, "decisions_from_r.csv")
  loaded <- load_analysis(path("from_python"))
  expect_close(quietly(decide(loaded, frame, budget = 3000)), "decisions.csv")
  expect_close(summary(loaded), "summary.csv")
  expect_close(decide(analysis, frame, "treat_all", holdout = 0.3), "held_back.csv")

  expect_close(summary(shop_analysis), "shop_summary.csv")
  expect_close(predict(shop_analysis, shop)[-1], "shop_estimates.csv")
  expect_close(shop_analysis$evaluation$spend_curve(), "shop_curve.csv")
  model <- load_analysis(path("from_python.cdm"))
  listed <- decide(model, shop, "target", capacity = c(call = 50), holdout = 0.3)
  expect_close(listed, "shop_list.csv")
  expect_close(listed, "shop_list_from_r.csv")
  expect_close(explain(model, shop), "shop_explained.csv")
  expect_close(summary(measure(listed, shop, offer_costs, "spend")), "shop_measured.csv")
  expect_close(summary(plan(0.1, 0.02, campaign(100, 1.5), population = 2e5)), "plan.csv")
})

python_defaults <- function(name) {
  inspect <- reticulate::import("inspect")
  parameters <- inspect$signature(reticulate::import("pkgutil")$resolve_name(name))$parameters
  lapply(reticulate::import_builtins()$dict(parameters), function(parameter) parameter$default)
}

test_that("R's arguments and defaults are Python's", {
  twins <- c(
    study = "Study", cost_benefit = "CostBenefit", campaign = "CostBenefit.campaign",
    prevention = "CostBenefit.prevention", analyze = "analyze", cross_predict = "cross_predict",
    decide.default = "decide", evaluate = "evaluate", outcome_scores = "outcome_scores",
    diagnose = "diagnose", recalibrate = "recalibrate", recalibration = "Recalibration.fit",
    leaderboard = "leaderboard", outcomes = "CostBenefit.outcomes",
    measure = "measure", plan.default = "plan",
    simulate_campaign = "datasets.simulate", simulate_madelon = "datasets.simulate_madelon"
  )
  learners <- unlist(reticulate::import("causaldecide.r_host.spelling")$learner_names())
  twins[learners] <- names(learners)
  for (name in names(twins)) {
    ours <- as.list(formals(get(name, asNamespace("causaldecide"))))
    ours$formula <- NULL
    theirs <- python_defaults(paste0("causaldecide:", twins[[name]]))
    if (!"..." %in% names(ours) || name %in% c(learners, "study")) {
      expect_setequal(setdiff(names(ours), "..."), names(theirs))
    }
    expect_in(names(ours), c(names(theirs), "..."))
    defaults <- lapply(Filter(Negate(is.name), ours), eval)
    expect_equal(defaults, lapply(theirs[names(defaults)], unlist), label = name)
  }
})

test_that("the libraries that R asks for are those of pyproject.toml", {
  text <- paste(readLines(file.path(python_folder(), "pyproject.toml")), collapse = "\n")
  expect_identical(requirements(), reticulate::import("tomllib")$loads(text)$project$dependencies)
})

test_that("every Python learner has its R function", {
  functions <- reticulate::import("causaldecide.r_host.spelling")$learner_names()
  expect_setequal(unlist(functions), grep("_learner$", ls("package:causaldecide"), value = TRUE))
  for (class in names(functions)) {
    expect_match(paste(deparse(get(functions[[class]])), collapse = ""), dQuote(class, FALSE))
  }
})
