"""The modified-covariate method: a weighted loss in which main effects cancel."""

from dataclasses import dataclass

from causaldecide.data.study import Study
from causaldecide.learners.common import check_flag
from causaldecide.learners.meta.adjusted import Effect, MetaLearner


@dataclass(eq=False, repr=False, kw_only=True)
class ModifiedCovariate(MetaLearner):
    """Minimise ``(y - t * ite(x) / 2) ** 2 / P(own arm | x)``, ``t = +-1`` (Tian et al., 2014).

    That is a regression of ``2 * t * y`` with inverse-propensity weights.

    Parameters
    ----------
    estimator, outcome_model, propensity_model, random_state, n_jobs : optional
        As for `DRLearner`. The ``estimator`` must take ``sample_weight``.
    augment : bool
        Tian et al.'s efficiency augmentation: subtract the mean of the two arms' cross-fitted
        rates from ``y`` first.

    Examples
    --------
    >>> import causaldecide as cd
    >>> sim = cd.datasets.simulate("smooth", 4000, n_covariates=5)
    >>> estimates = ModifiedCovariate(random_state=1).fit(sim.study()).predict(sim.data)
    >>> bool(estimates["ite"].corr(sim.truth["ite"]) > 0.8)
    True
    """

    augment: bool = True

    def _fit_effect(self, study: Study, seed: int) -> Effect:
        augment, scores = check_flag("augment", self.augment), self._scores(study)
        y, e = study.y - augment * scores.expected.mean(axis=0), scores.propensity[1]
        weights = scores.inverse_weight(1) + scores.inverse_weight(0)
        target = 2 * (2 * study.w - 1) * y
        return self._regress(study, target, seed, weights=weights, precision=e * (1 - e))
