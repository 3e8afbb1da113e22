"""The treatment-residual method: a control model, plus an effect model of what it leaves."""

from causaldecide.core.arrays import Floats
from causaldecide.data.study import Study
from causaldecide.decision.means import Means
from causaldecide.learners.meta.adjusted import Effect, MetaLearner
from causaldecide.nuisance import cross_fitting


class ResidualLearner(MetaLearner):
    """Model the control mean, then regress what it leaves of the treated rows' outcomes.

    The treated mean is the sum of the two models. It suits a large control group and a simple
    effect. The propensity serves only for ``adjust_for``.

    Parameters
    ----------
    estimator, outcome_model, propensity_model, random_state, n_jobs : optional
        As for `DRLearner`.

    Examples
    --------
    >>> import causaldecide as cd
    >>> sim = cd.datasets.simulate("smooth", 4000, n_covariates=5)
    >>> estimates = ResidualLearner(random_state=1).fit(sim.study()).predict(sim.data)
    >>> bool(estimates["ite"].corr(sim.truth["ite"]) > 0.8)
    True
    """

    def _fit_effect(self, study: Study, seed: int) -> Effect:
        return self._regress(study, study.y - self._expected(study)[0], seed, rows=study.w == 1)

    def _kept_models(self, study: Study) -> cross_fitting.Models:
        return self._outcome_models(study)

    def _estimate(self, x: Floats, level: float) -> Means:
        ite = self.effect_.predict(x)
        return Means(ite, self.outcome_.predict(x)[:, 0].mean(axis=0) + ite)
