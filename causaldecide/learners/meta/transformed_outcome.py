"""The transformed-outcome method: a regression on propensity-weighted outcomes."""

from dataclasses import dataclass

import numpy as np

from causaldecide.core.arrays import Floats
from causaldecide.data.study import Study
from causaldecide.learners.common import check_flag
from causaldecide.learners.meta.adjusted import Effect, MetaLearner


def transformed_outcome(study: Study, chance: Floats, center: bool = True) -> Floats:
    y = study.y - center * np.average(study.y, weights=study.row_weights)
    return y * (study.w - chance) / (chance * (1 - chance))


@dataclass(eq=False, repr=False, kw_only=True)
class TransformedOutcome(MetaLearner):
    """Regress ``y * (w - e) / (e * (1 - e))`` on the covariates (Athey and Imbens, 2015).

    The target is unbiased if the propensity ``e`` is right, but noisier than `DRLearner`'s. The
    outcome model gives only the treated mean.

    Parameters
    ----------
    estimator, outcome_model, propensity_model, random_state, n_jobs : optional
        As for `DRLearner`.
    center : bool
        Subtract the overall mean outcome from ``y`` first. The target keeps its expectation and
        loses noise, most of all where the outcome is common.

    Examples
    --------
    >>> import causaldecide as cd
    >>> sim = cd.datasets.simulate("smooth", 4000, n_covariates=5)
    >>> estimates = TransformedOutcome(random_state=1).fit(sim.study()).predict(sim.data)
    >>> bool(estimates["ite"].corr(sim.truth["ite"]) > 0.8)
    True
    """

    center: bool = True

    def _fit_effect(self, study: Study, seed: int) -> Effect:
        center, e = check_flag("center", self.center), self._chances(study)[1]
        target = transformed_outcome(study, e, center)
        return self._regress(study, target, seed, precision=e * (1 - e))
