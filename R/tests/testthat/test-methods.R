test_that("print, summary, tidy, glance and confint agree", {
  table <- summary(analysis)
  lead <- table[table$metric == "policy_profit" & table$ranker == "ecp", ][1, ]
  expect_output(print(analysis), analysis$verdict$headline, fixed = TRUE)
  expect_identical(tidy(analysis, "summary")$conf.low, table$conf_low)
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

test_that("tidy gives each arm's effect, which agrees with the difference in means", {
  effects <- tidy(shop_analysis)
  expect_identical(effects$term, c("text", "letter", "call"))
  means <- tapply(shop$spend, shop$treated, mean)
  plain <- means[effects$term] - means[["none"]]
  expect_lt(max(abs(effects$estimate - plain) / effects$std.error), 1)
  expect_identical(tidy(shop_analysis$evaluation), effects)
  narrower <- tidy(shop_analysis, conf.level = 0.5)
  expect_true(all(narrower$conf.low > effects$conf.low))
  expect_equal(unname(confint(shop_analysis, "average_effect", 0.5)[, 1]), narrower$conf.low)
  expect_identical(tidy(analysis, "subgroups", "x1")$conf.low, analysis$subgroups("x1")$conf_low)
})

test_that("augment adds estimates and decisions to the rows, one line each", {
  studied <- augment(analysis)
  expect_equal(studied$.ite, predict(analysis, frame)$ite)
  expect_identical(studied$.treat, decide(analysis)$treat)
  rows <- tibble::as_tibble(shop[c(9, 4, 77), ])
  wide <- augment(shop_analysis, newdata = rows, action = "target", capacity = 1)
  expect_identical(wide[names(rows)], rows)
  long <- predict(shop_analysis, rows)
  expect_identical(wide$.ite_call, long$ite[long$arm == "call"])
  expect_identical(wide$.arm, decide(shop_analysis, rows, "target", capacity = 1)$arm)
  expect_identical(augment(analysis$learner, frame[1:2, ])$.ite, studied$.ite[1:2])
  expect_input_error(augment(analysis$learner), "newdata=")
})

test_that("with_costs takes limits, and lifts them", {
  expect_identical(sum(decide(with_costs(analysis, capacity = 7), action = "target")$treat), 7L)
  capped <- with_costs(shop_analysis, capacity = c(text = 5), budget = NULL)
  expect_identical(capped$settings$capacity, list(text = 5L))
  expect_null(capped$settings$budget)
})

test_that("an analysis without costs has effects and no verdict", {
  plain <- analyze(trial, learner = t_learner(), compare = list(), folds = 3)
  expect_identical(tidy(plain, "effects")$conf.low, summary(plain$effects)$conf_low)
  expect_identical(unname(confint(plain)[, 1]), summary(plain)$conf_low)
  expect_identical(rbind(glance(plain), glance(analysis))$action, c(NA, analysis$verdict$action))
  expect_match(plot(plain)$labels$x, "Effect on")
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
