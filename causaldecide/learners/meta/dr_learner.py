"""The DR-learner: a regression on doubly robust scores."""

from causaldecide.data.study import Study
from causaldecide.learners.meta.adjusted import Effect, MetaLearner


class DRLearner(MetaLearner):
    """Regress cross-fitted doubly robust (AIPW) scores on the covariates (Kennedy, 2023).

    The scores are unbiased for the effect if either the outcome or the propensity model is right.

    Parameters
    ----------
    estimator : scikit-learn regressor or pipeline, optional
        Models the effect. By default a penalised additive model, with boosted trees where they
        help.
    outcome_model, propensity_model : scikit-learn estimators, optional
        Classifiers, except that the outcome model of an amount is a regressor.
    random_state, n_jobs : int, optional
        Passed to ``estimator`` wherever it leaves them unset.

    Examples
    --------
    >>> import causaldecide as cd
    >>> sim = cd.datasets.simulate("smooth", 4000, n_covariates=5)
    >>> estimates = DRLearner(random_state=1).fit(sim.study()).predict(sim.data)
    >>> bool(estimates["ite"].corr(sim.truth["ite"]) > 0.8)
    True
    """

    def _fit_effect(self, study: Study, seed: int) -> Effect:
        scores = self._scores(study)
        e, target = scores.propensity[1], scores.effect()
        return self._regress(study, target, seed, precision=e * (1 - e))
