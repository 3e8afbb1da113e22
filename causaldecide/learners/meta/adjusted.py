"""What learners that adjust for the outcome and the propensity share."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Protocol

import numpy as np

from causaldecide.core.arrays import Bools, Floats
from causaldecide.core.errors import InputError
from causaldecide.core.spelling import argument
from causaldecide.core.types import RandomState
from causaldecide.data.study import Study
from causaldecide.decision.means import Means
from causaldecide.learners.base import Learner
from causaldecide.learners.common import start
from causaldecide.learners.meta.effect_model import EffectModel, fit_effect_model
from causaldecide.nuisance import cross_fitting
from causaldecide.nuisance.estimators import Estimator, FittedEstimator, check_estimator, classifies
from causaldecide.nuisance.models import UserModels
from causaldecide.nuisance.scores import Scores


class Effect(Protocol):
    def predict(self, x: Floats) -> Floats:
        """The effects of encoded rows."""


@dataclass(eq=False, repr=False, kw_only=True)
class EffectLearner(Learner):
    """A method that gives only an effect; the treated mean comes from the shared outcome model.

    A subclass writes `_fit_effect`.
    """

    predicts_in_threads = True
    outcome_model: Estimator | None = None
    propensity_model: Estimator | None = None
    random_state: RandomState = None
    n_jobs: int | None = None

    def _fit_effect(self, study: Study, seed: int) -> Effect:
        raise NotImplementedError

    def _fit(self, study: Study) -> None:
        self.effect_ = self._fit_effect(study, start(self))
        self.outcome_ = self._kept_models(study)

    def _kept_models(self, study: Study) -> cross_fitting.Models:
        """Of the user's own, only the treated arm's are needed."""
        models = self._outcome_models(study)
        if isinstance(models, UserModels):
            return replace(models, fitted=[arms[1:] for arms in models.fitted])
        return models

    def _estimate(self, x: Floats, level: float) -> Means:
        return Means(self.effect_.predict(x), self.outcome_.predict(x)[:, -1].mean(axis=0))

    def _expected(self, study: Study) -> Floats:
        """Each row's held-out mean outcome under each arm."""
        return cross_fitting.outcome_fit(study, self.outcome_model, None, self.seed_).held_out


def residuals(scores: Scores) -> tuple[Floats, Floats]:
    """Outcome and treatment, each less its held-out expectation (Robinson, 1988)."""
    return scores.y - scores.expected_outcome, scores.arm - scores.propensity[1]


@dataclass(eq=False, repr=False, kw_only=True)
class MetaLearner(EffectLearner):
    """An `EffectLearner` that hands a regression to any scikit-learn estimator."""

    estimator: Estimator | None = field(default=None, kw_only=False)

    def _fit(self, study: Study) -> None:
        if self.estimator is not None:
            check_estimator(self.estimator, "estimator", "predict")
            if classifies(self.estimator):
                raise InputError(
                    f"The estimator of {type(self).__name__} models the effect, so it must be a "
                    f"regressor; found the classifier {type(self.estimator).__name__}. Pass a "
                    f"classifier as {argument('outcome_model')}.",
                    argument="estimator",
                )
        super()._fit(study)

    def _regress(
        self,
        study: Study,
        target: Floats,
        seed: int,
        *,
        rows: Bools | slice = slice(None),
        weights: Floats | None = None,
        precision: Floats | float = 1.0,
    ) -> EffectModel | FittedEstimator:
        """``weights`` are part of the method. ``precision`` depends on the covariates alone, so
        it only lessens noise, and the user's estimator need not take it."""
        if self.estimator is not None:
            fit = partial(FittedEstimator.fit, self.estimator, study, target, seed=seed)
            return fit(rows=rows, weights=weights, classify=False, n_jobs=self.n_jobs)
        used = np.zeros(len(study))
        used[rows] = 1
        return fit_effect_model(
            study, target, used * precision * (1 if weights is None else weights)
        )


@dataclass(frozen=True)
class Chance:
    """The propensity of new rows: a constant, or the mean of ``models``."""

    constant: float
    models: cross_fitting.Models | None = None

    @classmethod
    def learn(cls, study: Study, model: Estimator | None, random_state: int | None) -> Chance:
        """A propensity column need not exist for new rows, so it is modelled too."""
        if isinstance(study.known_propensity, float):
            return cls(study.known_propensity)
        return cls(
            np.nan, cross_fitting.for_new_rows(study, "propensity_model", model, random_state)
        )

    def predict(self, x: Floats) -> Floats:
        if self.models is None:
            return np.full(len(x), self.constant)
        return self.models.predict(x)[:, 0].mean(axis=0)
