"""The anchor as a learner."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from causaldecide.core import parallel
from causaldecide.core.arrays import Floats
from causaldecide.core.errors import check_choice
from causaldecide.core.types import RandomState
from causaldecide.data.study import Study
from causaldecide.decision.means import Means
from causaldecide.learners.anchor.fitting import fit_anchor
from causaldecide.learners.anchor.sampler import EFFORTS
from causaldecide.learners.anchor.training import Training
from causaldecide.learners.base import Learner


@dataclass(eq=False, repr=False, kw_only=True)
class Anchor(Learner):
    """A Bayesian regression on lines, steps, curves and their products. It needs no R.

    It takes any number of arms, and binary outcomes or amounts. Intervals are the posterior's, so
    they include doubt about which covariates matter and in what shape.
    `CausalForest` starts from it.

    Parameters
    ----------
    effort : "full", "light" or "long"
        How long to sample. ``"light"`` takes about a third of the time, with rougher intervals.
        ``"long"`` takes about ten times as long.
    propensity_model : classifier, optional
        For the chance of each arm, where the study does not declare it.
    n_jobs : int, optional
        Threads for the chains. Every core by default. Results do not depend on it.
    random_state : int, optional

    Examples
    --------
    >>> import causaldecide as cd
    >>> trial = cd.datasets.simulate("step", 3000, random_state=1)
    >>> anchor = cd.Anchor().fit(trial.study())
    >>> anchor.variable_importance().index[0]
    'x2'
    """

    handles_arms = predicts_in_threads = True
    decided_by = "anchor"

    effort: str = "full"
    propensity_model: BaseEstimator | None = None
    n_jobs: int | None = None
    random_state: RandomState = None

    def _learns_from(self, study: Study) -> Study:
        return study

    def _fit(self, study: Study) -> None:
        effort = EFFORTS[check_choice("effort", self.effort, EFFORTS)]
        threads, rows = parallel.thread_count(self.n_jobs), Training.of(study, self._chances(study))
        self.model_ = fit_anchor(rows, self.seed_ or 0, effort, threads)

    def _estimate(self, x: Floats, level: float) -> Means:
        return self.model_.predict(x)

    def variable_importance(self) -> pd.Series:
        """Each covariate's share of the variation in the effects, largest first.

        These are shares of the squared Shapley values. They describe the model, not causes.
        """
        self._check_fitted()
        fits, names = self._fits(), self.encoder_.names
        squares = np.sum([fit.model_.importance[0, : len(names)] for fit in fits], axis=0)
        shares = pd.Series(squares / squares.sum(), names, name="importance")
        return shares.sort_values(ascending=False, kind="stable")
