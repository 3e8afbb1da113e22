"""The T-learner: one outcome model for each arm."""

from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from causaldecide.core.arrays import Floats
from causaldecide.core.seeds import derive_seeds
from causaldecide.core.types import RandomState
from causaldecide.data.study import Study
from causaldecide.decision.means import Means
from causaldecide.learners.base import Learner
from causaldecide.learners.linear.design import Design
from causaldecide.learners.linear.regressions import Part, fit_parts
from causaldecide.nuisance.estimators import Estimator, FittedEstimator, check_outcome_model


@dataclass(eq=False, repr=False, kw_only=True)
class TLearner(Learner):
    """Model each arm's rows apart, and subtract the control's model.

    Parameters
    ----------
    estimator : scikit-learn estimator or pipeline, optional
        A classifier for a binary outcome, a regressor for an amount. By default a statsmodels
        regression, whose intervals hold only as far as its form is right.
    link : None, "logit", "identity" or "log"
        For the default regression. A binary outcome gets a logit. An amount gets least squares
        ("identity"), or a Poisson regression ("log") if it is zero in at least 5% of the rows,
        and otherwise positive but for a few refunds. Errors allow for unequal variances.
    random_state, n_jobs : int, optional
        Passed to ``estimator`` wherever it leaves them unset.

    Attributes
    ----------
    results_ : dict
        The statsmodels results under ``"treated"`` and ``"control"``, or with several arms under
        their labels.

    Examples
    --------
    >>> import causaldecide as cd
    >>> sim = cd.datasets.simulate("smooth", 2000)
    >>> learner = TLearner().fit(sim.study())
    >>> learner.results_["treated"].params.index[:2].tolist()
    ['const', 'x1']
    """

    handles_arms = True
    predicts_in_threads = True

    estimator: Estimator | None = field(default=None, kw_only=False)
    link: str | None = None
    random_state: RandomState = None
    n_jobs: int | None = None

    def _fit(self, study: Study) -> None:
        if self.estimator is None:
            self._fit_regressions(study)
            return
        check_outcome_model(self.estimator, study, "estimator")
        *treated, control = derive_seeds(self.seed_, study.n_arms)
        self.models_ = [
            FittedEstimator.fit(
                self.estimator, study, study.y, seed=seed, rows=rows, n_jobs=self.n_jobs
            )
            for rows, seed in zip(study.in_arm, [control, *treated], strict=True)
        ]

    def _fit_regressions(self, study: Study) -> None:
        design = Design.learn(study)
        x = design.matrix(study.encoder.fill(study.x))
        parts = [Part(rows, x[rows], design.names) for rows in study.in_arm]
        same = sparse.eye_array(study.n_arms * x.shape[1])
        results, self.regressions_ = fit_parts(study, design, self.link, parts, same)
        names = ["control", "treated"] if study.n_arms == 2 else study.labels
        self.results_ = dict(zip(names, results, strict=True))

    def _estimate(self, x: Floats, level: float) -> Means:
        if self.estimator is None:
            return self.regressions_.estimate(self.encoder_.fill(x), level)
        return Means.of_arms(np.array([model.predict(x) for model in self.models_]))
