"""The S-learner: one outcome model, with the treatment among its inputs."""

from typing import Any

import numpy as np

from causaldecide.core.arrays import Floats
from causaldecide.core.seeds import derive_seeds
from causaldecide.data.study import Study
from causaldecide.decision.means import Means
from causaldecide.learners.base import Learner
from causaldecide.learners.linear.logit import Design, LogitPair, fit_logits
from causaldecide.nuisance.estimators import FittedEstimator, check_estimator, is_linear


class SLearner(Learner):
    """Model all rows at once, then predict each as treated and as not.

    Parameters
    ----------
    estimator : scikit-learn classifier or pipeline, optional
        By default a statsmodels logit, which gives delta-method intervals. A pipeline that picks
        columns by name finds the treatment, as 0/1, under the study's name for it.
    interactions : bool, optional
        Add treatment-by-covariate products, without which a logit's effect cannot change sign.
        By default linear models get them, and others find their own.
    random_state, n_jobs : int, optional
        Passed to ``estimator`` wherever it leaves them unset.

    Attributes
    ----------
    results_ : statsmodels results
        For the logit.

    Examples
    --------
    >>> import causaldecide as cd
    >>> sim = cd.datasets.simulate("smooth", 2000, n_covariates=5)
    >>> SLearner().fit(sim.study()).results_.params.index[-2:].tolist()
    ['treated:x4', 'treated:x5']
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        interactions: bool | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.interactions = interactions
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _fit(self, study: Study) -> None:
        self.treatment_ = study.treatment
        if self.estimator is None:
            self._fit_logit(study)
            return
        check_estimator(self.estimator, "estimator")
        self.model_ = FittedEstimator.fit(
            self.estimator,
            study,
            study.y,
            seed=derive_seeds(self.random_state, 1)[0],
            n_jobs=self.n_jobs,
            extra=self._treatment_columns(study.x, study.w),
        )

    def _interacts(self) -> bool:
        if self.interactions is None:
            return self.estimator is None or is_linear(self.estimator)
        return bool(self.interactions)

    def _fit_logit(self, study: Study) -> None:
        design = Design.learn(study)
        x = design.matrix(study.encoder.fill(study.x))
        k = x.shape[1]
        crossed = k if self._interacts() else 1
        names = [f"{study.treatment}:{name}" for name in design.names[1:crossed]]
        both = np.hstack([x, x[:, :crossed] * study.w[:, None]])
        part = (slice(None), both, [*design.names, str(study.treatment), *names])
        (self.results_,), coefficients, covariance = fit_logits(study, [part])
        to_arms = np.block([[np.eye(k), np.eye(k, crossed)], [np.eye(k), np.zeros((k, crossed))]])
        self.logits_ = LogitPair(design, to_arms @ coefficients, to_arms @ covariance @ to_arms.T)

    def _treatment_columns(self, x: Floats, w: Any) -> dict[Any, Any]:
        columns = {self.treatment_: w}
        if self._interacts():
            named = zip(self.encoder_.filled_features, self.encoder_.fill(x).T, strict=True)
            columns |= {f"{self.treatment_}:{name}": w * values for name, values in named}
        return columns

    def _estimate(self, x: Floats, level: float) -> Means:
        if self.estimator is None:
            return self.logits_.estimate(self.encoder_.fill(x), level)
        p11, p10 = (self.model_.probability(x, self._treatment_columns(x, w)) for w in (1.0, 0.0))
        return Means(p11 - p10, p11)
