# The R package, the vignettes, the site and the paper's experiment.
R_BUILD := $(CURDIR)/build/r
SITE := $(CURDIR)/build/site
# These steps use the environment's own Python and need no network.
RUN_R := $(RUN) RETICULATE_PYTHON="$(ENV)/bin/python" R_LIBS="$(R_BUILD)/library"
ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
# Quarto finds its own parts through the variables that activation sets.
QUARTO := for script in "$(ENV)"/etc/conda/activate.d/quarto.sh "$(ENV)"/etc/conda/activate.d/deno*.sh; \
  do . "$$script"; done; $(RUN_R)
ROXYGEN := Rscript -e 'roxygen2::roxygenise(commandArgs(TRUE), load_code = "source")'

.PHONY: lint-r test-r test-vignettes r-manual r-library r-install site notebook vignettes paper

lint: lint-r
checks: test-r test-vignettes

lint-r: r-library
	$(RUN_R) LINTR_ERROR_ON_LINT=true Rscript -e \
	  'lintr::lint_dir(".", pattern = "[.]R$$", exclusions = list(".conda", ".peers", "build", "R/inst"))'

# roxygen2 looks up links between topics in the installed package.
r-manual: r-library
	$(RUN_R) $(ROXYGEN) R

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
site: r-library
	rm -rf "$(SITE)"
	$(RUN) python -m docs.site.build gather "$(SITE)"
	$(QUARTO) HILLSTROM="$(abspath $(HILLSTROM))" CRITEO="$(abspath $(CRITEO))" quarto render "$(SITE)"
	$(RUN) python -m docs.site.build check "$(SITE)/html"
	@echo "Open $(SITE)/html/index.html"

notebook: env
	$(RUN) python vignettes/notebook.py

vignettes: notebook site

test-vignettes: r-library
	$(RUN_R) $(ONE_THREAD) VIGNETTE_ROWS=1500 HILLSTROM= CRITEO= Rscript vignettes/knit.R build/vignettes
	$(RUN) $(ONE_THREAD) python vignettes/notebook.py --check 1500

paper: env
	$(RUN) python -m causaldecide.paper --out benchmarks/output/paper \
	  $(if $(HILLSTROM),--hillstrom "$(HILLSTROM)") $(if $(CRITEO),--criteo "$(CRITEO)")
