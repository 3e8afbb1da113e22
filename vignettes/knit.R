# Run both tabs of each vignette, and fail on any error. One process serves all, which is much
# quicker than Quarto. Usage: Rscript vignettes/knit.R OUTPUT_FOLDER [VIGNETTE.qmd ...]

arguments <- commandArgs(TRUE)
pages <- if (length(arguments) > 1) arguments[-1] else Sys.glob("vignettes/[1-9]*.qmd")
pages <- normalizePath(pages)
setup <- readLines("vignettes/_setup.qmd")
dir.create(arguments[1], showWarnings = FALSE, recursive = TRUE)
setwd(arguments[1])

for (page in pages) {
  lines <- readLines(page)
  lines <- append(lines, setup, match("{{< include _setup.qmd >}}", lines))
  name <- sub("[.]qmd$", "", basename(page))
  knitr::opts_chunk$set(error = FALSE, fig.path = paste0(name, "/"), fig.height = 4.2, dev = "png")
  took <- system.time(
    knitr::knit(text = lines, output = paste0(name, ".md"), quiet = TRUE, envir = new.env())
  )
  message(sprintf("%s: %.0f CPU seconds", name, sum(took[1:2])))
  # A page must not lean on what an earlier one imported or attached.
  reticulate::py_run_string(
    "[globals().pop(name) for name in list(globals()) if name != 'r' and name[0] != '_']"
  )
  detach("package:causaldecide")
}
