# Every target builds the environment in .conda/ first, if it is missing or out of date.
ENV := $(CURDIR)/.conda
CONDA ?= $(firstword $(shell command -v micromamba; command -v mamba; command -v conda; true) $(MAMBA_EXE) $(CONDA_EXE))
RUN := PATH="$(ENV)/bin:$$PATH" CONDA_PREFIX="$(ENV)" PYTHONNOUSERSITE=1

.PHONY: env demo test checks lint test-python peers

env: .conda/.built

.conda/.built: environment.yml pyproject.toml
	@test -n "$(CONDA)" || { echo "No conda, mamba or micromamba was found. Install Miniforge" \
	  "(https://conda-forge.org/download/), open a new shell, and run make again."; exit 1; }
	rm -rf "$(ENV)"
	CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true "$(CONDA)" env create --quiet --prefix "$(ENV)" --file environment.yml
	$(RUN) python -m pip install --quiet --no-deps --no-build-isolation --editable .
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

# Two test processes with one thread each are quicker than the reverse.
test-python: env
	$(RUN) OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 pytest -q -n 2 --dist loadfile

include make/*.mk

# EconML and CausalML, for the benchmarks, in an environment of their own.
peers: .peers/.built

.peers/.built: benchmarks/peers.txt | env
	$(RUN) python -m venv .peers
	.peers/bin/python -m pip install --quiet -r benchmarks/peers.txt
	touch $@
