"""`Stack`: a cross-fitted blend of the forest, boosted trees and a constant effect."""

from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import nnls

from causaldecide.core import parallel
from causaldecide.core.arrays import Floats, Ints, group_shares
from causaldecide.core.errors import InputError
from causaldecide.core.spelling import call, kind_of
from causaldecide.core.types import RandomState
from causaldecide.data.folds import fold_count, make_folds
from causaldecide.data.study import Study
from causaldecide.decision.means import Means
from causaldecide.learners.base import Learner
from causaldecide.learners.forest.causal_forest import CausalForest
from causaldecide.learners.forest.slopes import standard_error
from causaldecide.learners.held_out import seeded
from causaldecide.nuisance.boosting import BoostedTrees, fit_boosting
from causaldecide.nuisance.models import checking_rows, pooled_covariates

# The forest beats boosting in nearly every benchmark, so the data must show where it does not.
PRIOR_WEIGHTS = {"forest": 0.9, "boosting": 0.1, "constant": 0.0}
_PRIOR_SD = 0.25


@dataclass(eq=False, repr=False, kw_only=True)
class Stack(Learner):
    """Blend a `CausalForest`, boosted trees and a constant effect.

    The weights minimise the R-loss of held-out effects (Nie and Wager, 2021). That loss is noisy,
    so they are shrunk towards fixed ones, and no member wins everything by luck. Standard errors
    are the forest's. In our benchmarks this is no better than `CausalForest` alone, and slower.

    Parameters
    ----------
    forest : CausalForest, optional

    Attributes
    ----------
    weights_ : dict
    forest_ : CausalForest
        The fitted forest.

    Examples
    --------
    >>> import causaldecide as cd
    >>> sim = cd.datasets.simulate("smooth", 1000, n_covariates=5)
    >>> round(sum(Stack(random_state=1).fit(sim.study()).weights_.values()), 6)
    1.0
    """

    handles_arms = handles_blocks = predicts_in_threads = True

    forest: CausalForest | None = field(default=None, kw_only=False)
    random_state: RandomState = None
    n_jobs: int | None = None

    def _fit(self, study: Study) -> None:
        if not isinstance(self.forest, CausalForest | None):
            raise InputError(
                f"forest must be a {call('CausalForest')}; found {kind_of(self.forest)}.",
                argument="forest",
            )
        forest = self.forest_ = seeded(self.forest or CausalForest(), self.seed_, self.n_jobs)
        forest.fit(study)

        out_of_bag, weights = forest._out_of_bag(), study.unit_weights
        y_left = study.y - out_of_bag.y_hat
        w_left = study.in_arm[1:] - out_of_bag.chances[1:]
        self.constant_ = np.linalg.solve(weights * w_left @ w_left.T, weights * w_left @ y_left)
        self.shares_ = group_shares(study.arm, weights)[1:]
        fold = make_folds(study, fold_count(study), forest.seed_ or 0)
        # One arm's target must not carry the others' average effects.
        left = y_left - self.constant_ @ w_left
        boosted = [_boost(study, left, of_arm, fold) for of_arm in w_left]
        self.boosting_ = [trees for trees, _ in boosted]

        constant = np.broadcast_to(self.constant_[:, None], w_left.shape)
        members = out_of_bag.effect, constant + [effect for _, effect in boosted], constant
        design = np.column_stack([(w_left * effect).sum(axis=0) for effect in members])
        self.weights_ = _blend(study, design, y_left)

    @property
    def decided_by(self) -> str:
        """That of the forest, to which the other members are added."""
        # Of two arms' answers, the longer is the one in which the forests had a part.
        return max((fit.forest_.decided_by for fit in self._fits()), key=len)

    def _estimate(self, x: Floats, level: float) -> Means:
        forest, filled = self.forest_._estimate(x, level), self.encoder_.fill(x)
        boosted = [np.mean([f.predict(filled) for f in folds], axis=0) for folds in self.boosting_]
        change = (1 - self.weights_["forest"]) * (self.constant_[:, None] - forest.effect)
        change += self.weights_["boosting"] * np.array(boosted)
        # The mean over all arms stays the forest's.
        treated = forest.treated + change - self.shares_ @ change
        errors = forest.effect_se, forest.treated_se, forest.covariance
        return Means(forest.effect + change, treated, *errors)


def _boost(
    study: Study, y_left: Floats, w_left: Floats, fold: Ints
) -> tuple[list[BoostedTrees], Floats]:
    """Boosted trees on one arm's R-loss for each fold, and their held-out effects."""
    x, held_out, fitted = study.encoder.fill(study.x), np.empty(len(study)), []
    target = np.divide(y_left, w_left, out=np.zeros(len(study)), where=w_left != 0)
    leaf = int(np.clip(len(study) // 100, 20, 1000))
    pooled = pooled_covariates(study)
    with parallel.one_thread():
        for k in range(fold.max() + 1):
            weights = study.unit_weights * w_left**2 * (fold != k)
            trees = fit_boosting(
                pooled, target, weights, checking_rows(study), rate=0.08, leaves=4, leaf=leaf
            )[0]
            held_out[fold == k] = trees.predict(x[fold == k])
            fitted.append(trees)
    return fitted, held_out


def _blend(study: Study, design: Floats, y_left: Floats) -> dict[str, float]:
    """Non-negative weights that sum to 1, for the members in the columns of ``design``."""
    prior, weights = np.array(list(PRIOR_WEIGHTS.values())), study.unit_weights
    apart = design[:, 1] - design[:, 0]
    error = standard_error(study, apart, y_left - design @ prior)
    # The variance of one row, inflated by the design effect of weights and clusters.
    noise = (error**2 + 1e-300) / (weights @ apart**2 + 1e-300)
    scale = np.sqrt(weights / noise)
    design = design * scale[:, None]
    # A heavy last row holds the sum at 1.
    heavy = 1e3 * max(np.linalg.norm(design, axis=0).max(), 1)
    rows = np.vstack([design, np.eye(len(prior)) / _PRIOR_SD, np.full(len(prior), heavy)])
    blend = nnls(rows, np.r_[scale * y_left, prior / _PRIOR_SD, heavy])[0]
    return dict(zip(PRIOR_WEIGHTS, (blend / blend.sum()).tolist(), strict=True))
