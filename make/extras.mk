# The optional learners' libraries: stochtree (extra `bayes`) and PyTorch (extra `neural`).
.PHONY: extras

extras: .conda/.extras

# PyPI's PyTorch brings gigabytes of CUDA, and conda-forge's would swap the BLAS and OpenMP that R
# and scikit-learn run on. So it gets a prefix of its own, which Python searches last.
.conda/.extras: .conda/.built
	rm -rf "$(ENV)/torch"
	"$(CONDA)" create --yes --quiet --prefix "$(ENV)/torch" --override-channels --channel conda-forge \
	  python=3.14 "pytorch>=2.4=cpu_generic*"
	echo "$(ENV)/torch/lib/python3.14/site-packages" > "$(ENV)/lib/python3.14/site-packages/torch.pth"
	$(RUN) python -m pip install --quiet --no-deps "stochtree>=0.4.5"
	touch $@
