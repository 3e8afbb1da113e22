# Python, R and Quarto. The Python libraries come from pyproject.toml, through `make env`.
name: causaldecide
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Not yet 3.15, for which stochtree has no build.
  - python=3.14
  - pip>=25.1
  # Forests. grf is built for no later R.
  - r-base=4.5
  - r-grf>=2.4,<3
  # The R package and the vignettes
  - r-reticulate>=1.41
  - r-generics
  - r-ggplot2
  - r-tibble
  - r-testthat
  - r-withr
  - r-callr
  - r-pkgload
  - r-lintr
  - r-roxygen2
  - r-knitr
  - r-rmarkdown
  - quarto
