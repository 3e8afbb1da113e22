"""The T-learner: one outcome model for each arm."""

from typing import Any

from causaldecide.core.arrays import Floats
from causaldecide.core.seeds import derive_seeds
from causaldecide.data.study import Study
from causaldecide.decision.means import Means
from causaldecide.learners.base import Learner
from causaldecide.learners.linear.logit import Design, LogitPair, fit_logits
from causaldecide.nuisance.estimators import FittedEstimator, check_estimator


class TLearner(Learner):
    """Model the treated and the control rows apart, and subtract.

    Parameters
    ----------
    estimator : scikit-learn classifier or pipeline, optional
        By default a statsmodels logit, which gives delta-method intervals.
    random_state, n_jobs : int, optional
        Passed to ``estimator`` wherever it leaves them unset.

    Attributes
    ----------
    results_ : dict
        For the logit, the statsmodels results under ``"treated"`` and ``"control"``.

    Examples
    --------
    >>> import causaldecide as cd
    >>> sim = cd.datasets.simulate("smooth", 2000)
    >>> learner = TLearner().fit(sim.study())
    >>> learner.results_["treated"].params.index[:2].tolist()
    ['const', 'x1']
    """

    def __init__(
        self, estimator: Any = None, *, random_state: Any = None, n_jobs: int | None = None
    ) -> None:
        self.estimator = estimator
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _fit(self, study: Study) -> None:
        arms = {"treated": study.w == 1, "control": study.w == 0}
        if self.estimator is None:
            design = Design.learn(study)
            x = design.matrix(study.encoder.fill(study.x))
            results, *pair = fit_logits(study, [(r, x[r], design.names) for r in arms.values()])
            self.results_ = dict(zip(arms, results, strict=True))
            self.logits_ = LogitPair(design, *pair)
            return
        check_estimator(self.estimator, "estimator")
        self.models_ = [
            FittedEstimator.fit(
                self.estimator, study, study.y, seed=seed, rows=rows, n_jobs=self.n_jobs
            )
            for rows, seed in zip(arms.values(), derive_seeds(self.random_state, 2), strict=True)
        ]

    def _estimate(self, x: Floats, level: float) -> Means:
        if self.estimator is None:
            return self.logits_.estimate(self.encoder_.fill(x), level)
        p11, p10 = (model.probability(x) for model in self.models_)
        return Means(p11 - p10, p11)
