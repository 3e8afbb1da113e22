test_that("print, summary, tidy, glance and confint agree", {
  table <- summary(analysis)
  lead <- table[table$metric == "policy_profit" & table$ranker == "ecp", ][1, ]
  expect_output(print(analysis), analysis$verdict$headline, fixed = TRUE)
  expect_identical(tidy(analysis)$conf.low, table$conf_low)
  expect_identical(tidy(analysis, "curve", shares = c(0, 1))$share, rep(c(0, 1), 4))
  expect_identical(glance(analysis)$profit.low, lead$conf_low)
  expect_identical(glance(analysis$evaluation), glance(analysis))
  expect_identical(glance(analysis)$action, analysis$verdict$action)
  expect_identical(glance(analysis)$expected_loss, analysis$verdict$expected_loss)
  name <- "CausalForest:ecp:policy_profit"
  expect_identical(confint(analysis)[name, ], c(`2.5 %` = lead$conf_low, `97.5 %` = lead$conf_high))
  narrower <- confint(analysis, "policy_profit", level = 0.5)[name, ]
  expect_equal(narrower[["75 %"]] - narrower[["25 %"]], 1.349 * lead$std_error, tolerance = 0.02)
})

test_that("plots are ggplots of the evaluation's own figures", {
  line <- ggplot2::layer_data(plot(analysis), 4)
  expect_setequal(line$y, analysis$evaluation$curve()$profit)
  picture <- plot(analysis, "boundary", width = 4, height = 3, dpi = 50)
  pixels <- picture$layers[[1]]$geom_params$grob$raster
  expect_identical(dim(pixels), c(150L, 200L))
  expect_gt(length(unique(as.vector(pixels))), 20)
  expect_input_error(plot(analysis, "pie"), "'calibration'")
})

test_that("several arms under a budget lead with the spend curve", {
  drawn <- plot(shop_analysis)
  expect_setequal(ggplot2::layer_data(drawn, 3)$y, shop_analysis$evaluation$spend_curve()$profit)
  expect_identical(drawn$labels$x, "Spend per person")
})

test_that("an analysis without costs has effects and no verdict", {
  plain <- analyze(trial, learner = t_learner(), compare = list(), folds = 3)
  expect_identical(tidy(plain)$conf.low, summary(plain$effects)$conf_low)
  expect_identical(unname(confint(plain)[, 1]), summary(plain)$conf_low)
  expect_identical(rbind(glance(plain), glance(analysis))$action, c(NA, analysis$verdict$action))
  expect_s3_class(plot(plain, dpi = 30), "ggplot")
  expect_input_error(plot(plain, "profit"), "with_costs(analysis, costs)")
  counted <- decide(with_costs(plain, outcomes("more", 0.05)), frame, action = "target")
  expect_equal(counted$ecp, predict(plain, frame)$ite - 0.05)
})

test_that("the report is written", {
  path <- report(analysis, withr::local_tempfile(fileext = ".html"), title = "Spring mailing")
  expect_match(paste(readLines(path, warn = FALSE), collapse = ""), "Spring mailing")
})

test_that("scores, diagnostics, recalibration and other learners are usable", {
  boosting <- python_estimator("sklearn.ensemble.GradientBoostingClassifier", n_estimators = 5)
  held_out <- cross_predict(t_learner(boosting), trial)
  with_scores <- evaluate(trial, held_out, costs, scores = outcome_scores(trial))
  expect_identical(summary(with_scores), summary(evaluate(trial, held_out, costs)))
  expect_identical(diagnose(trial, with_scores)$overlap$rows, summary(trial)$rows)
  expect_identical(sum(is.na(recalibrate(trial, held_out)$ite)), 480L)
  expect_identical(evaluate(trial, NULL, costs, policies = list(all = TRUE))$n_rows, 1200L)
  expect_gt(stats::cor(predict(fit(dr_learner(), trial), frame)$ite, sim$truth$ite), 0.3)
})

test_that("the leaderboard and the targeting tools are usable", {
  board <- leaderboard(trial, list(one = s_learner(), two = t_learner()), costs, folds = 2)
  expect_setequal(summary(board)$learner, c("one", "two"))
  expect_contains(analysis$profile()$covariate, "region")
  rules <- rule_tree(analysis, depth = 2)
  expect_setequal(rules$apply(frame)$rule, summary(rules)$rule)
  expect_match(to_sql(rules, c("sales", "o'neill")), 'FROM "sales"."o\'neill"', fixed = TRUE)
  expect_s3_class(analysis$segments(c("region", "member")), "data.frame")
})
