"""The X-learner: each arm's effects, imputed with the other arm's outcome model."""

from dataclasses import dataclass

import numpy as np

from causaldecide.core.arrays import Bools, Floats
from causaldecide.data.study import Study
from causaldecide.learners.meta.adjusted import Chance, Effect, MetaLearner
from causaldecide.nuisance import cross_fitting
from causaldecide.nuisance.estimators import FittedEstimator, check_estimator, check_outcome_model
from causaldecide.nuisance.models import UserModels


@dataclass(frozen=True)
class CrossedEffects:
    """Where treatment is rare the control model is the better one, and so the treated rows'
    imputed effects get the weight."""

    treated: Effect
    control: Effect
    chance: Chance

    def predict(self, x: Floats) -> Floats:
        e = self.chance.predict(x)
        return (1 - e) * self.treated.predict(x) + e * self.control.predict(x)


class XLearner(MetaLearner):
    """Regress imputed effects within each arm, and blend by propensity (Künzel et al., 2019).

    It suits arms of very different size. Your own models are fitted once, not cross-fitted: an
    arm's outcome model is applied only to the other arm's rows.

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
    >>> estimates = XLearner(random_state=1).fit(sim.study()).predict(sim.data)
    >>> bool(estimates["ite"].corr(sim.truth["ite"]) > 0.8)
    True
    """

    def _fit_effect(self, study: Study, seed: int) -> CrossedEffects:
        chance, treated = self._blending(study, seed), study.w == 1
        if self.outcome_model is None:
            other_arm = np.where(treated, *self._expected(study))
            self.outcome_ = cross_fitting.outcome_models(study, None, self.seed_)
        else:
            check_outcome_model(self.outcome_model, study, "outcome_model")
            other_arm = np.empty(len(study))
            models = [self._once(study, "outcome_model", seed, r) for r in (treated, ~treated)]
            for model, rows in zip(models, (~treated, treated), strict=True):
                other_arm[rows] = model.mean(study.x[rows])
            self.outcome_ = UserModels([models[:1]])
        imputed = (2 * study.w - 1) * (study.y - other_arm)
        first, second = (self._regress(study, imputed, seed, rows=r) for r in (treated, ~treated))
        return CrossedEffects(first, second, chance)

    def _kept_models(self, study: Study) -> cross_fitting.Models:
        return self.outcome_

    def _blending(self, study: Study, seed: int) -> Chance:
        if self.propensity_model is None or isinstance(study.known_propensity, float):
            return Chance.learn(study, None, self.seed_)
        check_estimator(self.propensity_model, "propensity_model")
        model = self._once(study, "propensity_model", seed, slice(None))
        return Chance(np.nan, UserModels([[model]]))

    def _once(self, study: Study, role: str, seed: int, rows: Bools | slice) -> FittedEstimator:
        model, target = getattr(self, role), study.y if role == "outcome_model" else study.w
        return FittedEstimator.fit(model, study, target, seed=seed, rows=rows, n_jobs=self.n_jobs)
