"""The Bayesian causal forest: one forest for the base rate and one for the effect."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from causaldecide.core.arrays import Floats
from causaldecide.core.errors import check_count
from causaldecide.learners.bayes.posterior import BayesianLearner


@dataclass(eq=False, repr=False, kw_only=True)
class BayesianCausalForest(BayesianLearner):
    """``probit(p) = base(x, propensity) + (w - share) * effect(x)`` (Hahn et al., 2020).

    The effect has its own prior, which shrinks it towards a constant; the propensity in
    the base forest keeps that shrinkage from turning into confounding. For an amount the sum is
    the mean itself, with normal errors of one size.

    It needs the extra ``bayes``, and refuses weights and clusters. Standard errors and
    intervals are the posterior's.

    Parameters
    ----------
    num_trees, num_effect_trees : int
        In the base forest and in the effect forest.
    num_draws, num_burnin, thin, num_chains, propensity_model, random_state, n_jobs : optional
        As for `BART`.

    Examples
    --------
    >>> BayesianCausalForest(num_draws=1000, n_jobs=4).get_params()["num_draws"]
    1000
    """

    _model_name = "BCFModel"

    num_trees: int = 40
    num_effect_trees: int = 25

    def _forests(self, width: int) -> dict[str, Any]:
        count = check_count("num_trees", self.num_trees, 1, 10_000)
        effect = check_count("num_effect_trees", self.num_effect_trees, 1, 10_000)
        # A looser effect prior than the paper's, whose intervals miss effects that bend sharply.
        return {
            "prognostic_forest_params": {"num_trees": count, "sample_sigma2_leaf": False},
            "treatment_effect_forest_params": {
                "num_trees": effect,
                "alpha": 0.95,
                "beta": 1.5,
                "sigma2_leaf_init": 0.5**2 / effect,
            },
            "general_params": {},
        }

    def _data(self, x: Floats, chance: Floats, w: Floats) -> dict[str, Any]:
        return {"X_train": x, "Z_train": w - self.share_, "propensity_train": chance}

    def _draws(self, model: Any, x: Floats, chance: Floats) -> list[Floats]:
        forests = model.predict(x, np.zeros(len(x)), chance, terms=["mu", "tau"])
        base, effect = (forests[name].reshape(len(x), -1) for name in ("mu_hat", "tau_hat"))
        return [base + (w - self.share_) * effect for w in (1, 0)]
