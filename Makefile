# Every target builds the environment in .conda/ first, if it is missing or out of date.
ENV := $(CURDIR)/.conda
CONDA ?= $(firstword $(shell command -v micromamba; command -v mamba; command -v conda; true) $(MAMBA_EXE) $(CONDA_EXE))
RUN := PATH="$(ENV)/bin:$$PATH" CONDA_PREFIX="$(ENV)" PYTHONNOUSERSITE=1

.PHONY: env demo test checks lint test-python test-data test-plain peers

env: .conda/.built

.conda/.built: environment.yml pyproject.toml
	@test -n "$(CONDA)" || { echo "No conda, mamba or micromamba was found. Install Miniforge" \
	  "(https://conda-forge.org/download/), open a new shell, and run make again."; exit 1; }
	rm -rf "$(ENV)"
	CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true "$(CONDA)" env create --quiet --prefix "$(ENV)" --file environment.yml
	$(RUN) python -m pip install --quiet --group dev --editable ".[dask]"
	touch $@

demo: env
	@$(RUN) python -m causaldecide.demo

test: env
	$(MAKE) --no-print-directory --jobs 2 $(addprefix --,$(filter output-sync,$(.FEATURES))) checks

checks: lint test-python

lint: env
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy
	$(RUN) lint-imports --no-cache

# Two test processes with one thread each are quicker than the reverse.
PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 python -m pytest -q -n 2 --dist loadfile

test-python: env
	$(RUN) $(PYTEST) -m "not public_data"

SHARED ?= ../shared

test-data: env
	@echo "These tests read public data sets from $(SHARED)/data: Hillstrom (2008), Criteo (Diemert" \
	  "and others, 2018), Gerber, Green and Larimer (2008), ACTG 175, ACIC 2016, JTPA and colon." \
	  "CONTRIBUTING.md says where to get each."
	$(RUN) SHARED="$(abspath $(SHARED))" $(PYTEST) -m public_data

# A plain pip install without R, on the machine's own Python.
PLAIN := $(CURDIR)/build/plain
PLAIN_TESTS := tests/test_study.py tests/test_audit.py tests/decision tests/cli tests/targeting \
  tests/learners/test_logit.py

$(PLAIN)/.built: pyproject.toml
	rm -rf "$(PLAIN)"
	python3 -m venv "$(PLAIN)"
	"$(PLAIN)/bin/python" -m pip install --quiet --group test --editable .
	touch $@

test-plain: $(PLAIN)/.built
	PATH="$(PLAIN)/bin:$$PATH" $(PYTEST) -m "not public_data and not needs_r" $(PLAIN_TESTS)

include make/*.mk

# EconML and CausalML, for the benchmarks, in an environment of their own.
peers: .peers/.built

.peers/.built: benchmarks/peers.txt | env
	$(RUN) python -m venv .peers
	.peers/bin/python -m pip install --quiet -r benchmarks/peers.txt
	touch $@
