# The only code that calls grf. This file evaluates to one function, `function(name, arguments)`,
# which rpy2 calls when Python is the host and reticulate when R is. Forests travel inside
# environments, which neither converts. Results are doubles, text, raw vectors and lists of those.
local({
  hold <- function(forest) list2env(list(forest = forest), parent = emptyenv())

  # To grf, a one-dimensional array is not a vector.
  plain <- function(value) {
    if (is.list(value) && !is.object(value)) return(lapply(value, plain))
    if (length(dim(value)) == 1) as.vector(value) else value
  }

  coefficients <- function(test) {
    list(term = rownames(test), estimate = unname(test[, 1]), std_error = unname(test[, 2]),
         p_value = unname(test[, 4]))
  }

  # The call names its arguments rather than holding them, so errors do not print the data.
  call_with <- function(name, arguments) {
    symbols <- lapply(stats::setNames(nm = names(arguments)), as.name)
    do.call(getExportedValue("grf", name), symbols, envir = list2env(arguments))
  }

  refuse <- function(...) {
    stop("This forest holds the out-of-bag estimates of causaldecide's default learner, for ",
         "grf's summaries. Its trees are only a part of that learner, so this call would mislead. ",
         "Use the learner's own predict() or variable_importance(), or fit with preset = \"grf\".",
         call. = FALSE)
  }
  environment(refuse) <- baseenv()

  # Stands in for the trees. grf's compiled code turns them into a list before it does anything
  # else, which runs the binding. That holds even in a session that never loaded this package.
  withheld_trees <- function() {
    trees <- new.env(parent = emptyenv())
    makeActiveBinding("trees", refuse, trees)
    structure(trees, class = c("causaldecide_withheld", "environment"))
  }
  registerS3method("[[", "causaldecide_withheld", refuse)
  registerS3method("print", "causaldecide_estimates", function(x, ...) {
    cat("A grf", class(x)[1], "with causaldecide's out-of-bag estimates for", NROW(x$Y.orig),
        "rows, and without trees.\n")
    invisible(x)
  })

  functions <- list(
    about = function() {
      list(r_version = paste(R.version$major, R.version$minor, sep = "."), r_home = R.home(),
           grf_version = unname(getNamespaceVersion(loadNamespace("grf"))),
           grf_path = getNamespaceInfo("grf", "path"))
    },
    fit = function(kind, arguments, features) {
      colnames(arguments$X) <- unlist(features)
      if (kind == "multi_arm_causal_forest") arguments$W <- factor(arguments$W)
      hold(call_with(kind, arguments))
    },
    without_trees = function(kind, fields, features) {
      colnames(fields$X.orig) <- unlist(features)
      if (kind == "multi_arm_causal_forest") {
        fields$W.orig <- factor(fields$W.orig) # nolint: object_name_linter.
        columns <- c("Y.orig", "Y.hat")
        fields[columns] <- lapply(fields[columns], as.matrix)
      }
      fields$predictions <- as.matrix(fields$predictions)
      fields[c("debiased.error", "excess.error")] <- NA_real_
      fields[c("_ci_group_size", "_num_trees", "ci.group.size", "seed")] <- 2
      fields[["equalize.cluster.weights"]] <- isTRUE(fields[["equalize.cluster.weights"]])
      fields[["has.missing.values"]] <- anyNA(fields$X.orig)
      fields$clusters <- as.double(fields$clusters)
      fields[["_num_variables"]] <- ncol(fields$X.orig)
      fields[["_root_nodes"]] <- withheld_trees()
      hold(structure(fields, class = c(kind, "causaldecide_estimates", "grf")))
    },
    merge = function(shards) {
      forests <- lapply(unname(shards), function(held) held$forest)
      hold(grf::merge_forests(forests, compute.oob.predictions = FALSE))
    },
    predict = function(held, x, variance, threads) {
      loadNamespace("grf")
      fitted <- stats::predict(held$forest, x, estimate.variance = variance, num.threads = threads)
      list(estimate = as.double(fitted$predictions), rows = as.double(NROW(fitted$predictions)),
           variance = as.double(fitted$variance.estimates))
    },
    trees = function(held) {
      forest <- held$forest
      flat <- function(values) as.double(unlist(values, use.names = FALSE))
      children <- forest[["_child_nodes"]]
      list(roots = flat(forest[["_root_nodes"]]), sizes = flat(lengths(forest[["_split_vars"]])),
           left = flat(lapply(children, `[[`, 1)), right = flat(lapply(children, `[[`, 2)),
           column = flat(forest[["_split_vars"]]), threshold = flat(forest[["_split_values"]]),
           missing_left = flat(forest[["_send_missing_left"]]),
           filled = flat(lapply(forest[["_pv_values"]], lengths)),
           moments = flat(forest[["_pv_values"]]), width = flat(forest[["_pv_num_types"]]),
           group = flat(forest[["_ci_group_size"]]), class = class(forest)[1])
    },
    drawn = function(held) lapply(held$forest[["_drawn_samples"]], as.double),
    field = function(held, name) as.double(held$forest[[name]]),
    importance = function(held) as.double(grf::variable_importance(held$forest)),
    calibration = function(held) coefficients(grf::test_calibration(held$forest)),
    projection = function(held, x) coefficients(grf::best_linear_projection(held$forest, x)),
    serialize = function(held) serialize(held$forest, NULL, xdr = FALSE, version = 3),
    unserialize = function(bytes) hold(unserialize(bytes)),
    adopt = function(forest) {
      if (is.environment(forest)) forest <- forest$forest
      list(held = hold(forest), class = as.list(class(forest)))
    },
    training = function(held) {
      forest <- held$forest
      x <- as.matrix(forest[["X.orig"]])
      numbers <- list(x = x, y = forest[["Y.orig"]], w = forest[["W.orig"]],
                      weights = forest[["sample.weights"]],
                      clusters = match(forest[["clusters"]], forest[["clusters"]]))
      c(lapply(Filter(length, numbers), as.double),
        list(features = as.list(colnames(x)), labels = as.list(levels(forest[["W.orig"]]))))
    },
    settings = function(held) {
      forest <- held$forest
      stored <- c("ci.group.size", "equalize.cluster.weights", "seed")
      settings <- c(forest[["tunable.params"]], forest[intersect(stored, names(forest))])
      settings$num.trees <- forest[["_num_trees"]]
      # grf does not store this, but an honest tree's leaves hold only part of its sample.
      settings$honesty <- length(unlist(forest[["_leaf_samples"]][[1]])) <
        length(forest[["_drawn_samples"]][[1]])
      lapply(settings, as.double)
    }
  )

  function(name, arguments) {
    warned <- character()
    # These options change grf's seeding and printing; the user's own values are put back.
    previous <- options(grf.verbose = FALSE, grf.legacy.seed = FALSE)
    stream <- get0(".Random.seed", globalenv(), inherits = FALSE)
    on.exit({
      options(previous)
      if (is.null(stream)) {
        suppressWarnings(rm(".Random.seed", envir = globalenv()))
      } else {
        assign(".Random.seed", stream, globalenv()) # nolint: object_name_linter.
      }
    })
    result <- tryCatch(
      withCallingHandlers(
        list(value = do.call(functions[[name]], plain(arguments))),
        warning = function(condition) {
          warned <<- c(warned, conditionMessage(condition))
          invokeRestart("muffleWarning")
        }
      ),
      error = function(condition) list(error = conditionMessage(condition)),
      interrupt = function(condition) list(interrupted = 1)
    )
    c(result, list(warnings = as.list(warned)))
  }
})
