# The peers that run in R. Each takes X, Y, W (0 for the control, then 1, 2, ...), clusters, the new
# rows and a size, and returns matrices with a row per new row and a column per treated arm.
list(
  grf = function(x, y, w, clusters, new, trees) {
    if (length(clusters) == 0) clusters <- NULL
    effect <- if (max(w) == 1) {
      grf::causal_forest(x, y, w, clusters = clusters, num.trees = trees, seed = 1)
    } else {
      grf::multi_arm_causal_forest(x, y, factor(w), clusters = clusters, num.trees = trees,
                                   seed = 1)
    }
    found <- stats::predict(effect, new, estimate.variance = TRUE)
    ite <- matrix(found$predictions, nrow(new))
    # One regression forest gives the first treated arm's mean, and the effects give the others'.
    treated <- grf::regression_forest(x[w == 1, ], y[w == 1], clusters = clusters[w == 1],
                                      num.trees = trees, seed = 100001)
    level <- stats::predict(treated, new, estimate.variance = max(w) == 1)
    list(ite = ite, ite_se = sqrt(found$variance.estimates),
         p11 = level$predictions + ite - ite[, 1], p11_se = sqrt(c(numeric(), level$variance)))
  },
  bart = function(x, y, w, clusters, new, sweeps) {
    set.seed(1)
    grow <- function(..., chains = 4) {
      dbarts::bart2(..., n.chains = chains, n.burn = sweeps * 2 / 3, n.samples = sweeps / 3,
                    n.threads = 1, combineChains = TRUE, verbose = FALSE)
    }
    chance <- grow(x, w, test = new, n.trees = 75, chains = 1)
    new <- cbind(new, e = colMeans(stats::pnorm(chance$yhat.test)))
    fit <- grow(cbind(x, e = colMeans(stats::pnorm(chance$yhat.train)), w = w), y, n.trees = 200,
                test = rbind(cbind(new, w = 1), cbind(new, w = 0)))
    draws <- if (all(y %in% 0:1)) stats::pnorm(fit$yhat.test) else fit$yhat.test
    treated <- draws[, seq_len(nrow(new))]
    ite <- treated - draws[, -seq_len(nrow(new))]
    list(ite = colMeans(ite), ite_se = apply(ite, 2, stats::sd),
         p11 = colMeans(treated), p11_se = apply(treated, 2, stats::sd))
  }
)
