"""The R-learner: residual on residual."""

from causaldecide.data.study import Study
from causaldecide.learners.meta.adjusted import Effect, MetaLearner, residuals


class RLearner(MetaLearner):
    """Minimise ``((y - m(x)) - (w - e(x)) * ite(x)) ** 2`` (Nie and Wager, 2021).

    The expected outcome ``m`` and the propensity ``e`` are cross-fitted. Rows whose arm was nearly
    certain count for little, which makes this the steadiest meta-learner under poor overlap.

    Parameters
    ----------
    estimator, outcome_model, propensity_model, random_state, n_jobs : optional
        As for `DRLearner`. The ``estimator`` must take ``sample_weight``.

    Examples
    --------
    >>> import causaldecide as cd
    >>> sim = cd.datasets.simulate("smooth", 4000, n_covariates=5)
    >>> estimates = RLearner(random_state=1).fit(sim.study()).predict(sim.data)
    >>> bool(estimates["ite"].corr(sim.truth["ite"]) > 0.8)
    True
    """

    def _fit_effect(self, study: Study, seed: int) -> Effect:
        outcome, treatment = residuals(self._scores(study))
        return self._regress(study, outcome / treatment, seed, weights=treatment**2)
