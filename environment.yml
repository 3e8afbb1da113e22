# Python, R and Quarto. The other Python libraries come from pyproject.toml, through `make env`.
name: causaldecide
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Not yet 3.15, for which stochtree and rpy2 have no build.
  - python=3.14
  - pip>=25.1
  # Forests. grf is built for no later R.
  - r-base=4.5
  - r-grf>=2.4,<3
  # From here, since pip would need a recent compiler to build it against this R.
  - rpy2>=3.6,<3.7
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
