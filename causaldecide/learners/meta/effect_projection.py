"""Effect projection: one simple model that imitates any learner's effects."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge

from causaldecide.core import parallel
from causaldecide.core.arrays import Floats, Ints
from causaldecide.core.errors import InputError
from causaldecide.core.spelling import call
from causaldecide.core.types import RandomState
from causaldecide.data.encoding import Encoder
from causaldecide.data.fences import spread
from causaldecide.data.study import Study
from causaldecide.learners.base import Learner, check_learner
from causaldecide.learners.held_out import seeded
from causaldecide.learners.meta.adjusted import Effect, MetaLearner
from causaldecide.learners.meta.r_learner import RLearner
from causaldecide.nuisance.estimators import Estimator


@dataclass(frozen=True)
class LinearEffect:
    """Least squares, with ``slopes`` in the covariates' own units."""

    encoder: Encoder
    columns: Ints
    intercept: float
    slopes: Floats

    @classmethod
    def fit(cls, study: Study, effect: Floats) -> LinearEffect:
        columns = np.array(study.encoder.independent_columns())
        x = study.encoder.fill(study.x)[:, columns]
        scale = np.where(np.ptp(x, axis=0) > 0, spread(x), np.inf)
        with parallel.one_thread():
            # The penalty only settles collinear columns.
            model = Ridge(alpha=1e-6).fit(x / scale, effect, study.unit_weights)
        return cls(study.encoder, columns, float(model.intercept_), model.coef_ / scale)

    def predict(self, x: Floats) -> Floats:
        return self.intercept + self.encoder.fill(x)[:, self.columns] @ self.slopes


class EffectProjection(MetaLearner):
    """Fit a learner, then keep only a simple model of its effects (Foster et al., 2011).

    Parameters
    ----------
    learner : learner, optional
        The one to imitate; by default `RLearner`. It is not needed to predict.
    estimator : scikit-learn regressor or pipeline, optional
        The simple model, such as a shallow tree. By default a linear one; see `coefficients`.
    outcome_model, propensity_model : scikit-learn estimators, optional
        For the default learner. The outcome model also gives the treated mean.
    random_state, n_jobs : int, optional
        Passed to ``learner`` and ``estimator`` wherever they leave them unset.

    Examples
    --------
    >>> import causaldecide as cd
    >>> study = cd.datasets.simulate("smooth", 4000, n_covariates=5).study()
    >>> table = EffectProjection(cd.TLearner()).fit(study).coefficients()
    >>> table.set_index("term")["estimate"].idxmax()
    'x2'
    """

    def __init__(
        self,
        learner: Learner | None = None,
        estimator: Estimator | None = None,
        *,
        outcome_model: Estimator | None = None,
        propensity_model: Estimator | None = None,
        random_state: RandomState = None,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            estimator,
            outcome_model=outcome_model,
            propensity_model=propensity_model,
            random_state=random_state,
            n_jobs=n_jobs,
        )
        self.learner = learner

    def _fit_effect(self, study: Study, seed: int) -> Effect:
        default = RLearner(outcome_model=self.outcome_model, propensity_model=self.propensity_model)
        chosen = default if self.learner is None else check_learner(self.learner)
        teacher = seeded(chosen, self.seed_, self.n_jobs)
        effect = teacher.fit(study)._columns(study.data, 0.95)["ite"][0]
        if self.estimator is None:
            return LinearEffect.fit(study, effect)
        return self._regress(study, effect, seed)

    def coefficients(self) -> pd.DataFrame:
        """The linear model, as ``term`` and ``estimate``. A category's commonest level is its
        baseline. With several arms there is an ``arm`` column too."""
        return self._table_by_arm(EffectProjection._coefficients)

    def _coefficients(self) -> pd.DataFrame:
        if not isinstance(model := self.effect_, LinearEffect):
            raise InputError(
                f"{call('coefficients')} describes the default linear model. Your own fitted "
                "estimator is in effect_.estimator."
            )
        names = self.encoder_.filled_features
        terms = ["const", *(names[j] for j in model.columns)]
        return pd.DataFrame({"term": terms, "estimate": [model.intercept, *model.slopes]})
