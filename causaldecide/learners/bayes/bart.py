"""Bayesian additive regression trees, with the treatment among their inputs."""

from typing import Any

import numpy as np

from causaldecide.core.arrays import Floats
from causaldecide.core.errors import check_count
from causaldecide.learners.bayes.posterior import BayesianLearner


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

    def __init__(
        self,
        *,
        num_trees: int = 50,
        num_draws: int = 200,
        num_burnin: int = 50,
        thin: int = 2,
        num_chains: int = 4,
        propensity_model: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.num_trees = num_trees
        self.num_draws = num_draws
        self.num_burnin = num_burnin
        self.thin = thin
        self.num_chains = num_chains
        self.propensity_model = propensity_model
        self.random_state = random_state
        self.n_jobs = n_jobs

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
