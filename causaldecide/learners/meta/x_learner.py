"""The X-learner: each arm's effects, imputed with the other arm's outcome model."""

from dataclasses import dataclass

import numpy as np

from causaldecide.core.arrays import Bools, Floats
from causaldecide.data.study import Study
from causaldecide.learners.meta.adjusted import Chance, Effect, MetaLearner
from causaldecide.nuisance.cross_fitting import Models, Role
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
    estimator, outcome_model, propensity_model, random_state, n_jobs : optional
        As for `DRLearner`.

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
            self.outcome_ = self._outcome_models(study)
        else:
            check_outcome_model(self.outcome_model, study, "outcome_model")
            other_arm = np.empty(len(study))
            models = [self._once(study, "outcome_model", seed, r) for r in (treated, ~treated)]
            for model, rows in zip(models, (~treated, treated), strict=True):
                other_arm[rows] = model.predict(study.x[rows])
            self.outcome_ = UserModels([models[:1]])
        imputed = (2 * study.w - 1) * (study.y - other_arm)
        first, second = (self._regress(study, imputed, seed, rows=r) for r in (treated, ~treated))
        return CrossedEffects(first, second, chance)

    def _kept_models(self, study: Study) -> Models:
        return self.outcome_

    def _blending(self, study: Study, seed: int) -> Chance:
        if self.propensity_model is None or isinstance(study.known_propensity, float):
            return Chance.learn(study, None, self.seed_)
        check_estimator(self.propensity_model, "propensity_model")
        model = self._once(study, "propensity_model", seed, slice(None))
        return Chance(np.nan, UserModels([[model]]))

    def _once(self, study: Study, role: Role, seed: int, rows: Bools | slice) -> FittedEstimator:
        model, target = getattr(self, role), study.y if role == "outcome_model" else study.w
        return FittedEstimator.fit(model, study, target, seed=seed, rows=rows, n_jobs=self.n_jobs)
