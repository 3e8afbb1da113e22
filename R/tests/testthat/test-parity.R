test_that("R and a separate Python agree, and each opens the other's file", {
  folder <- withr::local_tempdir()
  path <- function(name) file.path(folder, name)
  exact <- lapply(frame, function(x) if (is.double(x)) sprintf("%.17g", x) else x)
  utils::write.csv(exact, path("frame.csv"), row.names = FALSE, fileEncoding = "UTF-8")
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
})

python_defaults <- function(name) {
  inspect <- reticulate::import("inspect")
  found <- inspect$signature(reticulate::import("pkgutil")$resolve_name(name))$parameters
  lapply(reticulate::import_builtins()$dict(found), function(parameter) parameter$default)
}

test_that("R's arguments and defaults are Python's", {
  twins <- c(
    study = "Study", cost_benefit = "CostBenefit", campaign = "CostBenefit.campaign",
    prevention = "CostBenefit.prevention", analyze = "analyze", cross_predict = "cross_predict",
    decide.default = "decide", evaluate = "evaluate", outcome_scores = "outcome_scores",
    diagnose = "diagnose", recalibrate = "recalibrate", recalibration = "Recalibration.fit",
    causal_forest_learner = "CausalForest", s_learner = "SLearner", t_learner = "TLearner",
    leaderboard = "leaderboard",
    simulate_campaign = "datasets.simulate", simulate_madelon = "datasets.simulate_madelon"
  )
  for (name in names(twins)) {
    ours <- as.list(formals(get(name, asNamespace("causaldecide"))))
    theirs <- python_defaults(paste0("causaldecide:", twins[[name]]))
    if (!"..." %in% names(ours)) expect_identical(names(ours), names(theirs))
    expect_in(names(ours), c(names(theirs), "..."))
    defaults <- lapply(Filter(Negate(is.name), ours), eval)
    expect_equal(defaults, lapply(theirs[names(defaults)], unlist), label = name)
  }
})

test_that("every Python learner has its R function", {
  functions <- reticulate::import("causaldecide.r_host.spelling")$learner_names()
  expect_setequal(unlist(functions), grep("_learner$", ls("package:causaldecide"), value = TRUE))
  for (class in names(functions)) {
    expect_match(paste(deparse(get(functions[[class]])), collapse = ""), dQuote(class, FALSE))
  }
})
