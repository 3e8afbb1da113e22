"""Bayesian additive regression trees, with the treatment among their inputs."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from causaldecide.core.arrays import Floats
from causaldecide.core.errors import check_count
from causaldecide.learners.bayes.posterior import BayesianLearner


@dataclass(eq=False, repr=False, kw_only=True)
class BART(BayesianLearner):
    """One BART of the outcome on covariates, propensity and treatment (Hill, 2011).

    A binary outcome gets a probit link, and an amount normal errors of one size.

    It needs the extra ``bayes``, and refuses weights and clusters. Standard errors and
    intervals are the posterior's.

    Parameters
    ----------
    num_trees : int
    num_draws : int
        Posterior draws kept, over all chains.
    num_burnin, thin : int
        Sweeps dropped after each chain's warm start, and sweeps per kept draw.
    num_chains : int
    propensity_model : scikit-learn classifier, optional
    random_state : int, optional
    n_jobs : int, optional
        Worker processes for the chains. Results do not depend on it.

    Examples
    --------
    >>> BART(num_draws=1000, n_jobs=4).get_params()["num_draws"]
    1000
    """

    _model_name = "BARTModel"

    num_trees: int = 50

    def _forests(self, width: int) -> dict[str, Any]:
        count = check_count("num_trees", self.num_trees, 1, 10_000)
        # An effect that varies needs a split on the treatment and one more. Under stochtree's
        # defaults such trees are so rare, and so shrunk, that intervals are far too narrow.
        proposals = np.r_[np.ones(width + 1), width]
        return {
            "mean_forest_params": {"num_trees": count, "beta": 1.0, "sample_sigma2_leaf": False},
            "general_params": {"variable_weights": proposals / proposals.sum()},
        }

    def _data(self, x: Floats, chance: Floats, w: Floats) -> dict[str, Any]:
        return {"X_train": np.column_stack([x, chance, w])}

    def _draws(self, model: Any, x: Floats, chance: Floats) -> list[Floats]:
        arms = (self._data(x, chance, np.full(len(x), w))["X_train"] for w in (1.0, 0.0))
        return [model.predict(rows, terms="y_hat").reshape(len(x), -1) for rows in arms]
