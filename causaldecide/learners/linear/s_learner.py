"""The S-learner: one outcome model, with the treatment among its inputs."""

from dataclasses import dataclass, field

import numpy as np

from causaldecide.core.arrays import Floats, Ints
from causaldecide.core.seeds import derive_seeds
from causaldecide.core.types import ColumnName, RandomState
from causaldecide.data.study import Study
from causaldecide.decision.means import Means
from causaldecide.learners.base import Learner
from causaldecide.learners.linear.design import Design
from causaldecide.learners.linear.regressions import Part, fit_parts
from causaldecide.nuisance.estimators import (
    Estimator,
    FittedEstimator,
    check_outcome_model,
    is_linear,
)


@dataclass(eq=False, repr=False, kw_only=True)
class SLearner(Learner):
    """Model all rows at once, then predict each under every arm.

    Parameters
    ----------
    estimator : scikit-learn estimator or pipeline, optional
        A classifier for a binary outcome, a regressor for an amount. By default a statsmodels
        regression, whose intervals hold only as far as its form is right. A pipeline that picks
        columns by name finds the treatment, as 0/1, under the study's name for it; with several
        arms, under ``"name=label"`` for each treated arm.
    interactions : bool, optional
        Add treatment-by-covariate products, without which a regression's effect cannot change sign.
        By default linear models get them, and others find their own.
    link, random_state, n_jobs : optional
        As for `TLearner`.

    Attributes
    ----------
    results_ : statsmodels results
        For the default regression.

    Examples
    --------
    >>> import causaldecide as cd
    >>> sim = cd.datasets.simulate("smooth", 2000, n_covariates=5)
    >>> SLearner().fit(sim.study()).results_.params.index[-2:].tolist()
    ['treated:x4', 'treated:x5']
    """

    handles_arms = True
    predicts_in_threads = True

    estimator: Estimator | None = field(default=None, kw_only=False)
    interactions: bool | None = None
    link: str | None = None
    random_state: RandomState = None
    n_jobs: int | None = None

    def _fit(self, study: Study) -> None:
        self.treatment_ = study.treatment
        if self.estimator is None:
            self._fit_regression(study)
            return
        check_outcome_model(self.estimator, study, "estimator")
        self.model_ = FittedEstimator.fit(
            self.estimator,
            study,
            study.y,
            seed=derive_seeds(self.seed_, 1)[0],
            n_jobs=self.n_jobs,
            extra=self._treatment_columns(study.x, study.arm),
        )

    def _interacts(self) -> bool:
        if self.interactions is None:
            return self.estimator is None or is_linear(self.estimator)
        return bool(self.interactions)

    def _arm_columns(self) -> list[ColumnName]:
        """The name of each treated arm's 0/1 column."""
        if len(self.labels_) == 2:
            return [self.treatment_]
        return [f"{self.treatment_}={label}" for label in self.labels_[1:]]

    def _fit_regression(self, study: Study) -> None:
        design = Design.learn(study)
        x = design.matrix(study.encoder.fill(study.x))
        k = x.shape[1]
        crossed = k if self._interacts() else 1
        blocks, names = [x], list(design.names)
        for arm, column in enumerate(self._arm_columns(), 1):
            blocks.append(x[:, :crossed] * (study.arm == arm)[:, None])
            names += [str(column), *(f"{column}:{name}" for name in design.names[1:crossed])]
        shared = np.tile(np.eye(k), (study.n_arms, 1))
        added = np.kron(np.eye(study.n_arms)[:, 1:], np.eye(k, crossed))
        part, to_arms = Part(slice(None), np.hstack(blocks), names), np.hstack([shared, added])
        (self.results_,), self.regressions_ = fit_parts(study, design, self.link, [part], to_arms)

    def _treatment_columns(self, x: Floats, arms: Ints | int) -> dict[ColumnName, Floats]:
        columns, crossed = {}, []
        if self._interacts():
            crossed = list(zip(self.encoder_.filled_features, self.encoder_.fill(x).T, strict=True))
        for arm, column in enumerate(self._arm_columns(), 1):
            columns[column] = given = np.broadcast_to(arms == arm, len(x)) * 1.0
            columns |= {f"{column}:{name}": given * values for name, values in crossed}
        return columns

    def _estimate(self, x: Floats, level: float) -> Means:
        if self.estimator is None:
            return self.regressions_.estimate(self.encoder_.fill(x), level)
        columns = (self._treatment_columns(x, arm) for arm in range(len(self.labels_)))
        return Means.of_arms(np.array([self.model_.predict(x, extra) for extra in columns]))
