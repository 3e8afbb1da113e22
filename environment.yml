name: causaldecide
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  # The package
  - numpy>=2.0.1
  - pandas>=2.2.2
  - scipy>=1.13
  - scikit-learn>=1.7,<1.10
  - statsmodels>=0.14.2,<0.16
  - joblib>=1.4
  - lazy-loader>=0.4
  - threadpoolctl>=3.1
  - matplotlib-base>=3.9
  - jinja2>=3.1
  - typer>=0.18
  - tqdm>=4.66
  - pooch>=1.8
  - pyarrow>=16
  - numba>=0.61
  - highspy>=1.13
  - python-calamine>=0.3
  - xlsxwriter>=3.2
  - openpyxl>=3.1
  # Forests
  - r-base=4.5
  - r-grf>=2.4,<3
  - rpy2>=3.6,<3.7
  # Optional parts that the tests use
  - polars>=1.0
  - python-duckdb>=1.2
  - py-xgboost-cpu>=2.1.4
  - dask-core
  - distributed
  - ipykernel
  - nbclient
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
  # Checks
  - pytest
  - pytest-xdist
  - hypothesis
  - ruff
  - mypy
  - hatchling
  - editables
  - python-build
  # Not on conda-forge in a build that solves with the rest
  - pip:
      - pyreadstat>=1.2.8
      - import-linter>=2.6
