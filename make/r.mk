# The R package, the vignettes and the paper's experiment.
R_BUILD := $(CURDIR)/build/r
# These steps use the environment's own Python and need no network.
RUN_R := $(RUN) RETICULATE_PYTHON="$(ENV)/bin/python" R_LIBS="$(R_BUILD)/library"
ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
# Quarto finds its own parts through the variables that activation sets.
QUARTO := for script in "$(ENV)"/etc/conda/activate.d/quarto.sh "$(ENV)"/etc/conda/activate.d/deno*.sh; \
  do . "$$script"; done; $(RUN_R)
ROXYGEN := Rscript -e 'roxygen2::roxygenise(commandArgs(TRUE), load_code = "source")'

.PHONY: lint-r test-r test-vignettes r-manual r-library r-install vignettes paper

lint: lint-r
checks: test-r test-vignettes

lint-r: r-library
	$(RUN_R) LINTR_ERROR_ON_LINT=true Rscript -e \
	  'lintr::lint_dir(".", pattern = "[.]R$$", exclusions = list(".conda", ".peers", "build", "R/inst"))'

r-manual: env
	$(RUN) $(ROXYGEN) R

r-install: env
	$(RUN) R CMD INSTALL R

r-library: env
	mkdir -p "$(R_BUILD)/library"
	$(RUN_R) R CMD INSTALL --no-byte-compile --no-test-load --library="$(R_BUILD)/library" R

# R CMD check runs the examples and testthat. A note fails the step too.
test-r: env
	mkdir -p "$(R_BUILD)"
	echo 'options(repos = character())' > "$(R_BUILD)/offline.Rprofile"
	cd "$(R_BUILD)" && rm -f causaldecide_*.tar.gz && $(RUN) R CMD build ../../R
	cd "$(R_BUILD)" && $(RUN_R) $(ONE_THREAD) R_PROFILE_USER="$(R_BUILD)/offline.Rprofile" \
	  _R_CHECK_TESTS_NLINES_=0 R CMD check --no-manual --run-donttest causaldecide_*.tar.gz
	grep -qx 'Status: OK' "$(R_BUILD)/causaldecide.Rcheck/00check.log"

# HILLSTROM and CRITEO, if set, are the paths of those public files.
vignettes: r-library
	$(RUN) python vignettes/notebook.py
	$(QUARTO) HILLSTROM="$(abspath $(HILLSTROM))" CRITEO="$(abspath $(CRITEO))" quarto render vignettes

test-vignettes: r-library
	$(QUARTO) $(ONE_THREAD) VIGNETTE_ROWS=1500 quarto render vignettes --output-dir _small
	$(RUN) $(ONE_THREAD) python vignettes/notebook.py --check 1500

paper: env
	$(RUN) python -m causaldecide.paper --out benchmarks/output/paper \
	  $(if $(HILLSTROM),--hillstrom "$(HILLSTROM)") $(if $(CRITEO),--criteo "$(CRITEO)")
